"""Recorded values, many streams per request, with none skipped and none twice."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from functools import partial

from airflow_provider_patterncache.piwebapi.streams import TimedItem, get_streams
from airflow_provider_patterncache.piwebapi.times import ARCHIVE_TICK, TICK, format_time
from airflow_provider_patterncache.planning.spans import MICROSECOND, SECOND, Span
from airflow_provider_patterncache.values.block import NO_TIME, Block, times_of
from airflow_provider_patterncache.values.cursor import Ask, Cursor, Rows, grouped
from airflow_provider_patterncache.values.kinds import holds_text, is_point
from airflow_provider_patterncache.values.requester import Answer, Requester

_MARGIN = SECOND // 1000  # a start that the archive rounds onto a value would hide the one before it
_FEWEST = 4
_WASTE = 0.1


def read_recorded(requester: Requester, cursors: Sequence[Cursor], budget: int | None, *, with_ends: bool) -> None:
    """
    Move each cursor on: to its end if ``budget`` values are enough for all, and at least some way.

    :param with_ends: Also see the value before each span and whether one follows, which takes no further request.
    """
    _Reading(requester, with_ends).run(cursors, budget)


class _Reading:
    def __init__(self, requester: Requester, with_ends: bool) -> None:
        self._requester, self._with_ends = requester, with_ends
        self._held = 0
        self._too_few: dict[Cursor, int] = {}
        """A ``maxCount`` with which the stream got nowhere, as a whole reply was at one time."""
        self._timeless: set[Cursor] = set()
        """Those with a value that has no time. Beside values from outside the span, it could not be placed."""
        self._suspects: list[Cursor] = []

    def run(self, cursors: Sequence[Cursor], budget: int | None) -> None:
        while due := [cursor for cursor in cursors if cursor.is_open and self._is_due(cursor, budget)]:
            share = None if budget is None else max(budget - self._held, 0) // len(due)
            asks = grouped(((cursor.rest, cursor) for cursor in due), _WASTE)
            for ask, answer in self._requester.send(asks, self._request, partial(self._size, share)):
                self._take(ask, answer)
        self._requester.refuse_constants(self._suspects)

    def _is_due(self, cursor: Cursor, budget: int | None) -> bool:
        return budget is None or self._held < budget * 0.8 or cursor.reached == cursor.span.start

    def _size(self, share: int | None, ask: Ask) -> int:
        if too_few := self._too_few.get(ask.cursors[0]):
            return too_few + max(too_few * 3 >> ask.cursors[0].setbacks, 1)
        most = self._requester.most_per_stream(len(ask.web_ids))
        return max(most if share is None else min(share, most), _FEWEST)

    def _is_outside(self, ask: Ask) -> bool:
        return self._with_ends and ask.cursors[0] not in self._timeless

    def _bounds(self, ask: Ask) -> Span:
        """As sent. Both ends are in the range, so the end is the last tick before the span's where that is safe."""
        if ask.cursors[0] in self._timeless:
            return Span(ask.span.start, max(ask.span.end - TICK, ask.span.start))
        return Span(ask.span.start - _MARGIN, ask.span.end - TICK if self._with_ends else ask.span.end)

    def _request(self, ask: Ask, size: int) -> Answer[list[TimedItem]]:
        start, end = map(format_time, self._bounds(ask))
        query = {"startTime": start, "endTime": end, "boundaryType": "Outside" if self._is_outside(ask) else "Inside"}
        return Answer(
            get_streams(self._requester.client, "recorded", ask.web_ids, TimedItem, **query, maxCount=size), size
        )

    def _take(self, ask: Ask, answer: Answer[list[TimedItem]]) -> None:
        attributes = {cursor.attribute.web_id: cursor.attribute for cursor in ask.cursors}
        streams = [(answer.by_stream[web_id], holds_text(attribute)) for web_id, attribute in attributes.items()]
        items = [item for own, _ in streams for item in own]
        times, places, first = times_of(items), {}, 0
        for web_id, (own, _) in zip(attributes, streams, strict=True):
            places[web_id] = first, first + len(own)
            first += len(own)
        cursors = self._place_timeless(ask, items, times, places) if NO_TIME in times else ask.cursors
        block, bounds = Block.of(times, streams), self._bounds(ask)
        for cursor in cursors:
            first, stop = places[cursor.attribute.web_id]
            is_cut_short = stop - first >= answer.size and times[stop - 1] < ask.span.end
            if cursor.reached == cursor.span.start:
                cursor.sees_ends = self._is_outside(ask)
            rows = self._without_padding(cursor, Rows(block, first, stop), items, bounds)
            self._move(cursor, rows, min(ask.span.end, cursor.span.end), answer.size if is_cut_short else None)

    def _place_timeless(
        self, ask: Ask, items: list[TimedItem], times: list[int], places: dict[str, tuple[int, int]]
    ) -> list[Cursor]:
        """Make each such value a bad one at the time of the one before, and return the cursors that can go on."""
        ready = []
        for cursor in ask.cursors:
            first, stop = places[cursor.attribute.web_id]
            if NO_TIME in times[first:stop] and cursor not in self._timeless:
                self._timeless.add(cursor)
                cursor.is_alone, cursor.sees_ends = True, False
                continue
            for place in range(first, stop):
                if times[place] == NO_TIME:
                    times[place] = times[place - 1] if place > first else ask.span.start
                    items[place].errors = ["No Timestamp"]
            ready.append(cursor)
        return ready

    def _without_padding(self, cursor: Cursor, rows: Rows, items: list[TimedItem], bounds: Span) -> Rows:
        """Where there is no value beyond an end, a server may make one up at that end."""
        block, first, stop, _ = rows
        if first == stop or cursor in self._timeless:
            return rows
        is_at_start = abs(block.times[first] - bounds.start) <= ARCHIVE_TICK
        if stop - first <= 2 and (is_at_start or (block.times[first] <= 0 and _state(items[first]) != "Pt Created")):
            self._suspects.append(cursor)
        if not self._with_ends:
            return rows
        if is_at_start and _state(items[first]) == "No Data":
            first += 1
        elif is_at_start and not is_point(cursor.attribute):
            cursor.sees_ends = False
        is_at_end = first < stop and abs(block.times[stop - 1] - bounds.end) <= ARCHIVE_TICK
        if (is_at_end and _state(items[stop - 1]) == "No Data") or (
            is_at_end and block.times[stop - 1] == bounds.end and not is_point(cursor.attribute)
        ):
            stop -= 1
        return Rows(block, first, stop)

    def _move(self, cursor: Cursor, reply: Rows, end: int, cut_at: int | None) -> None:
        """Keep the values that are complete. ``cut_at`` is the ``maxCount`` that cut the reply short, if it did."""
        block, times = reply.block, reply.block.times
        if cut_at:
            # That is silent, and may fall between values that share a time: read that time again.
            last = times[reply.stop - 1] if reply.first < reply.stop else cursor.reached
            if last < cursor.reached + MICROSECOND and last < end:
                self._too_few[cursor], cursor.is_alone = cut_at, True
                return
            end = min(end, last - last % MICROSECOND)
        first = bisect_left(times, cursor.reached, reply.first, reply.stop)
        stop = bisect_left(times, end, first, reply.stop)
        if cursor.reached == cursor.span.start and first > reply.first and self._with_ends:
            cursor.previous = Rows(block, first - 1, first)
        if first < stop:
            cursor.rows.append(Rows(block, first, stop))
        self._held += reply.stop - reply.first
        self._too_few.pop(cursor, None)
        cursor.followed, cursor.pace = stop < reply.stop, end - cursor.reached
        cursor.move_to(end)


def _state(item: TimedItem) -> object:
    return item.value.get("Name") if isinstance(item.value, dict) else None
