"""What is kept of a consumer as a whole: whose it is, where it starts, and which list of matches it last had."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import msgspec
import sqlalchemy as sa

from airflow_provider_patterncache.matching.frame import Frame
from airflow_provider_patterncache.planning.spans import MICROSECOND, Span
from airflow_provider_patterncache.planning.successors import Lineage, Members
from airflow_provider_patterncache.store import consumer_tables as tables
from airflow_provider_patterncache.store.consumer_rows import ConsumerRows, groups, loaded_time, stored_time
from airflow_provider_patterncache.store.consumer_tables import consumers, departures, revisions


class Enrolment(NamedTuple):
    owner: str | None = None
    """The job that has the name. ``None`` for a program outside Airflow."""
    start: str | None = None
    """The setting, as last seen."""
    first_start: int | None = None
    """Of the matches in its first list."""
    build_id: str | None = None
    """The list that it last had, which purge keeps."""
    listed_at: int | None = None
    """When the search for that list began."""
    server: str | None = None
    destination: str | None = None
    """For a load: which table it last wrote, with which columns."""


class ListChange(NamedTuple):
    departed: Members
    """Since the last list."""
    arrived: Members
    lineages: Mapping[str, Lineage]
    first_start: int
    """Of an arrival that has no forerunner."""


class Enrolments:
    def __init__(self, rows: ConsumerRows) -> None:
        self._rows = rows

    def get(self) -> Enrolment | None:
        wanted = sa.select(*(consumers.c[name] for name in Enrolment._fields)).where(self._rows.is_consumer)
        with self._rows.sql.read() as connection:
            row = connection.execute(wanted).first()
        if row is None:
            return None
        return Enrolment(*row)._replace(first_start=loaded_time(row.first_start), listed_at=loaded_time(row.listed_at))

    def take_name(self, owner: str | None, dag_id: str | None) -> str | None:
        """Give the consumer this owner unless it has one, and return the owner that it then has."""
        with self._rows.writing() as connection:
            found: str | None = connection.scalar(sa.select(consumers.c.owner).where(self._rows.is_consumer))
            if found in (None, owner):
                self._update(connection, owner=owner, dag_id=dag_id or consumers.c.dag_id)
        return found or owner

    def set_start(self, setting: str, first_start: int, *, of_unread: bool) -> None:
        """:param of_unread: Also for the keys that have had no window yet."""
        rows = self._rows
        with rows.writing() as connection:
            self._update(connection, start=setting, first_start=stored_time(first_start))
            for table in {rows.by_match, rows.by_window} if of_unread else ():
                unread = sa.update(table).where(rows.own(table), table.c.mark.is_(None))
                connection.execute(unread.values(first_start=stored_time(first_start)))

    def set_server(self, server: str, *, replay: bool) -> None:
        """:param replay: Everything that was delivered is to come again."""
        with self._rows.writing() as connection:
            self._update(connection, server=server)
            if replay:
                self._replay(connection, None, None)

    def set_destination(self, destination: str, then: Literal["go on", "replay", "start again"]) -> None:
        rows = self._rows
        with rows.writing() as connection:
            self._update(connection, destination=destination)
            if then == "replay":
                self._replay(connection, None, None)
            elif then == "start again":
                unread = {name: None for name in ("mark", "claimed_by", "oldest") if name in rows.by_match.c}
                connection.execute(sa.update(rows.by_match).where(rows.own(rows.by_match)).values(unread))
                for table in (tables.frame_watermarks, tables.ledgers, tables.old_stretches, revisions):
                    connection.execute(sa.delete(table).where(rows.own(table)))

    def replay(self, span: Span, keys: Iterable[str] | None = None) -> int:
        """Mark for revision what these matches, or all, have passed of the span. Returns for how many."""
        with self._rows.writing() as connection:
            return sum(self._replay(connection, span, group) for group in ([None] if keys is None else groups(keys)))

    def backfill(self, span: Span, keys: Iterable[str]) -> None:
        """Mark the whole span for revision, wherever these matches stand."""
        times = {"start": stored_time(span.start), "stop": stored_time(span.end)}
        for group in groups(keys):
            with self._rows.writing() as connection:
                self._rows.put(connection, revisions, [{"key": key, **times} for key in group])

    def departed(self) -> Members:
        wanted = sa.select(departures.c.key, departures.c.elements).where(self._rows.own(departures))
        with self._rows.sql.read() as connection:
            return {key: elements.split() for key, elements in connection.execute(wanted)}

    def move_to_list(self, old_id: str | None, new_id: str, listed_at: int, change: ListChange | None) -> None:
        """All of it or none. Nothing happens if another run has moved the consumer on from ``old_id``."""
        with self._rows.writing() as connection:
            if connection.scalar(sa.select(consumers.c.build_id).where(self._rows.is_consumer)) != old_id:
                return
            self._update(connection, build_id=new_id, listed_at=stored_time(listed_at))
            if change:
                self._admit(connection, change)

    def count_write(self) -> None:
        """A load has changed its table."""
        with self._rows.writing() as connection:
            self._update(connection, writes=consumers.c.writes + 1)

    def unannounced_writes(self) -> int | None:
        """The count to pass to ``mark_announced``, if downstream DAGs have not heard of every write."""
        wanted = sa.select(consumers.c.writes).where(
            self._rows.is_consumer, consumers.c.writes > consumers.c.announced_writes
        )
        with self._rows.sql.read() as connection:
            writes: int | None = connection.scalar(wanted)
        return writes

    def mark_announced(self, writes: int) -> None:
        with self._rows.writing() as connection:
            self._update(connection, announced_writes=writes)

    def _update(self, connection: sa.Connection, **values: Any) -> None:
        connection.execute(sa.update(consumers).where(self._rows.is_consumer).values(values))

    def _replay(self, connection: sa.Connection, span: Span | None, keys: list[str] | None) -> int:
        table = self._rows.by_match
        start: sa.ColumnElement[Any] = table.c.first_start
        stop: sa.ColumnElement[Any] = sa.func.coalesce(table.c.mark, table.c.first_start)
        if span:
            start, end = (sa.literal(stored_time(time), sa.BigInteger) for time in span)
            stop = sa.case((stop < end, stop), else_=end)
        passed = sa.select(table.c.consumer_id, table.c.key, start, stop).where(
            self._rows.own(table, keys), start < stop
        )
        marking = sa.insert(revisions).from_select(["consumer_id", "key", "start", "stop"], passed)
        return connection.execute(marking.execution_options(preserve_rowcount=True)).rowcount

    def _admit(self, connection: sa.Connection, change: ListChange) -> None:
        rows, table = self._rows, self._rows.by_match
        forerunners = {old for lineage in change.lineages.values() for old in lineage.forerunners}
        known = self._places(connection, [*change.arrived, *forerunners])
        usual = connection.scalar(sa.select(consumers.c.first_start).where(rows.is_consumer))
        unread = _Place(usual or change.first_start // MICROSECOND, None)
        places, successors = {}, {}
        for key in change.arrived:
            own = known.get(key)
            olds, is_plain = change.lineages.get(key, Lineage(set(), False))
            if is_plain:
                (old,) = olds
                if own is None or known.get(old, unread).place >= own.place:
                    places[key], successors[old] = known.get(old, unread), key
            elif own is None:
                starts = [change.first_start // MICROSECOND, *(known.get(old, unread).place for old in olds)]
                places[key] = _Place(min(starts), None)
        rows.put(connection, table, [{"key": key, **place._asdict()} for key, place in places.items()])
        self._hand_over(connection, successors)
        rows.put(
            connection, departures, [{"key": key, "elements": " ".join(ids)} for key, ids in change.departed.items()]
        )
        for group in groups([*change.arrived, *forerunners]):
            connection.execute(sa.delete(departures).where(rows.own(departures, group)))

    def _places(self, connection: sa.Connection, keys: Sequence[str]) -> dict[str, _Place]:
        table = self._rows.by_match
        first_start = sa.func.coalesce(table.c.first_start, table.c.mark)
        wanted = sa.select(table.c.key, first_start, table.c.mark).where(first_start.is_not(None))
        found = (connection.execute(wanted.where(self._rows.own(table, group))) for group in groups(keys))
        return {key: _Place(first, mark) for result in found for key, first, mark in result}

    def _hand_over(self, connection: sa.Connection, successors: dict[str, str]) -> None:
        """Ledgers, revisions and event frames go to the successors."""
        rows, renamed = self._rows, dict(successors)
        if rows.of_frames and successors:
            renamed |= self._hand_over_frames(connection, successors)
        pairs = [{"old": old, "new": new} for old, new in renamed.items()]
        for table in (tables.ledgers, tables.old_stretches, revisions) if pairs else ():
            if table.primary_key:
                connection.execute(sa.delete(table).where(rows.own(table, renamed.values())))
            rename = sa.update(table).where(rows.own(table), table.c.key == sa.bindparam("old"))
            connection.execute(rename.values(key=sa.bindparam("new")), pairs)

    def _hand_over_frames(self, connection: sa.Connection, successors: dict[str, str]) -> dict[str, str]:
        rows, frames, searches = self._rows, tables.frame_watermarks, tables.frame_searches
        oldest = connection.execute(sa.select(searches.c.key, searches.c.oldest).where(rows.own(searches, successors)))
        rows.put(connection, searches, [{"key": successors[old], "oldest": time} for old, time in oldest.all()])
        theirs = sa.delete(frames).where(rows.own(frames), rows.among(frames.c.match_key, successors))
        renamed, moved = {}, []
        for row in connection.execute(theirs.returning(frames)).mappings().all():
            match_key = successors[row["match_key"]]
            renamed[row["key"]] = msgspec.msgpack.decode(row["frame"], type=Frame).key(match_key)
            moved.append({**row, "key": renamed[row["key"]], "match_key": match_key, "claimed_by": None})
        rows.put(connection, frames, moved)
        return renamed


class _Place(NamedTuple):
    first_start: int
    mark: int | None

    @property
    def place(self) -> int:
        return self.first_start if self.mark is None else self.mark
