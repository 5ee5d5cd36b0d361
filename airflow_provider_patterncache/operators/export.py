"""Exporting a pattern's flat rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from airflow_provider_patterncache.hooks.patterncache import PatternCacheHook, PatternOrReference
from airflow_provider_patterncache.operators.base import PatternCacheOperator

if TYPE_CHECKING:
    from airflow.sdk import Context

    from airflow_provider_patterncache.caching.serving import Mode
    from airflow_provider_patterncache.resources import Resources


class ExportMatchesOperator(PatternCacheOperator):
    """
    Writes the flat rows to a file or a table, all or nothing, and returns how many.

    The arguments are those of ``PatternCacheHook.export``. ``pattern`` may be a sensor's output.
    """

    template_fields: Sequence[str] = ("pattern", "path", "conn_id", "table")

    def __init__(
        self,
        *,
        pattern: PatternOrReference,
        path: str | None = None,
        format: str | None = None,
        conn_id: str | None = None,
        table: str | None = None,
        **kwargs: Any,
    ) -> None:
        # Not in the signature, where Airflow would fill it with the sensors' mode from default_args.
        mode: Mode = kwargs.pop("mode", "auto")
        super().__init__(**kwargs)
        self.pattern, self.mode = pattern, mode
        self.path, self.format = path, format
        self.conn_id, self.table = conn_id, table

    def work(self, resources: Resources, context: Context) -> int:
        return PatternCacheHook().export(
            self.pattern,
            path=self.path,
            format=self.format,
            conn_id=self.conn_id if self.table else None,  # it may come from default_args
            table=self.table,
            mode=self.mode,
        )
