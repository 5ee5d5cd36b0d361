"""Finding and locking the rows of one consumer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from more_itertools import chunked

from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.planning.spans import MICROSECOND
from airflow_provider_patterncache.store.consumer_tables import consumers, frame_searches, frame_watermarks, watermarks
from airflow_provider_patterncache.store.sql import Sql

_AT_A_TIME = 50_000


class ConsumerRows:
    """:param subject: A pattern's name or, for frames with matches, both names."""

    def __init__(self, sql: Sql, subject: str, name: str, *, of_frames: bool) -> None:
        if not name or not name.strip():
            raise ConfigurationError("a consumer needs a name, such as consumer='lake'")
        self.sql, self.subject, self.name, self.of_frames = sql, subject, name, of_frames
        self.is_consumer = (consumers.c.pattern == subject) & (consumers.c.name == name)
        self.id = sa.select(consumers.c.id).where(self.is_consumer).scalar_subquery()
        self.by_window = frame_watermarks if of_frames else watermarks
        """The table whose keys are those of the consumer's windows."""
        self.by_match = frame_searches if of_frames else watermarks
        """The table whose keys are those of its matches."""

    def own(self, table: sa.Table, keys: Iterable[str] | None = None) -> sa.ColumnElement[bool]:
        """The consumer's rows in the table: all, or those with these keys."""
        is_own = table.c.consumer_id == self.id
        return is_own if keys is None else is_own & self.among(table.c.key, keys)

    def among(self, column: sa.ColumnElement[str], keys: Iterable[str]) -> sa.ColumnElement[bool]:
        return column.in_(sa.select(self.sql.pairs(dict.fromkeys(keys, 0)).c.key))

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One writer per consumer at a time, so that two bulk writes cannot deadlock."""
        lock = sa.select(consumers.c.id).where(self.is_consumer).with_for_update()
        with self.sql.write() as connection:
            if connection.scalar(lock) is None:
                new = self.sql.insert(consumers).values(pattern=self.subject, name=self.name)
                connection.execute(new.on_conflict_do_nothing())
                connection.execute(lock)
            yield connection

    def put(self, connection: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
        """Add the rows, which all have the same columns. Where one has a key that is there, it replaces those."""
        if rows:
            consumer_id, put = connection.scalar(sa.select(self.id)), self.sql.insert(table)
            if table.primary_key:
                given = {name: put.excluded[name] for name in rows[0] if name != "key"}
                put = put.on_conflict_do_update(index_elements=table.primary_key, set_=given)
            connection.execute(put, [{"consumer_id": consumer_id, **row} for row in rows])

    def advance(
        self, connection: sa.Connection, table: sa.Table, marks: Mapping[str, int], holder: str | None = None
    ) -> None:
        """Move marks forward, in microseconds. With a ``holder``, only those that it has claimed."""
        for group in groups(sorted(marks)):  # in the order of the index, which is much quicker to fill
            given = self.sql.pairs({key: marks[key] for key in group})
            held: sa.ColumnElement[bool] = sa.true()  # SQLite needs a WHERE to tell ON CONFLICT from a join's ON
            if holder:
                # A lookup per key: as a join, PostgreSQL plans it badly while the table is too new to have statistics.
                claimant = sa.select(table.c.claimed_by).where(self.own(table), table.c.key == given.c.key)
                held = claimant.scalar_subquery() == holder
            rows = sa.select(self.id, given.c.key, given.c.value).where(held)
            put = self.sql.insert(table).from_select(["consumer_id", "key", "mark"], rows)
            later = table.c.mark.is_(None) | (table.c.mark < put.excluded.mark)
            connection.execute(
                put.on_conflict_do_update(
                    index_elements=table.primary_key, set_={"mark": put.excluded.mark}, where=later
                )
            )


def groups(keys: Iterable[str]) -> Iterator[list[str]]:
    if isinstance(keys, str):
        raise ConfigurationError("give a list of keys, such as [match.key]")
    return chunked(keys, _AT_A_TIME)


def stored_time(nanoseconds: int | None) -> int | None:
    return None if nanoseconds is None else nanoseconds // MICROSECOND


def loaded_time(microseconds: int | None) -> int | None:
    return None if microseconds is None else microseconds * MICROSECOND
