"""The event frames that a consumer has found, and how far it has searched for them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa

from airflow_provider_patterncache.matching.frame import Frame
from airflow_provider_patterncache.planning.frame_search import Pair, Search, Sighting
from airflow_provider_patterncache.planning.ledger import Ledger
from airflow_provider_patterncache.planning.spans import MICROSECOND, Span, nanoseconds
from airflow_provider_patterncache.store.consumer_rows import ConsumerRows, loaded_time, stored_time
from airflow_provider_patterncache.store.consumer_tables import (
    IS_UNFINISHED,
    frame_searches,
    ledgers,
    old_stretches,
    revisions,
)
from airflow_provider_patterncache.store.consumer_tables import frame_watermarks as frames

_decode_frame = msgspec.msgpack.Decoder(Frame).decode
_PAIR = (frames.c.key, frames.c.match_key, frames.c.frame, frames.c.deleted)


class Found(NamedTuple):
    """What a search came to for some matches."""

    searches: Mapping[str, Search]
    sightings: Sequence[Sighting]
    holder: str
    """As given to ``take_replays``."""


class Frames:
    """Frames alone are kept as the pairs of one match, whose key is empty."""

    def __init__(self, rows: ConsumerRows) -> None:
        self._rows = rows

    def searches(self, match_keys: Sequence[str], first_start: int) -> dict[str, Search]:
        columns = (frame_searches.c[name] for name in ("key", "first_start", "mark", "oldest"))
        found = dict.fromkeys(match_keys, Search(first_start))
        as_search = cache(lambda *times: Search(*map(loaded_time, times)))  # type: ignore[arg-type]
        with self._rows.sql.read() as connection:
            wanted = sa.select(*columns).where(self._rows.own(frame_searches, match_keys))
            return found | {key: as_search(*times) for key, *times in connection.execute(wanted)}

    def take_replays(self, match_keys: Sequence[str], holder: str) -> dict[str, list[Span]]:
        """The spans whose frames are to come again. ``record`` turns them into revisions of the pairs."""
        take = sa.update(revisions).where(self._rows.own(revisions, match_keys)).values(claimed_by=holder)
        spans = defaultdict(list)
        with self._rows.writing() as connection:
            for key, start, stop in connection.execute(
                take.returning(revisions.c.key, revisions.c.start, revisions.c.stop)
            ):
                spans[key].append(Span(start * MICROSECOND, stop * MICROSECOND))
        return dict(spans)

    def known(self, match_keys: Sequence[str]) -> list[Pair]:
        return self._pairs(sa.select(*_PAIR).where(self._of_matches(match_keys)))

    def count(self) -> int:
        with self._rows.sql.read() as connection:
            return connection.scalar(sa.select(sa.func.count()).where(self._of_matches([""]))) or 0

    def due(self, match_keys: Sequence[str], now: int, places: range | None = None) -> list[Pair]:
        """The pairs that have work to be done, by start. ``places`` picks some of all those of the matches."""
        in_order = (frames.c.frame_start, frames.c.key)
        own = self._of_matches(match_keys)
        if places is not None:
            own &= frames.c.key.in_(
                sa.select(frames.c.key).where(own).order_by(*in_order).slice(places.start, places.stop)
            )
        has_checks = self._has(ledgers).where(ledgers.c.due_at <= stored_time(now))
        has_work = IS_UNFINISHED | (~frames.c.deleted & (self._has(revisions) | has_checks))
        return self._pairs(sa.select(*_PAIR).where(own, has_work).order_by(*in_order))

    def record(self, found: Found) -> None:
        """In one transaction, so that a search never moves past a frame that is not on record."""
        rows = self._rows
        with rows.writing() as connection:
            by_columns: dict[tuple[str, ...], list[dict[str, Any]]] = defaultdict(list)
            for row in map(_as_row, found.sightings):
                by_columns[tuple(row)].append(row)
            for alike in by_columns.values():
                rows.put(connection, frames, alike)
            taken = sa.delete(revisions).where(rows.own(revisions, found.searches)).filter_by(claimed_by=found.holder)
            connection.execute(taken)
            self._owe(connection, ((each.pair.key, each.revisions) for each in found.sightings))
            self._move_searches(connection, found.searches)

    def match_ledgers(self, match_keys: Sequence[str]) -> dict[str, Ledger]:
        wanted = sa.select(ledgers.c.key, ledgers.c.data).where(self._rows.own(ledgers, match_keys))
        with self._rows.sql.read() as connection:
            return {key: msgspec.msgpack.decode(data, type=Ledger) for key, data in connection.execute(wanted)}

    def save_match_ledgers(self, by_match: Mapping[str, Ledger], replays: Mapping[str, Sequence[Span]]) -> None:
        with self._rows.writing() as connection:
            kept = [{"key": key, "data": msgspec.msgpack.encode(ledger)} for key, ledger in by_match.items()]
            self._rows.put(connection, ledgers, kept)
            self._owe(connection, replays.items())

    def purge(self) -> None:
        """Forget the frames that no search could find again, once nothing is left to do for them."""
        rows, searches = self._rows, frame_searches
        oldest = sa.select(searches.c.oldest).where(rows.own(searches))
        of_its_match = oldest.where(searches.c.key == frames.c.match_key).scalar_subquery()
        of_any_match = oldest.with_only_columns(sa.func.min(sa.func.coalesce(searches.c.oldest, 0))).scalar_subquery()
        has_checks = ~frames.c.deleted & self._has(ledgers).where(ledgers.c.due_at.is_not(None))
        is_spent = sa.or_(
            ~IS_UNFINISHED & (frames.c.frame_end < of_its_match) & ~self._has(revisions) & ~has_checks,
            frames.c.frame.is_(None) & (sa.func.coalesce(frames.c.mark, frames.c.first_start) < of_any_match),
        )
        with rows.writing() as connection:
            spent = connection.scalars(
                sa.delete(frames).where(rows.own(frames), is_spent).returning(frames.c.key)
            ).all()
            for table in (ledgers, old_stretches) if spent else ():
                connection.execute(sa.delete(table).where(rows.own(table, spent)))

    def _owe(self, connection: sa.Connection, by_key: Iterable[tuple[str, Sequence[Span]]]) -> None:
        owed = [
            {"key": key, "start": stored_time(start), "stop": stored_time(end)}
            for key, spans in by_key
            for start, end in spans
        ]
        self._rows.put(connection, revisions, owed)

    def _move_searches(self, connection: sa.Connection, searches: Mapping[str, Search]) -> None:
        by_search: dict[Search, list[str]] = defaultdict(list)
        for key, search in searches.items():
            by_search[search].append(key)
        rows = self._rows
        for search, keys in by_search.items():
            given = rows.sql.pairs(dict.fromkeys(keys, 0))
            times = (sa.literal(stored_time(time), sa.BigInteger) for time in search)
            new = sa.select(rows.id, given.c.key, *times).where(sa.true())
            put = rows.sql.insert(frame_searches).from_select(["consumer_id", "key", *Search._fields], new)
            moved = {"mark": put.excluded.mark, "oldest": put.excluded.oldest}
            # Not one that was reset meanwhile, nor one that a later run has moved further.
            is_behind = sa.func.coalesce(frame_searches.c.mark, 0) <= put.excluded.mark
            is_same = frame_searches.c.first_start == put.excluded.first_start
            connection.execute(
                put.on_conflict_do_update(
                    index_elements=frame_searches.primary_key, set_=moved, where=is_behind & is_same
                )
            )

    def _of_matches(self, match_keys: Iterable[str]) -> sa.ColumnElement[bool]:
        return self._rows.own(frames) & self._rows.among(frames.c.match_key, match_keys)

    def _has(self, table: sa.Table) -> sa.Exists:
        return sa.exists().where(table.c.consumer_id == frames.c.consumer_id, table.c.key == frames.c.key)

    def _pairs(self, wanted: sa.Select[Any]) -> list[Pair]:
        as_frame = cache(_decode_frame)
        with self._rows.sql.read() as connection:
            rows = connection.execute(wanted)
            return [Pair(row.key, row.match_key, as_frame(row.frame), row.deleted) for row in rows]


def _as_row(sighting: Sighting) -> dict[str, Any]:
    key, match_key, frame, deleted = sighting.pair
    row = {
        "key": key,
        "match_key": match_key,
        "frame": msgspec.msgpack.encode(frame),
        "frame_start": stored_time(nanoseconds(frame.start)),
        "frame_end": stored_time(sighting.end),
        "deleted": deleted,
        "first_start": stored_time(sighting.first_start),
    }
    if sighting.stands == "unread":
        row |= {"mark": None, "told_end": None, "claimed_by": None}
    elif sighting.stands == "finished":
        row |= {"mark": row["frame_end"], "told_end": row["frame_end"], "claimed_by": None}
    elif sighting.stands == "abandoned":
        row |= {"told_end": row["frame_end"], "claimed_by": None}
    return row
