"""How far one consumer has read each match of one pattern."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa
from more_itertools import chunked

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.store.sql import Sql
from airflow_provider_patterncache.store.tables import IS_PROGRESS, consumers, locks, watermarks

_AT_A_TIME = 50_000
CLAIMED_AT_A_TIME = 25_000  # new keys are spread over the whole index, so a small claim costs nearly as much


class Claim(NamedTuple):
    """Where a key stands."""

    mark: datetime | None
    first_start: datetime

    @property
    def is_first(self) -> bool:
        return self.mark is None

    @property
    def start(self) -> datetime:
        """Of its next window."""
        return self.mark or self.first_start


_PLACE = (watermarks.c.key, watermarks.c.mark, sa.func.coalesce(watermarks.c.first_start, watermarks.c.mark))


class Watermarks:
    """Watermarks by match key. They outlive builds, and are kept while their match is absent."""

    def __init__(self, sql: Sql, pattern: str, consumer: str) -> None:
        if not consumer or not consumer.strip():
            raise ConfigurationError("a consumer needs a name, such as consumer='lake'")
        self.pattern, self.consumer = pattern, consumer
        self._sql = sql
        self._is_consumer = (consumers.c.pattern == pattern) & (consumers.c.name == consumer)
        self._id = sa.select(consumers.c.id).where(self._is_consumer).scalar_subquery()
        self._own = watermarks.c.consumer_id == self._id

    def get(self, keys: Iterable[str] | None = None) -> dict[str, datetime]:
        """The watermarks of these keys, or of all, without the keys that have none."""
        marked = sa.select(watermarks.c.key, watermarks.c.mark).where(self._own, watermarks.c.mark.is_not(None))
        queries = [marked] if keys is None else (marked.where(self._among(group)) for group in _groups(keys))
        as_time = cache(clock.from_microseconds)
        with self._sql.read() as connection:
            return {key: as_time(mark) for query in queries for key, mark in connection.execute(query).all()}

    def behind(self, time: datetime) -> dict[str, datetime]:
        """Where the keys that have not reached that time stand, those still at their first start included."""
        place = sa.func.coalesce(watermarks.c.mark, watermarks.c.first_start)
        wanted = sa.select(watermarks.c.key, place).where(self._own, IS_PROGRESS, place < clock.to_microseconds(time))
        as_time = cache(clock.from_microseconds)
        with self._sql.read() as connection:
            return {key: as_time(mark) for key, mark in connection.execute(wanted)}

    def advance(self, marks: Mapping[str, datetime]) -> None:
        """
        Move watermarks forward, all or none. A time before the stored one changes nothing.

        :raises ConfigurationError: a time has no zone.
        """
        with self._writing() as connection:
            self._put(connection, _counts(marks))

    def reset(self, keys: Iterable[str] | None = None, to: datetime | None = None) -> int:
        """
        Forget these watermarks, or all, so that their matches start afresh; or set them to a time, even an
        earlier one. Returns how many there were. A run in progress cannot undo it.
        """
        scopes = [self._own] if keys is None else [self._own & self._among(group) for group in _groups(keys)]
        if to is None:
            change: Any = sa.delete(watermarks)
        else:
            count = clock.to_microseconds(to)
            change = sa.update(watermarks).values(mark=count, first_start=count, claimed_by=None)
        with self._writing() as connection:
            return sum(connection.execute(change.where(scope)).rowcount for scope in scopes)

    def carry_over(self, old_key: str, new_key: str) -> datetime:
        """Give a replacement's match the watermark of the match it replaces, unless it is further on."""
        mark = self.get([old_key]).get(old_key)
        if mark is None:
            raise ConfigurationError(f"consumer '{self.consumer}' has no watermark for {old_key}")
        self.advance({new_key: mark})
        return self.get([new_key])[new_key]

    def claim(self, first_starts: Mapping[str, datetime], holder: str) -> dict[str, Claim]:
        """Take those keys that no living run has. A first start is kept, so that a failure cannot move it."""
        alive = sa.select(locks.c.holder)
        free = watermarks.c.claimed_by.is_(None) | watermarks.c.claimed_by.not_in(alive)
        given = self._sql.pairs(_counts(first_starts))
        rows = sa.select(self._id, given.c.key, given.c.value, sa.literal(holder)).where(sa.true())
        put = self._sql.insert(watermarks).from_select(["consumer_id", "key", "first_start", "claimed_by"], rows)
        take = put.on_conflict_do_update(index_elements=watermarks.primary_key, set_={"claimed_by": holder}, where=free)
        with self._writing() as connection:
            connection.execute(sa.delete(locks).where(locks.c.expires_at < clock.now()))
            return _claims(connection.execute(take.returning(*_PLACE)).all())

    def places(self, keys: Iterable[str]) -> dict[str, Claim]:
        """What ``claim`` would return, without claiming."""
        with self._sql.read() as connection:
            return _claims(connection.execute(sa.select(*_PLACE).where(self._own, self._among(keys))).all())

    def advance_claimed(self, marks: Mapping[str, datetime], holder: str) -> None:
        """``advance``, for those keys that the holder still has."""
        with self._writing() as connection:
            self._put(connection, _counts(marks), holder)

    def enrol(self, dag_id: str | None) -> None:
        """Note the consumer, and its DAG."""
        with self._writing() as connection:
            if dag_id:
                connection.execute(sa.update(consumers).where(self._is_consumer).values(dag_id=dag_id))

    def _put(self, connection: sa.Connection, counts: dict[str, int], holder: str | None = None) -> None:
        for group in _groups(sorted(counts)):  # in the order of the index, which is much quicker to fill
            given = self._sql.pairs({key: counts[key] for key in group})
            # A lookup per key: as a join, PostgreSQL plans it badly while the table is too new to have statistics.
            claimant = sa.select(watermarks.c.claimed_by).where(self._own, watermarks.c.key == given.c.key)
            held = claimant.scalar_subquery() == holder
            # Even with no holder, as SQLite needs a WHERE to tell ON CONFLICT from a join's ON.
            rows = sa.select(self._id, given.c.key, given.c.value).where(held if holder else sa.true())
            put = self._sql.insert(watermarks).from_select(["consumer_id", "key", "mark"], rows)
            later = watermarks.c.mark.is_(None) | (watermarks.c.mark < put.excluded.mark)
            connection.execute(
                put.on_conflict_do_update(
                    index_elements=watermarks.primary_key, set_={"mark": put.excluded.mark}, where=later
                )
            )

    def _among(self, keys: Iterable[str]) -> sa.ColumnElement[bool]:
        return watermarks.c.key.in_(sa.select(self._sql.pairs(dict.fromkeys(keys, 0)).c.key))

    @contextmanager
    def _writing(self) -> Iterator[sa.Connection]:
        """One writer per consumer at a time, so that two bulk writes cannot deadlock."""
        lock = sa.select(consumers.c.id).where(self._is_consumer).with_for_update()
        with self._sql.write() as connection:
            if connection.scalar(lock) is None:
                new = self._sql.insert(consumers).values(pattern=self.pattern, name=self.consumer)
                connection.execute(new.on_conflict_do_nothing())
                connection.execute(lock)
            yield connection


def consumer_names(sql: Sql, pattern: str) -> list[str]:
    with sql.read() as connection:
        return list(connection.scalars(sa.select(consumers.c.name).filter_by(pattern=pattern).order_by("name")))


def _claims(rows: Iterable[Any]) -> dict[str, Claim]:
    as_time = cache(clock.from_microseconds)
    return {key: Claim(None if mark is None else as_time(mark), as_time(first)) for key, mark, first in rows}


def _counts(times: Mapping[str, datetime]) -> dict[str, int]:
    # By identity, as one time usually serves many keys, and the two passes of a repeated hour compare equal.
    counts = {id(time): time for time in times.values()}
    micros = {identity: clock.to_microseconds(time) for identity, time in counts.items()}
    return {key: micros[id(time)] for key, time in times.items()}


def _groups(keys: Iterable[str]) -> Iterator[list[str]]:
    if isinstance(keys, str):
        raise ConfigurationError("give a list of keys, such as [match.key]")
    return chunked(keys, _AT_A_TIME)
