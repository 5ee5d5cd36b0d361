"""Exporting a pattern's flat rows."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from airflow_provider_patterncache.definitions.target import Target
from airflow_provider_patterncache.environment.settings import find_definition_or_id
from airflow_provider_patterncache.hooks.patterncache import PatternCacheHook, PatternOrReference
from airflow_provider_patterncache.operators.base import PatternCacheOperator

if TYPE_CHECKING:
    from airflow.sdk import Context

    from airflow_provider_patterncache.caching.serving import Mode
    from airflow_provider_patterncache.resources import Resources

_SENSOR_MODES = ("poke", "reschedule")


class ExportMatchesOperator(PatternCacheOperator):
    """
    Writes the flat rows to a file or a table, all or nothing, and returns how many.

    Give one of ``path``, ``table`` and ``delta``.

    :param pattern: A pattern, its name, or the reference that ``CachedMatchesSensor`` returns.
    :param path: A ``.csv``, ``.jsonl`` or ``.parquet`` file, on the worker or in object storage.
    :param format: ``csv``, ``jsonl`` or ``parquet``, if the path's ending does not say.
    :param table: A SQL table, as ``name`` or ``schema.name``.
    :param delta: A Delta table's folder, on the worker or in object storage.
    :param conn_id: The connection to the table's server, or to the object storage.
    :param history: Keep every version of each row, with ``valid_from`` and ``valid_to``. Returns how many were added.
    :param mode: ``auto`` reads the cache if it can be served, and otherwise resolves live. ``read`` fails
        instead. ``live`` always asks AF.
    :param start: For a time frame pattern: the frames that overlap the time from then to ``end``. Each is a time
        or how long ago. By default, the last 7 days.
    """

    template_fields: Sequence[str] = ("pattern", "path", "conn_id", "table", "delta", "start", "end")

    def __init__(
        self,
        *,
        pattern: PatternOrReference,
        path: str | None = None,
        format: str | None = None,
        table: str | None = None,
        delta: str | None = None,
        conn_id: str | None = None,
        history: bool = False,
        mode: Mode = "auto",
        start: datetime | timedelta | str | None = None,
        end: datetime | timedelta | str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.pattern = pattern
        self.path = path
        self.format = format
        self.table = table
        self.delta = delta
        self.conn_id = conn_id
        self.history = history
        self.start = start
        self.end = end
        self.mode: Mode = "auto" if mode in _SENSOR_MODES else mode  # from default_args that are meant for sensors

    def work(self, resources: Resources, context: Context) -> int:
        from airflow_provider_patterncache.environment.export import Export, export

        destination = self.path, self.format, self._needed_conn_id, self.table, self.delta
        wanted = Export(*destination, self.history, self.start, self.end)
        return export(resources, find_definition_or_id(self.pattern), self.mode, wanted)

    def get_openlineage_facets_on_start(self) -> Any:
        """Called only by the OpenLineage provider."""
        from airflow_provider_patterncache.environment import lineage

        resources, pattern = PatternCacheHook().get_conn(), find_definition_or_id(self.pattern)
        if isinstance(pattern, str):
            pattern = resources.store.builds.get(pattern).built_from
        if self.path:
            output = lineage.dataset_of_path(self.path)
        else:
            output = lineage.dataset_of(Target(table=self.table, delta=self.delta, conn_id=self._needed_conn_id))
        return lineage.lineage([lineage.dataset_of_database(resources, pattern)], [output])

    @property
    def _needed_conn_id(self) -> str | None:
        """One that a local path has no use for may have come from default_args."""
        return self.conn_id if self.table or "://" in str(self.path or self.delta) else None
