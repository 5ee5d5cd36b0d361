"""Locks that a killed holder gives up by itself: they expire unless a thread keeps renewing them."""

from __future__ import annotations

import logging
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.exceptions import LockLostError, StoreError
from airflow_provider_patterncache.store.sql import Sql
from airflow_provider_patterncache.store.tables import locks

log = logging.getLogger(__name__)

LIFETIME = timedelta(seconds=30)


class LeftBehind(NamedTuple):
    note: str
    until: datetime


class Lock:
    """One holder's lock. With no name it excludes nobody, and only shows that its holder is alive."""

    def __init__(self, sql: Sql, name: str | None = None) -> None:
        self.holder = secrets.token_hex(8)
        self._sql = sql
        self._name = name or self.holder
        self._own = (locks.c.name == self._name) & (locks.c.holder == self.holder)
        self._renewed = clock.now()

    @contextmanager
    def held(self) -> Iterator[bool]:
        """Try once to take it, and say whether that worked."""
        if not self._take():
            yield False
            return
        finished = threading.Event()
        threading.Thread(target=self._keep, args=[finished], name="patterncache-lock", daemon=True).start()
        try:
            yield True
        finally:
            finished.set()
            with suppress(StoreError), self._sql.write() as connection:  # or else it expires
                connection.execute(sa.delete(locks).where(self._own))

    def check(self) -> None:
        """:raises LockLostError: it lapsed, and someone else may have gone ahead."""
        if clock.now() - self._renewed > LIFETIME / 2 and not self._renew():
            raise LockLostError("this task was cut off from the store for too long, and lost its claim")

    def leave(self, note: str, duration: timedelta) -> None:
        """Leave it locked for that long with nobody holding it, and a note for whoever finds it so."""
        values = {"holder": note, "expires_at": clock.now() + duration}
        put = self._sql.insert(locks).values(name=self._name, **values)
        with self._sql.write() as connection:
            connection.execute(put.on_conflict_do_update(index_elements=locks.primary_key, set_=values))

    def left_behind(self) -> LeftBehind | None:
        wanted = sa.select(locks.c.holder, locks.c.expires_at).filter_by(name=self._name)
        with self._sql.read() as connection:
            row = connection.execute(wanted.where(locks.c.expires_at > clock.now())).first()
        return None if row is None else LeftBehind(*row)

    def clear(self) -> None:
        """Undo ``leave``."""
        with self._sql.write() as connection:
            connection.execute(sa.delete(locks).filter_by(name=self._name))

    def _take(self) -> bool:
        self._renewed = now = clock.now()
        take = self._sql.insert(locks).values(name=self._name, holder=self.holder, expires_at=now + LIFETIME)
        with self._sql.write() as connection:
            connection.execute(sa.delete(locks).where(locks.c.expires_at < now))
            return connection.scalar(take.on_conflict_do_nothing().returning(locks.c.name)) is not None

    def _renew(self) -> bool:
        # Whoever relies on a lock having expired deletes it first, so one that is still there is still good.
        asked = clock.now()
        renewal = sa.update(locks).where(self._own).values(expires_at=asked + LIFETIME)
        with self._sql.write() as connection:
            if not connection.execute(renewal).rowcount:
                return False
        self._renewed = asked
        return True

    def _keep(self, finished: threading.Event) -> None:
        while not finished.wait(LIFETIME.total_seconds() / 6):
            try:
                self._renew()
            except StoreError as error:
                log.warning("a lock was not renewed, because %s", error)
