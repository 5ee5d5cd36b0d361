"""The record of one run of a consumer."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Any, NamedTuple

import msgspec

from airflow_provider_patterncache.store.records import Origin


class Plan(NamedTuple):
    """What is expected of a consumer."""

    cadence: str | None = None
    max_lag: timedelta | None = None
    target: str | None = None
    """A load's table."""


class Trouble(NamedTuple):
    """A failing match or, with no ``cause``, a silent stream."""

    key: str
    place: str
    """The match, or the stream's element."""
    cause: str | None
    detail: str
    """The reason, or the stream's name."""
    since: datetime | None
    """Its first failure, or its last value."""


class SliceReport(msgspec.Struct, omit_defaults=True):
    """What one task of a run came to."""

    origin: Origin
    windows: int = 0
    value_count: int = 0
    revisions: int = 0
    behind: int = 0
    failing: int = 0
    silent: int = 0
    read_until: datetime | None = None
    """By its slowest match. ``None`` if it did not get to see them all."""
    cause: str | None = None
    error: str | None = None


class Run(NamedTuple):
    number: int
    dag_id: str | None
    run_id: str | None
    is_of_past: bool
    """A backfill, or an old run that was cleared. It says nothing of how the consumer stands now."""
    started_at: datetime
    finished_at: datetime | None
    windows: int
    value_count: int
    revisions: int
    behind: int
    failing: int
    silent: int
    cause: str | None
    error: str | None
    failed_task: Origin | None

    @classmethod
    def of(cls, row: Any) -> Run:
        run = cls(*(row[name] for name in cls._fields))
        return run._replace(failed_task=row["failed_task"] and msgspec.json.decode(row["failed_task"], type=Origin))

    @property
    def seconds(self) -> float | None:
        return (self.finished_at - self.started_at).total_seconds() if self.finished_at else None
