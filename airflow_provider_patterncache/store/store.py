"""The store: builds, their parts, and what consumers have read."""

from __future__ import annotations

import os
import threading

import sqlalchemy as sa

from airflow_provider_patterncache.store import schema
from airflow_provider_patterncache.store.bookmarks import Bookmarks
from airflow_provider_patterncache.store.builds import Builds
from airflow_provider_patterncache.store.leases import Leases
from airflow_provider_patterncache.store.parts import Parts
from airflow_provider_patterncache.store.sql import Database
from airflow_provider_patterncache.store.watermarks import Watermarks

_opened: dict[tuple[int, sa.URL], Store] = {}
_opening = threading.Lock()


class Store:
    """
    An empty database is set up on opening.

    :raises StoreError: it cannot be reached.
    :raises StoreVersionError: it has another release's format.
    """

    def __init__(self, url: sa.URL) -> None:
        self.database = Database(url)
        schema.prepare(self.database)
        self.builds = Builds(self.database)
        self.parts = Parts(self.database)
        self.leases = Leases(self.database)
        self.bookmarks = Bookmarks(self.database)

    def watermarks(self, pattern: str, consumer: str) -> Watermarks:
        return Watermarks(self.database, pattern, consumer)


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
            _opened.pop(key).database.engine.dispose()
