"""Build records, from their start to the cutover."""

from __future__ import annotations

import re
import secrets
from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.definitions.pattern import Definition
from airflow_provider_patterncache.exceptions import BuildOvertakenError, BuildPurgedError, Cause
from airflow_provider_patterncache.store.records import Build, Origin, Outcome, Phase, Report
from airflow_provider_patterncache.store.sql import Sql
from airflow_provider_patterncache.store.tables import bookmarks, builds, caches

BUILD_ID = re.compile(r"\d{8}T\d{6}-[0-9a-f]{8}")
_FAILURES = (Outcome.FAILED, Outcome.HELD_BACK)
_BY_ID = sa.select(builds).filter_by(id=sa.bindparam("id"))
_CURRENT = (
    sa.select(builds, caches.c.last_read_at)
    .join(caches, caches.c.build_id == builds.c.id)
    .where(caches.c.pattern == sa.bindparam("pattern"))
)


class Current(NamedTuple):
    """The build that readers get."""

    build: Build
    last_read_at: datetime | None


class Builds:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def begin(self, pattern: Definition, origin: Origin, outcome: Outcome = Outcome.RUNNING) -> Build:
        now = clock.now()
        row = {
            "id": f"{now:%Y%m%dT%H%M%S}-{secrets.token_hex(4)}",
            "pattern": pattern.name,
            "definition": pattern.to_json(),
            "outcome": outcome,
            "phase": Phase.SEARCH,
            "started_at": now,
            "progress_at": now,
            "matches": 0,
            "chunks": 0,
            "stored": True,
            "report": "{}",
            **msgspec.structs.asdict(origin),
        }
        with self._sql.write_cache(pattern.name) as connection:
            return as_build(connection.execute(sa.insert(builds).values(row).returning(builds)).one())

    def get(self, build_id: str) -> Build:
        """:raises BuildPurgedError: the store has no such build."""
        with self._sql.read() as connection:
            return _get(connection, build_id)

    def current(self, pattern: str) -> Current | None:
        with self._sql.read() as connection:
            return _current(connection, pattern)

    def history(self, pattern: str, limit: int = 20) -> list[Build]:
        """The latest builds, newest first."""
        wanted = sa.select(builds).filter_by(pattern=pattern).where(builds.c.outcome != Outcome.STAGED)
        return self._all(wanted.order_by(builds.c.number.desc()).limit(limit))

    def published(self, pattern: str, since: datetime) -> list[Build]:
        """Those that are still on record, oldest first."""
        wanted = sa.select(builds).filter_by(pattern=pattern, outcome=Outcome.PUBLISHED)
        return self._all(wanted.where(builds.c.finished_at >= since).order_by(builds.c.number))

    def held_back(self, pattern: str) -> list[Build]:
        """Those that came after the current build, oldest first."""
        current = self.current(pattern)
        wanted = sa.select(builds).filter_by(pattern=pattern, outcome=Outcome.HELD_BACK)
        later = builds.c.number > (current.build.number if current else 0)
        return self._all(wanted.where(later).order_by(builds.c.number))

    def run_began_at(self, build: Build) -> datetime:
        """When the build's DAG run first tried to build this cache. Outside a run, when the build began."""
        origin = build.origin
        if origin.run_id is None:
            return build.started_at
        same_run = {"pattern": build.pattern, "dag_id": origin.dag_id, "run_id": origin.run_id}
        return self._all(sa.select(builds).filter_by(**same_run).order_by(builds.c.number).limit(1))[0].started_at

    def _all(self, wanted: sa.Select[Any]) -> list[Build]:
        with self._sql.read() as connection:
            return list(map(as_build, connection.execute(wanted)))

    def record(self, build: Build, amend: Callable[[Report], None] | None = None, **values: Any) -> Build:
        """Note progress: new values, and an amendment to the report, which other tasks amend too."""
        with self._sql.write_cache(build.pattern) as connection:
            if amend:
                amend(report := _get(connection, build.id).report)
                values["report"] = msgspec.json.encode(report).decode()
            return _update(connection, build.id, progress_at=clock.now(), **values)

    def enter(self, build: Build, phase: Phase, origin: Origin) -> None:
        """
        Start a phase. A failure is withdrawn when the task that reported it tries again.

        :raises BuildOvertakenError: this build or a later one has been published.
        """
        with self._sql.write_cache(build.pattern) as connection:
            build = require_open(connection, build.id)
            if build.outcome in _FAILURES and build.origin == origin:
                _update_cache(connection, build.pattern, failures=caches.c.failures - 1)
                build = _update(connection, build.id, outcome=Outcome.RUNNING, cause=None, error=None, finished_at=None)
            if build.outcome is Outcome.RUNNING:
                _update(connection, build.id, phase=phase, progress_at=clock.now())

    def fail(self, build: Build, origin: Origin, outcome: Outcome, phase: Phase, cause: Cause, message: str) -> None:
        """Record the first failure of a running build."""
        with self._sql.write_cache(build.pattern) as connection:
            if _get(connection, build.id).outcome is Outcome.RUNNING:
                failure = {"outcome": outcome, "phase": phase, "cause": cause, "error": message.replace("\0", "")}
                _update(connection, build.id, finished_at=clock.now(), **failure, **msgspec.structs.asdict(origin))
                _update_cache(connection, build.pattern, failures=caches.c.failures + 1)

    def cut_over(self, build: Build, previous: Build | None, *, changed: bool) -> bool:
        """
        Make the build the one that readers get, in one transaction.

        Returns false, having done nothing, if the current build is no longer ``previous``.
        """
        now = clock.now()
        with self._sql.write_cache(build.pattern) as connection:
            build = require_open(connection, build.id)
            current = _current(connection, build.pattern)
            if (current and current.build.id) != (previous and previous.id):
                return False
            edition = previous.edition if previous and not changed else build.id
            if previous:
                _update(connection, previous.id, superseded_at=now)
                if not changed:  # so that a quiet cache's bookmarks never grow old
                    for place in (bookmarks.c.base_id, bookmarks.c.target_id):
                        connection.execute(sa.update(bookmarks).where(place == previous.id).values({place: build.id}))
            earlier = (builds.c.pattern == build.pattern) & (builds.c.number < build.number)
            overtake = sa.update(builds).where(earlier).filter_by(outcome=Outcome.RUNNING)
            connection.execute(overtake.values(outcome=Outcome.OVERTAKEN, finished_at=now))
            _update_cache(
                connection, build.pattern, build_id=build.id, outdated=False, successes=caches.c.successes + 1
            )
            done = {"edition": edition, "finished_at": now, "cause": None, "error": None}
            _update(connection, build.id, outcome=Outcome.PUBLISHED, phase=Phase.CUTOVER, **done)
        return True

    def is_unannounced(self, build: Build) -> bool:
        """Whether it is current, with a change that downstream DAGs have not heard of: its own or an earlier one."""
        current = sa.select(caches.c.pattern).filter_by(pattern=build.pattern, build_id=build.id)
        with self._sql.read() as connection:
            return bool(connection.scalar(current.where(caches.c.announced_edition.is_distinct_from(build.edition))))

    def mark_announced(self, build: Build) -> None:
        with self._sql.write() as connection:
            _update_cache(connection, build.pattern, announced_edition=build.edition)


