"""Connections and transactions, the same on SQLite and PostgreSQL."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from airflow_provider_patterncache.exceptions import ConfigurationError, StoreError
from airflow_provider_patterncache.store import tables

LOCK_WAIT_SECONDS = 30
SILENCE_SECONDS = 60
_BINARY = 1  # libpq's code for that result format


class Sql:
    """Every driver error leaves here as a ``StoreError``."""

    def __init__(self, url: sa.URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.name = str(url.database) if self.is_sqlite else f"{url.host or ''}/{url.database}"
        self.engine = _sqlite_engine(url) if self.is_sqlite else postgresql_engine(url, SILENCE_SECONDS)
        weakref.finalize(self, _close, self.engine, os.getpid())

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except sa.exc.SQLAlchemyError as error:
            reason = str(getattr(error, "orig", None) or error).strip()
            raise StoreError(f"the store ({self.name}) cannot be used: {reason}") from error

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self.read() as connection, connection.begin():
            if self.is_sqlite:
                # A transaction that reads before it writes would fail, not wait, if another wrote between.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:  # for the transaction only, so that it also holds behind a pooler
                connection.exec_driver_sql(f"BEGIN; SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s'")
            yield connection

    @contextmanager
    def write_cache(self, pattern: str) -> Iterator[sa.Connection]:
        """A transaction that has the pattern's builds, parts, leases and bookmarks to itself."""
        lock = sa.select(tables.caches.c.pattern).filter_by(pattern=pattern).with_for_update()
        with self.write() as connection:
            if connection.scalar(lock) is None:
                connection.execute(self.insert(tables.caches).values(pattern=pattern).on_conflict_do_nothing())
                connection.execute(lock)
            yield connection

    def insert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        """An insert that has ``on_conflict_do_...``."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def pairs(self, values: Mapping[str, int]) -> sa.Subquery:
        """A table of ``key`` and ``value``, sent as one JSON parameter, which is many times quicker than rows."""
        text = sa.literal(msgspec.json.encode(values).decode())
        each = sa.func.json_each(text) if self.is_sqlite else sa.func.json_each_text(sa.cast(text, sa.JSON))
        rows = each.table_valued("key", "value")
        return sa.select(rows.c.key, sa.cast(rows.c.value, sa.BigInteger).label("value")).subquery()


def _close(engine: sa.Engine, opened_by: int) -> None:
    if os.getpid() == opened_by:  # a fork would be closing its parent's connections
        engine.dispose()


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    try:
        Path(str(url.database)).parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"the store's folder cannot be made: {error}") from error
    options = {"timeout": LOCK_WAIT_SECONDS, "isolation_level": None}
    engine = sa.create_engine(url, connect_args=options, hide_parameters=True, max_overflow=-1)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # With WAL this cannot corrupt: a power cut loses at most the last commits, each one whole.
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA cache_size = -16000")  # in kB: a bulk write that overflows it writes pages twice
        connection.execute("PRAGMA wal_autocheckpoint = 8000")  # watermarks rewrite the same pages again and again

    return engine


def postgresql_engine(url: sa.URL, silence_seconds: float) -> sa.Engine:
    """Its connections begin no transaction by themselves, and give up on a server that is silent for that long."""
    try:
        from airflow_provider_patterncache.store.postgresql import WatchedConnection
    except ImportError as error:
        raise ConfigurationError("PostgreSQL needs 'airflow-provider-patterncache[postgres]' installed") from error
    defaults = {"connect_timeout": "10", "application_name": "patterncache", "client_encoding": "utf8"}
    url = url.set(drivername="postgresql+psycopg", query={**defaults, **url.query})
    # A read needs no transaction, and a write begins its own. Poolers lose prepared statements.
    options = {"autocommit": True, "prepare_threshold": None}
    engine = sa.create_engine(url, connect_args=options, pool_pre_ping=True, hide_parameters=True)

    @sa.event.listens_for(engine, "do_connect", named=True)
    def connect(cargs: Any, cparams: Any, **_: object) -> WatchedConnection:
        connection = WatchedConnection.connect(*cargs, **cparams)
        connection.silence_seconds = silence_seconds
        return connection

    @sa.event.listens_for(engine, "before_cursor_execute", named=True)
    def choose_format(cursor: Any, context: Any, **_: object) -> None:
        if context.execution_options.get("large_bytes"):
            cursor.format = _BINARY  # as text they would travel in hexadecimal

    return engine
