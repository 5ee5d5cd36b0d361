"""A reader's hold on a build, which purge respects."""

from __future__ import annotations

import logging
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from airflow_provider_patterncache.core import clock
from airflow_provider_patterncache.core.build import Build
from airflow_provider_patterncache.exceptions import StoreError
from airflow_provider_patterncache.store.database import Database
from airflow_provider_patterncache.store.parts import purged
from airflow_provider_patterncache.store.tables import builds, caches, leases

log = logging.getLogger(__name__)

READING = timedelta(hours=6)
"""How long a reader may spend on one chunk, and how long a killed reader delays a purge."""
PINNED = timedelta(hours=24)
"""How long a reference in XCom keeps its build."""
_RENEW_EVERY = timedelta(minutes=1)


@dataclass
class Lease:
    id: str
    renewed_at: datetime


class Leases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def take(self, build: Build, duration: timedelta = READING, *, is_read: bool = True) -> Lease:
        """
        Hold the build. ``is_read`` also restarts its cache's ``ttl``.

        :raises BuildPurgedError: it is too late.
        """
        lease = Lease(secrets.token_hex(12), clock.now())
        with self._database.write_cache(build.pattern) as connection:
            if not connection.scalar(sa.select(builds.c.stored).filter_by(id=build.id)):
                raise purged(build)
            held = {"id": lease.id, "build_id": build.id, "expires_at": lease.renewed_at + duration}
            connection.execute(sa.insert(leases), held)
            if is_read:
                current = sa.update(caches).filter_by(pattern=build.pattern, build_id=build.id)
                connection.execute(current.values(last_read_at=lease.renewed_at))
        return lease

    def renew(self, lease: Lease) -> None:
        now = clock.now()
        if now - lease.renewed_at > _RENEW_EVERY:
            with self._database.write() as connection:
                connection.execute(sa.update(leases).filter_by(id=lease.id).values(expires_at=now + READING))
            lease.renewed_at = now

    def release(self, lease: Lease) -> None:
        try:
            with self._database.write() as connection:
                connection.execute(sa.delete(leases).filter_by(id=lease.id))
        except StoreError as error:
            log.warning("a lease is left to expire, because %s", error)
