"""Daily totals of the patterns that tasks resolve live."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.store.sql import Sql
from airflow_provider_patterncache.store.tables import usage

KEPT_DAYS = 7


class Use(NamedTuple):
    """One DAG's live resolves of one pattern on one day."""

    pattern: str
    day: str
    dag_id: str
    definition: str
    resolves: int
    milliseconds: int
    requests: int
    matches: int
    last_at: datetime


class Usage:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def add(self, pattern: Pattern, dag_id: str, matches: int, seconds: float, requests: int) -> None:
        now = clock.now()
        use = Use(
            pattern.name, f"{now:%F}", dag_id, pattern.to_json(), 1, round(seconds * 1000), requests, matches, now
        )
        put = self._sql.insert(usage).values(use._asdict())
        totals = {name: usage.c[name] + put.excluded[name] for name in ("resolves", "milliseconds", "requests")}
        with self._sql.write() as connection:
            connection.execute(put.on_conflict_do_update(index_elements=usage.primary_key, set_=use._asdict() | totals))
            connection.execute(sa.delete(usage).filter_by(pattern=pattern.name).where(~_recent(now)))

    def recent(self) -> list[Use]:
        """Oldest first."""
        with self._sql.read() as connection:
            rows = connection.execute(sa.select(usage).where(_recent(clock.now())).order_by(usage.c.last_at))
            return [Use(*row) for row in rows]


def _recent(now: datetime) -> sa.ColumnElement[bool]:
    return usage.c.last_at > now - timedelta(days=KEPT_DAYS)
