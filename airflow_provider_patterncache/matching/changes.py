"""What differs between two lists of matches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import count
from typing import Any, Literal, NamedTuple

import msgspec

from airflow_provider_patterncache.matching.chunk import Chunk
from airflow_provider_patterncache.matching.match import Layout, Match

ChangeKind = Literal["added", "changed", "removed"]


class Change(NamedTuple):
    """A match as it is now or, if removed, as it was. Changed means the same key with another flat row."""

    kind: ChangeKind
    match: Match
    place: int
    """How many matches come before it in its list."""
    replaced_by: str | None = None
    """For a removed match: the key of an added one at the same paths, which is likely its replacement."""

    def row(self) -> dict[str, Any]:
        return _row(self)


class DatedChange(NamedTuple):
    """A change between two builds, as the change feed gives it."""

    kind: ChangeKind
    match: Match
    """As it is now or, if removed, as it was."""
    before: Match | None
    """As it was, unless it was added. Its ``row()`` has the columns of that time."""
    built_at: datetime
    """The time of the build that shows the change."""
    replaced_by: str | None

    def row(self) -> dict[str, Any]:
        return _row(self)


def _row(change: Change | DatedChange) -> dict[str, Any]:
    return {"change": change.kind, "replaced_by": change.replaced_by, **change.match.row()}


class Side(NamedTuple):
    """One of the two lists. ``chunks`` may be called twice, and may leave out chunks that both have."""

    layout: Layout
    chunks: Callable[[], Iterable[tuple[int, Chunk]]]
    """Each with the place of its first match."""

    @classmethod
    def whole(cls, layout: Layout, chunks: Callable[[], Iterable[Chunk]]) -> Side:
        def placed() -> Iterator[tuple[int, Chunk]]:
            place = 0
            for chunk in chunks():
                yield place, chunk
                place += len(chunk)

        return cls(layout, placed)


def compare(old: Side, new: Side) -> Iterator[Change]:
    """Added and changed matches in their order, then the removed ones. Holds only keys and hashes."""
    unseen = {
        key: row
        for _, chunk in old.chunks()
        for key, row in zip(chunk.keys, _row_hashes(chunk, old.layout), strict=True)
    }
    same_columns = old.layout.columns == new.layout.columns
    added_at: dict[int, str] = {}
    for first, chunk in new.chunks():
        for place, match, row in zip(count(first), chunk.matches(new.layout), _row_hashes(chunk, new.layout)):
            before = unseen.pop(match.key, None)
            if before is None:
                if unseen:
                    added_at[_paths_hash(match)] = match.key
                yield Change("added", match, place)
            elif before != row or not same_columns:
                yield Change("changed", match, place)
    for first, chunk in old.chunks() if unseen else ():
        for place, match in enumerate(chunk.matches(old.layout), first):
            if match.key in unseen:
                yield Change("removed", match, place, added_at.get(_paths_hash(match)))


def _row_hashes(chunk: Chunk, layout: Layout) -> Iterator[int]:
    # Of the encoded row, because Python hashes -1 like -2, and 1 like True.
    return map(hash, map(msgspec.msgpack.encode, chunk.rows(layout)))


def _paths_hash(match: Match) -> int:
    return hash(tuple(element and element.path.lower() for element in match.elements))