def require_open(connection: sa.Connection, build_id: str) -> Build:
    """The build, if it may still be written to."""
    build = _get(connection, build_id)
    current = _current(connection, build.pattern)
    if current and current.build.number >= build.number and build.outcome is not Outcome.STAGED:
        raise overtaken(build, current.build)
    if not build.stored:
        raise BuildPurgedError(f"build {build.id} was given up and purged; start a new run")
    return build


def overtaken(build: Build, current: Build) -> BuildOvertakenError:
    return BuildOvertakenError(f"build {build.id} of '{build.pattern}' is closed: {current.id} has been published")


def _get(connection: sa.Connection, build_id: str) -> Build:
    row = connection.execute(_BY_ID, {"id": build_id}).first()
    if row is None:
        raise BuildPurgedError(f"the store has no build {build_id}; it was purged, or is in another store")
    return as_build(row)


def _current(connection: sa.Connection, pattern: str) -> Current | None:
    row = connection.execute(_CURRENT, {"pattern": pattern}).first()
    return None if row is None else Current(as_build(row), row.last_read_at)


def _update(connection: sa.Connection, build_id: str, **values: Any) -> Build:
    connection.execute(sa.update(builds).filter_by(id=build_id).values(values))
    return _get(connection, build_id)


def _update_cache(connection: sa.Connection, pattern: str, **values: Any) -> None:
    connection.execute(sa.update(caches).filter_by(pattern=pattern).values(values))


def as_build(row: sa.Row[Any]) -> Build:
    return Build(
        id=row.id,
        number=row.number,
        pattern=row.pattern,
        definition=row.definition,
        endpoint=row.endpoint,
        outcome=Outcome(row.outcome),
        phase=Phase(row.phase),
        origin=Origin(row.dag_id, row.run_id, row.task_id, row.map_index),
        started_at=row.started_at,
        progress_at=row.progress_at,
        finished_at=row.finished_at,
        matches=row.matches,
        chunks=row.chunks,
        edition=row.edition,
        stored=row.stored,
        cause=row.cause and Cause(row.cause),
        error=row.error,
        report=msgspec.json.decode(row.report, type=Report),
    )
