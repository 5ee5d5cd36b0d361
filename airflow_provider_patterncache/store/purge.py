"""Removing what no reader can need. Watermarks are never touched."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.exceptions import Cause
from airflow_provider_patterncache.store.bookmarks import RETENTION, awaited_by_history
from airflow_provider_patterncache.store.consumer_tables import consumers
from airflow_provider_patterncache.store.parts import Kind
from airflow_provider_patterncache.store.records import ABANDONED_AFTER, Outcome
from airflow_provider_patterncache.store.sql import Sql
from airflow_provider_patterncache.store.tables import blobs, bookmarks, builds, caches, leases, parts

HISTORY = 100
CHANGE_LOGS = 20
"""The latest builds, which the page lists, keep their change logs when their matches go."""
_BLOBS_AT_A_TIME = 200


class Purged(NamedTuple):
    builds: int
    bytes: int


def purge(sql: Sql, pattern: str, evict: str | None) -> Purged:
    now = clock.now()
    own = builds.c.pattern == pattern
    with sql.write_cache(pattern) as connection:
        own_ids = sa.select(builds.c.id).where(own)
        connection.execute(sa.delete(leases).where(leases.c.build_id.in_(own_ids), leases.c.expires_at < now))
        _give_up_abandoned(connection, pattern, now)
        spent = sa.update(builds).where(own, builds.c.stored, ~_needed(pattern, evict, now))
        count = connection.execute(spent.values(stored=False)).rowcount
        recent = own_ids.where(builds.c.number.in_(_latest(pattern).limit(min(CHANGE_LOGS, HISTORY))))
        recent_log = (parts.c.kind == Kind.CHANGE_LOG) & parts.c.build_id.in_(recent)
        connection.execute(sa.delete(parts).where(parts.c.build_id.in_(own_ids.where(~builds.c.stored)), ~recent_log))
        published = own_ids.where(builds.c.outcome == Outcome.PUBLISHED)
        connection.execute(sa.delete(parts).where(parts.c.build_id.in_(published), parts.c.kind == Kind.DRAFT))
        _trim_history(connection, pattern)
    return Purged(count, _delete_unused_blobs(sql, pattern))


def _latest(pattern: str) -> sa.Select[tuple[int]]:
    other = builds.alias()
    attempts = sa.select(other.c.number).where(other.c.pattern == pattern, other.c.outcome != Outcome.STAGED)
    return attempts.order_by(other.c.number.desc())


def _give_up_abandoned(connection: sa.Connection, pattern: str, now: datetime) -> None:
    """The latest build is left alone: its tasks may only be queued."""
    idle = sa.update(builds).where(
        builds.c.pattern == pattern,
        builds.c.outcome == Outcome.RUNNING,
        builds.c.progress_at < now - ABANDONED_AFTER,
        builds.c.number < _latest(pattern).limit(1).scalar_subquery(),
    )
    failure = {"outcome": Outcome.FAILED, "cause": Cause.ABANDONED, "error": "it stopped making progress"}
    if count := connection.execute(idle.values(finished_at=now, **failure)).rowcount:
        connection.execute(sa.update(caches).filter_by(pattern=pattern).values(failures=caches.c.failures + count))


def _needed(pattern: str, evict: str | None, now: datetime) -> sa.ColumnElement[bool]:
    current = sa.exists().where(caches.c.build_id == builds.c.id, caches.c.pattern == pattern)
    bookmarked = sa.exists().where(
        bookmarks.c.pattern == pattern, (bookmarks.c.base_id == builds.c.id) | (bookmarks.c.target_id == builds.c.id)
    )
    may_be_retried = builds.c.outcome.in_([Outcome.FAILED, Outcome.HELD_BACK]) & (
        builds.c.number == _latest(pattern).limit(1).scalar_subquery()
    )
    return sa.or_(
        current & (builds.c.id != (evict or "")),
        sa.exists().where(leases.c.build_id == builds.c.id),
        bookmarked & (builds.c.superseded_at.is_(None) | (builds.c.superseded_at > now - RETENTION)),
        builds.c.outcome == Outcome.RUNNING,
        may_be_retried,
        awaited_by_history(pattern, now),
        sa.exists().where(consumers.c.build_id == builds.c.id),  # the next list is compared with it
        # Between its first row and its lease.
        (builds.c.outcome == Outcome.STAGED) & (builds.c.started_at > now - timedelta(minutes=1)),
    )


def _trim_history(connection: sa.Connection, pattern: str) -> None:
    current = sa.exists().where(caches.c.pattern == pattern, caches.c.build_id == builds.c.id)
    # However many builds are held back, the guard needs the published ones for its recent high.
    kept = (_latest(pattern), _latest(pattern).filter_by(outcome=Outcome.PUBLISHED))
    old = sa.and_(*(builds.c.number.not_in(latest.limit(HISTORY)) for latest in kept))
    connection.execute(sa.delete(builds).where(builds.c.pattern == pattern, ~builds.c.stored, old, ~current))


def _delete_unused_blobs(sql: Sql, pattern: str) -> int:
    """In short transactions, so that no reader waits long for its lease."""
    own_parts = parts.join(builds, builds.c.id == parts.c.build_id)
    used = sa.exists().select_from(own_parts).where(parts.c.digest == blobs.c.digest, builds.c.pattern == pattern)
    unused = (blobs.c.pattern == pattern) & ~used
    with sql.read() as connection:
        digests = connection.scalars(sa.select(blobs.c.digest).where(unused)).all()
    freed = 0
    for start in range(0, len(digests), _BLOBS_AT_A_TIME):
        # Still unused: a build may have taken one up again since.
        batch = unused & blobs.c.digest.in_(digests[start : start + _BLOBS_AT_A_TIME])
        with sql.write_cache(pattern) as connection:
            freed += sum(connection.scalars(sa.delete(blobs).where(batch).returning(sa.func.length(blobs.c.data))))
    return freed
