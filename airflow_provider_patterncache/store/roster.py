"""All consumers with their latest runs, in a fixed number of queries."""

from __future__ import annotations

from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.store.consumer_tables import consumers, frame_searches, runs
from airflow_provider_patterncache.store.run_records import Plan, Run
from airflow_provider_patterncache.store.sql import Sql


class Consumer(NamedTuple):
    subject: str
    """A pattern's name or, for frames with matches, both names."""
    name: str
    dag_id: str | None
    plan: Plan
    of_frames: bool = False
    matches: int | None = None
    """In its last run."""
    build_id: str | None = None
    """The list of matches that it last had."""
    first_start: datetime | None = None
    read_until: datetime | None = None
    """By its slowest match, as a run last found. ``None`` if none has, or a watermark was since set by hand."""
    runs: tuple[Run, ...] = ()
    """Newest first, back to the last that finished."""

    @property
    def pattern(self) -> str:
        return self.subject.partition("+")[0]


def roster(sql: Sql) -> list[Consumer]:
    of_frames = sa.exists().where(frame_searches.c.consumer_id == consumers.c.id).label("of_frames")
    latest = sa.select(runs).join(consumers, consumers.c.id == runs.c.consumer_id)
    latest = latest.where(~runs.c.is_of_past, runs.c.number >= sa.func.coalesce(consumers.c.last_run, 0))
    by_consumer = defaultdict(list)
    with sql.read() as connection:
        for run in connection.execute(latest.order_by(runs.c.number.desc())).mappings():
            by_consumer[run["consumer_id"]].append(Run.of(run))
        return [_consumer(row, by_consumer[row.id]) for row in connection.execute(sa.select(consumers, of_frames))]


def _consumer(row: Any, latest: list[Run]) -> Consumer:
    max_lag = None if row.max_lag_seconds is None else timedelta(seconds=row.max_lag_seconds)
    return Consumer(
        subject=row.pattern,
        name=row.name,
        dag_id=row.dag_id,
        plan=Plan(row.cadence, max_lag, row.target),
        of_frames=row.of_frames,
        matches=row.matches,
        build_id=row.build_id,
        first_start=_time(row.first_start),
        read_until=_time(row.read_until),
        runs=tuple(latest),
    )


def _time(microseconds: int | None) -> datetime | None:
    return None if microseconds is None else clock.from_microseconds(microseconds)
