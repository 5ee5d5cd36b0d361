"""What differs between two lists of matches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, NamedTuple

import msgspec

from airflow_provider_patterncache.core.chunk import Chunk
from airflow_provider_patterncache.core.match import Layout, Match


class Change(NamedTuple):
    """A match as it is now or, if removed, as it was. Changed means the same key with another flat row."""

    kind: Literal["added", "changed", "removed"]
    match: Match
    replaced_by: str | None = None
    """For a removed match: the key of an added one at the same paths, which is likely its replacement."""

    def row(self) -> dict[str, Any]:
        return {"change": self.kind, "replaced_by": self.replaced_by, **self.match.row()}


class Side(NamedTuple):
    """One of the two lists. ``chunks`` may be called twice, and may leave out chunks that both have."""

    layout: Layout
    chunks: Callable[[], Iterable[Chunk]]


def compare(old: Side, new: Side) -> Iterator[Change]:
    """Added and changed matches in their order, then the removed ones. Holds only keys and hashes."""
    unseen = {
        key: row for chunk in old.chunks() for key, row in zip(chunk.keys, _row_hashes(chunk, old.layout), strict=True)
    }
    same_columns = old.layout.columns == new.layout.columns
    added_at: dict[int, str] = {}
    for chunk in new.chunks():
        for match, row in zip(chunk.matches(new.layout), _row_hashes(chunk, new.layout), strict=True):
            before = unseen.pop(match.key, None)
            if before is None:
                if unseen:
                    added_at[_place(match)] = match.key
                yield Change("added", match)
            elif before != row or not same_columns:
                yield Change("changed", match)
    for chunk in old.chunks() if unseen else ():
        for match in chunk.matches(old.layout):
            if match.key in unseen:
                yield Change("removed", match, added_at.get(_place(match)))


def _row_hashes(chunk: Chunk, layout: Layout) -> Iterator[int]:
    # Of the encoded row, because Python hashes -1 like -2, and 1 like True.
    return map(hash, map(msgspec.msgpack.encode, chunk.rows(layout)))


def _place(match: Match) -> int:
    return hash(tuple(element and element.path.lower() for element in match.elements))
