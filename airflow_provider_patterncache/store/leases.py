"""A reader's hold on a build, which purge respects."""

from __future__ import annotations

import logging
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.exceptions import StoreError
from airflow_provider_patterncache.store.parts import purged
from airflow_provider_patterncache.store.records import Build
from airflow_provider_patterncache.store.sql import Sql
from airflow_provider_patterncache.store.tables import UtcTime, builds, caches, leases

log = logging.getLogger(__name__)

READING = timedelta(hours=6)
"""How long a reader may spend on one chunk, and how long a killed reader delays a purge."""
PINNED = timedelta(hours=24)
"""How long a reference in XCom keeps its build."""
_RENEW_EVERY = timedelta(minutes=1)

# Every reader waits for these, so they are few, and built once. The update also takes the lock that purge takes.
_LAST_READ = sa.case(
    (caches.c.build_id == sa.bindparam("read"), sa.bindparam("now", type_=UtcTime)), else_=caches.c.last_read_at
)
_LOCK_CACHE = sa.update(caches).filter_by(pattern=sa.bindparam("name")).values(last_read_at=_LAST_READ)
_IF_STORED = sa.select(sa.bindparam("lease", type_=sa.String), builds.c.id, sa.bindparam("until", type_=UtcTime)).where(
    builds.c.id == sa.bindparam("build"), builds.c.stored
)
_HOLD = sa.insert(leases).from_select(["id", "build_id", "expires_at"], _IF_STORED).returning(leases.c.id)


@dataclass
class Lease:
    id: str
    renewed_at: datetime


class Leases:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def take(self, build: Build, duration: timedelta = READING, *, is_read: bool = True) -> Lease:
        """
        Hold the build. ``is_read`` also restarts its cache's ``ttl``.

        :raises BuildPurgedError: it is too late.
        """
        lease = Lease(secrets.token_hex(12), clock.now())
        given = {"name": build.pattern, "read": build.id if is_read else "", "now": lease.renewed_at}
        with self._sql.write() as connection:
            connection.execute(_LOCK_CACHE, given)
            held = {"lease": lease.id, "build": build.id, "until": lease.renewed_at + duration}
            if connection.scalar(_HOLD, held) is None:
                raise purged(build)
        return lease

    def renew(self, lease: Lease) -> None:
        now = clock.now()
        if now - lease.renewed_at > _RENEW_EVERY:
            with self._sql.write() as connection:
                connection.execute(sa.update(leases).filter_by(id=lease.id).values(expires_at=now + READING))
            lease.renewed_at = now

    def release(self, lease: Lease) -> None:
        try:
            with self._sql.write() as connection:
                connection.execute(sa.delete(leases).filter_by(id=lease.id))
        except StoreError as error:
            log.warning("a lease is left to expire, because %s", error)
