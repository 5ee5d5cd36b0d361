"""How far one stream has been read over one span, and what has come of it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from airflow_provider_patterncache.matching.match import Attribute
from airflow_provider_patterncache.piwebapi.streams import STREAMS_PER_REQUEST
from airflow_provider_patterncache.planning.history import Frontier, Neighbours
from airflow_provider_patterncache.planning.spans import Span
from airflow_provider_patterncache.planning.stretches import Stretch
from airflow_provider_patterncache.values.block import Block


class Rows(NamedTuple):
    block: Block
    first: int
    stop: int
    measure: str | None = None
    """For a summary: which one."""


@dataclass(slots=True, eq=False)
class Cursor:
    attribute: Attribute
    span: Span
    reached: int
    """``rows`` are all that there is up to this time."""
    rows: list[Rows] = field(default_factory=list)
    is_done: bool = False
    fault: str | None = None

    # What was seen beyond the span, if that was asked for.
    previous: Rows | None = None
    followed: bool = False
    sees_ends: bool = False
    frontier: Frontier | None = None

    # What the requests so far have taught.
    pace: int | None = None
    """The time that its last reply covered."""
    longest: int | None = None
    is_alone: bool = False
    setbacks: int = 0

    @property
    def is_open(self) -> bool:
        return not (self.is_done or self.fault)

    @property
    def rest(self) -> Span:
        """What to ask for next."""
        return Span(self.reached, min(self.span.end, self.reached + self.longest) if self.longest else self.span.end)

    def move_to(self, time: int) -> None:
        self.reached, self.is_done, self.setbacks = time, time >= self.span.end, 0

    def rows_before(self, end: int) -> list[Rows]:
        if end >= self.reached:
            return self.rows
        cut = (rows._replace(stop=bisect_left(rows.block.times, end, rows.first, rows.stop)) for rows in self.rows)
        return [rows for rows in cut if rows.first < rows.stop]

    def stretches(self, end: int, edges: Sequence[int] = ()) -> list[Stretch]:
        """Fingerprints of the rows before that time. None crosses a whole hour or one of the sorted ``edges``."""
        pieces = [
            block.stretch(*piece, is_single=self.attribute.type == "Single")
            for block, first, stop, _ in self.rows_before(end)
            for piece in block.cut(first, stop, edges)
        ]
        if len(self.rows) < 2:
            return pieces
        joined: list[Stretch] = []
        for piece in sorted(pieces, key=lambda each: each.start):
            if joined and piece.start < joined[-1].end:  # several summaries of the same steps
                joined[-1] = joined[-1].plus(piece)
            else:
                joined.append(piece)
        return joined

    def ends(self, end: int) -> Neighbours | Frontier | None:
        """What is known around the rows before that time."""
        if not self.sees_ends:
            return self.frontier
        rows = self.rows_before(end)
        before = self._last_of(self.previous)
        return Neighbours(before, self._last_of(rows[-1]) if rows else before, self.followed or self._has_more(end))

    def _has_more(self, end: int) -> bool:
        return bool(self.rows) and self.rows[-1].block.times[self.rows[-1].stop - 1] >= end

    def _last_of(self, rows: Rows | None) -> Stretch | None:
        if rows is None:
            return None
        return rows.block.stretch(rows.stop - 1, rows.stop, is_single=self.attribute.type == "Single")


class Ask(NamedTuple):
    """One request. It has one time range for all of its streams."""

    span: Span
    cursors: list[Cursor]

    @property
    def web_ids(self) -> list[str]:
        return list(dict.fromkeys(cursor.attribute.web_id for cursor in self.cursors))


def grouped(wanted: Iterable[tuple[Span, Cursor]], waste: float = 0) -> Iterator[Ask]:
    """Requests for the spans. Streams share one if it gives none more than ``waste`` times what it would get alone."""
    span, members, slack = Span(0, 0), list[Cursor](), 0.0
    shortest = 0
    for own, cursor in sorted(wanted, key=lambda pair: pair[0]):
        if cursor.is_alone:
            yield Ask(own, [cursor])
            continue
        own_slack = waste * min(cursor.pace or own.length, own.length)
        wider = Span(span.start, max(span.end, own.end))
        fits = wider.length - min(shortest, own.length) <= min(slack, own_slack)
        if members and fits and len(members) < STREAMS_PER_REQUEST:
            span, slack, shortest = wider, min(slack, own_slack), min(shortest, own.length)
            members.append(cursor)
            continue
        if members:
            yield Ask(span, members)
        span, members, slack, shortest = own, [cursor], own_slack, own.length
    if members:
        yield Ask(span, members)
