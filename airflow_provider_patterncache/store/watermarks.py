"""How far one consumer has read each match, event frame or pair, as users see and change it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from functools import cache
from typing import Any

import sqlalchemy as sa

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.basics.wording import timestamp
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.store import consumer_tables as tables
from airflow_provider_patterncache.store.consumer_rows import ConsumerRows, groups

_CLOCKS_MAY_DIFFER_BY = timedelta(minutes=10)


class Watermarks:
    """Watermarks by key. They outlive builds, and are kept while their match is absent."""

    def __init__(self, rows: ConsumerRows) -> None:
        self.pattern, self.consumer = rows.subject, rows.name
        self._rows, self._table = rows, rows.by_window

    def get(self, keys: Iterable[str] | None = None) -> dict[str, datetime]:
        """The watermarks of these keys, or of all, without the keys that have none."""
        table = self._table
        marked = sa.select(table.c.key, table.c.mark).where(table.c.mark.is_not(None))
        as_time = cache(clock.from_microseconds)
        with self._rows.sql.read() as connection:
            found = (connection.execute(marked.where(self._rows.own(table, group))).all() for group in _scopes(keys))
            return {key: as_time(mark) for rows in found for key, mark in rows}

    def behind(self, time: datetime) -> dict[str, datetime]:
        """Where the unfinished keys that have not reached that time stand, those still at their first start too."""
        table = self._table
        place = sa.func.coalesce(table.c.mark, table.c.first_start)
        unfinished = (
            table.c.frame.is_not(None) & tables.IS_UNFINISHED if self._rows.of_frames else tables.IN_WRITTEN_ORDER
        )
        wanted = sa.select(table.c.key, place).where(
            self._rows.own(table), unfinished, place < clock.to_microseconds(time)
        )
        as_time = cache(clock.from_microseconds)
        with self._rows.sql.read() as connection:
            return {key: as_time(mark) for key, mark in connection.execute(wanted)}

    def extent(self) -> tuple[int, datetime | None]:
        """How many matches have a place, and the newest watermark. With frames, these are those of the searches."""
        table = self._rows.by_match
        wanted = sa.select(sa.func.count(), sa.func.max(table.c.mark)).where(self._rows.own(table))
        with self._rows.sql.read() as connection:
            count, newest = connection.execute(
                wanted if self._rows.of_frames else wanted.where(tables.IN_WRITTEN_ORDER)
            ).one()
        return count, None if newest is None else clock.from_microseconds(newest)

    def count_unknown(self, match_keys: Iterable[str]) -> int:
        """How many of these matches no run has yet taken up."""
        table, unknown = self._rows.by_match, 0
        known = sa.select(sa.func.count()).where(sa.func.coalesce(table.c.mark, table.c.first_start).is_not(None))
        for group in groups(match_keys):
            with self._rows.sql.read() as connection:
                unknown += len(group) - connection.execute(known.where(self._rows.own(table, group))).scalar_one()
        return unknown

    def advance(self, marks: Mapping[str, datetime]) -> None:
        """
        Move watermarks forward, all or none. A time before the stored one changes nothing.

        :raises ConfigurationError: a time has no zone, or is in the future.
        """
        # By identity, as one time usually serves many keys, and the two passes of a repeated hour compare equal.
        counts = {identity: _count(time) for identity, time in {id(time): time for time in marks.values()}.items()}
        with self._rows.writing() as connection:
            self._rows.advance(connection, self._table, {key: counts[id(time)] for key, time in marks.items()})
            self._note_change_by_hand(connection)

    def reset(self, keys: Iterable[str] | None = None, to: datetime | None = None) -> int:
        """
        Forget these watermarks, or all, so that their matches start afresh; or set them to a time, even an
        earlier one. Returns how many there were. A run in progress cannot undo it.
        """
        rows, table, mark = self._rows, self._table, None if to is None else _count(to)
        if mark is None and (keys is None or rows.of_frames):
            change: Any = sa.delete(table)
        else:
            # Going back keeps the first start, from which a new attribute is filled in.
            goes_back = (table.c.first_start < mark) & (table.c.mark >= mark) if mark else sa.false()
            first_start = sa.case((goes_back, table.c.first_start), else_=sa.literal(mark, sa.BigInteger))
            change = sa.update(table).values(mark=mark, first_start=first_start, claimed_by=None)
            change = change.values(told_end=_kept_if_before(table.c.told_end, mark)) if rows.of_frames else change
        had_one = sa.func.coalesce(table.c.mark, table.c.first_start).is_not(None)
        count = 0
        with rows.writing() as connection:
            for group in _scopes(keys):
                count += connection.execute(change.where(rows.own(table, group), had_one)).rowcount
                if to is None:  # its ledger stays, as the next run takes over its forerunners and what it is owed
                    connection.execute(sa.delete(tables.revisions).where(rows.own(tables.revisions, group)))
            if keys is None:
                count = max(count, self._reset_the_rest(connection, mark))
            if count:
                self._note_change_by_hand(connection)
        return count

    def carry_over(self, old_key: str, new_key: str) -> datetime:
        """Give a replacement's match the watermark of the match it replaces, unless it is further on."""
        mark = self.get([old_key]).get(old_key)
        if mark is None:
            raise ConfigurationError(f"consumer '{self.consumer}' has no watermark for {old_key}")
        self.advance({new_key: mark})
        return self.get([new_key])[new_key]

    def release(self) -> None:
        """Let the next job that uses this consumer's name take it over, with its watermarks."""
        with self._rows.writing() as connection:
            connection.execute(sa.update(tables.consumers).where(self._rows.is_consumer).values(owner=None))

    def _note_change_by_hand(self, connection: sa.Connection) -> None:
        """The last run no longer tells how far the consumer has read."""
        connection.execute(sa.update(tables.consumers).where(self._rows.is_consumer).values(read_until=None))

    def _reset_the_rest(self, connection: sa.Connection, mark: int | None) -> int:
        """What belongs to the consumer as a whole. Returns how many searches for frames there were."""
        rows, searches = self._rows, tables.frame_searches
        if mark is not None:
            moved = sa.update(searches).where(rows.own(searches)).values(mark=mark, first_start=mark, oldest=None)
            return connection.execute(moved).rowcount
        afresh = dict.fromkeys(("start", "first_start", "build_id", "listed_at", "server"))
        connection.execute(sa.update(tables.consumers).where(rows.is_consumer).values(afresh))
        for table in (tables.watermarks, tables.departures):
            connection.execute(sa.delete(table).where(rows.own(table)))
        return connection.execute(sa.delete(searches).where(rows.own(searches))).rowcount


def _scopes(keys: Iterable[str] | None) -> Iterable[list[str] | None]:
    return [None] if keys is None else groups(keys)


def _kept_if_before(end: sa.ColumnElement[int], mark: int | None) -> sa.ColumnElement[int]:
    return sa.case((end <= mark, end), else_=None)


def _count(time: datetime) -> int:
    count = clock.to_microseconds(time)
    if count > clock.to_microseconds(clock.now() + _CLOCKS_MAY_DIFFER_BY):
        raise ConfigurationError(f"{time.isoformat()} is in the future, so values yet to come would be skipped")
    if count < 0:
        raise ConfigurationError(
            f"{time.isoformat()} is before {timestamp(clock.from_microseconds(0))}, where PI's times begin"
        )
    return count
