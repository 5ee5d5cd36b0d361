"""Facts about all caches, in a fixed number of queries."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.store.builds import as_build
from airflow_provider_patterncache.store.consumer_tables import consumers
from airflow_provider_patterncache.store.parts import Kind
from airflow_provider_patterncache.store.records import Build, Outcome
from airflow_provider_patterncache.store.sql import Sql
from airflow_provider_patterncache.store.tables import builds, caches, parts, readers, usage


@dataclass
class Stored:
    """What the store holds of one pattern."""

    current: Build | None = None
    latest: Build | None = None
    chunks_written: int = 0
    """Of the latest build, while it runs."""
    last_read_at: datetime | None = None
    successes: int = 0
    failures: int = 0
    reader_dags: set[str] = field(default_factory=set)


class Overview:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def by_pattern(self) -> dict[str, Stored]:
        attempts = builds.alias()
        latest = sa.select(sa.func.max(attempts.c.number)).where(attempts.c.outcome != Outcome.STAGED)
        wanted = builds.c.number.in_(latest.group_by(attempts.c.pattern)) | builds.c.id.in_(
            sa.select(caches.c.build_id)
        )
        running = sa.select(builds.c.id).filter_by(outcome=Outcome.RUNNING)
        written = sa.select(parts.c.build_id, sa.func.count()).where(
            parts.c.build_id.in_(running), parts.c.kind == Kind.CHUNK
        )
        users = sa.union(*(sa.select(table.c.pattern, table.c.dag_id) for table in (consumers, readers, usage, builds)))
        found: dict[str, Stored] = defaultdict(Stored)
        with self._sql.read() as connection:
            for row in connection.execute(sa.select(caches)):
                found[row.pattern] = Stored(
                    last_read_at=row.last_read_at, successes=row.successes, failures=row.failures
                )
            progress = {row[0]: row[1] for row in connection.execute(written.group_by(parts.c.build_id))}
            for build in map(as_build, connection.execute(sa.select(builds).where(wanted).order_by(builds.c.number))):
                stored = found[build.pattern]
                stored.latest, stored.chunks_written = build, progress.get(build.id, 0)
                if build.outcome is Outcome.PUBLISHED:
                    stored.current = build
            for pattern, dag_id in connection.execute(users):
                found[pattern].reader_dags |= {dag_id} - {None}
        return found

    def observe(self, facts: Mapping[str, Mapping[str, Any]]) -> None:
        """Note for the status view, by pattern, what only Airflow and the definitions know."""
        with self._sql.write() as connection:
            for pattern in sorted(facts):
                values = {**facts[pattern], "observed_at": clock.now()}
                put = self._sql.insert(caches).values(pattern=pattern, **values)
                connection.execute(put.on_conflict_do_update(index_elements=caches.primary_key, set_=values))

    def consumer_names(self, pattern: str) -> list[str]:
        with self._sql.read() as connection:
            return list(connection.scalars(sa.select(consumers.c.name).filter_by(pattern=pattern).order_by("name")))
