"""A stream's value at every moment, between its events and after them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple, TypeGuard

from airflow_provider_patterncache.simulator.af import times
from airflow_provider_patterncache.simulator.af.archive import Event, time_of
from airflow_provider_patterncache.simulator.af.attributes import NO_DATA
from airflow_provider_patterncache.simulator.af.streams import Stream
from airflow_provider_patterncache.simulator.api.call import Call

_AHEAD = {"now": 0, "ten_minutes": 10 * times.MINUTE, "never": times.END_OF_TIME}


def is_number(value: object) -> TypeGuard[float]:
    return type(value) in (float, int)


class Piece(NamedTuple):
    """A stretch of good data, along which the value runs straight from ``first`` to ``last``."""

    start: int
    end: int
    first: float
    last: float


class Curve:
    """The part of a stream from ``first`` to ``last``, with the event on either side if none is on the bound."""

    def __init__(self, call: Call, stream: Stream, first: int, last: int, stepped: bool) -> None:
        before, after = stream.at_or_before(first), stream.at_or_after(last)
        events = chain(
            [before] if before and before.time < first else [],
            stream.events(first, last),
            [after] if after and after.time > last else [],
        )
        self.events = call.work.scan(events, stream.cost)
        self._stepped = stepped
        is_held = call.behaviour.after_snapshot == "held"
        self._held_until = call.now + _AHEAD[call.behaviour.future_cutoff] if is_held else -times.END_OF_TIME
        if not stream.cost:
            self._held_until = times.END_OF_TIME

    def at(self, moment: int) -> Event:
        index = bisect_right(self.events, moment, key=time_of) - 1
        if index < 0:
            return Event(moment, NO_DATA, good=False)
        event = self.events[index]
        if event.time == moment:
            return event
        if index + 1 == len(self.events) and moment > self._held_until:
            return Event(moment, NO_DATA, good=False)
        if event.good and is_number(event.value):
            return Event(moment, self._number(index, moment))
        return Event(moment, event.value, event.good)

    def pieces(self, first: int, last: int) -> Iterator[Piece]:
        """The good stretches from ``first`` to ``last``. What is not a number counts as zero."""
        events = self.events
        low = max(0, bisect_right(events, first, key=time_of) - 1)
        for index in range(low, bisect_left(events, last, key=time_of)):
            event = events[index]
            until = events[index + 1].time if index + 1 < len(events) else self._held_until
            start, end = max(first, event.time), min(last, until)
            if event.good and start < end:
                yield Piece(start, end, self._number(index, start), self._number(index, end))

    def _number(self, index: int, moment: int) -> float:
        """The value at a moment between an event and the next. It is held if the next one is bad."""
        event = self.events[index]
        if not is_number(event.value):
            return 0.0
        if self._stepped or moment == event.time or index + 1 == len(self.events):
            return event.value
        following = self.events[index + 1]
        if not following.good or not is_number(following.value):
            return event.value
        if moment == following.time:
            return following.value
        return event.value + (following.value - event.value) * (moment - event.time) / (following.time - event.time)
