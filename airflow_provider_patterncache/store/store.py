"""The store: builds, their parts, and what consumers have read."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence

import sqlalchemy as sa

from airflow_provider_patterncache.store import schema
from airflow_provider_patterncache.store.bookmarks import Bookmarks
from airflow_provider_patterncache.store.builds import Builds
from airflow_provider_patterncache.store.consumer import ConsumerStore
from airflow_provider_patterncache.store.consumer_rows import ConsumerRows
from airflow_provider_patterncache.store.leases import Leases
from airflow_provider_patterncache.store.locks import Lock
from airflow_provider_patterncache.store.overview import Overview
from airflow_provider_patterncache.store.parts import Parts
from airflow_provider_patterncache.store.purge import Purged, purge
from airflow_provider_patterncache.store.readers import Readers
from airflow_provider_patterncache.store.roster import Consumer, roster
from airflow_provider_patterncache.store.sql import Sql
from airflow_provider_patterncache.store.usage import Usage
from airflow_provider_patterncache.store.watermarks import Watermarks

_opened: dict[tuple[int, sa.URL], Store] = {}
_opening = threading.Lock()


class Store:
    """
    An empty one is set up on opening. ``sql`` is for this package and its tests; others use the named parts.

    :raises StoreError: it cannot be reached.
    :raises StoreVersionError: it has another release's format.
    """

    def __init__(self, url: sa.URL) -> None:
        self.sql = Sql(url)
        schema.prepare(self.sql)
        self.builds = Builds(self.sql)
        self.parts = Parts(self.sql)
        self.leases = Leases(self.sql)
        self.bookmarks = Bookmarks(self.sql)
        self.overview = Overview(self.sql)
        self.usage = Usage(self.sql)
        self.readers = Readers(self.sql)

    @property
    def name(self) -> str:
        return self.sql.name

    def check_writable(self) -> None:
        """:raises StoreError: no transaction can be begun."""
        with self.sql.write():
            pass

    def lock(self, name: str | None = None) -> Lock:
        return Lock(self.sql, name)

    def purge(self, pattern: str, *, evict: str | None = None) -> Purged:
        """Purge the pattern's spent builds. ``evict`` names its current build to let that go too."""
        return purge(self.sql, pattern, evict)

    def consumers(self) -> list[Consumer]:
        return roster(self.sql)

    def consumer_names(self, pattern: str) -> list[str]:
        return self.overview.consumer_names(pattern)

    def count_watermarks(self, pattern: str, keys: Sequence[str]) -> int:
        """How many watermarks these keys have, over all of the pattern's consumers."""
        return sum(len(self.watermarks(pattern, name).get(keys)) for name in self.consumer_names(pattern))

    def consumer(self, subject: str, name: str, *, of_frames: bool = False) -> ConsumerStore:
        """:param subject: A pattern's name or, for frames with matches, both names."""
        return ConsumerStore(ConsumerRows(self.sql, subject, name, of_frames=of_frames))

    def watermarks(self, subject: str, name: str, *, of_frames: bool = False) -> Watermarks:
        return self.consumer(subject, name, of_frames=of_frames).watermarks


def open_store(url: sa.URL) -> Store:
    """This process's store at that address. A forked task must not use its parent's connections."""
    with _opening:
        if (os.getpid(), url) not in _opened:
            _opened[os.getpid(), url] = Store(url)
        return _opened[os.getpid(), url]


def close_stores() -> None:
    """Close this process's connections. A store that is used again is opened again."""
    with _opening:
        for key in [key for key in _opened if key[0] == os.getpid()]:
            _opened.pop(key).sql.engine.dispose()
