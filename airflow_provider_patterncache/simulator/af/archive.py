"""The values of PI points."""

import math
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from heapq import merge
from operator import attrgetter
from zlib import crc32

import msgspec

from airflow_provider_patterncache.simulator.af import times
from airflow_provider_patterncache.simulator.af.attributes import Point, Spoilt, State, Value


class Event(msgspec.Struct, frozen=True, gc=False):
    """One timed value. ``time`` is in ticks of 100 ns since 1970."""

    time: int
    value: Value | Spoilt
    good: bool = True
    questionable: bool = False
    substituted: bool = False


time_of = attrgetter("time")


def can_be_good(value: Value | Spoilt) -> bool:
    return not isinstance(value, Spoilt) and not (isinstance(value, State) and value.system)


class Series:
    """What has happened to one PI point. Its computed values are not stored, only the changes to them."""

    def __init__(self) -> None:
        self.stalled_since: int | None = None
        self.delay = 0
        self._recorded: list[Event] = []
        self._erased: set[int] = set()
        # Compressible events, each with the time of the newer one whose arrival drops it.
        self._droppable: list[tuple[Event, int]] = []

    def record(self, point: Point, event: Event, compressible: bool, now: int) -> None:
        self._droppable = [
            (old, min(newer, event.time) if event.time > old.time else newer) for old, newer in self._droppable
        ]
        if compressible and not self._has_newer(point, event.time, now):
            next_computed = (event.time // point.period + 1) * point.period
            self._droppable.append((event, next_computed if point.is_computed else times.END_OF_TIME))
        insort(self._recorded, event, key=time_of)
        self._compress(point, now)

    def replace(self, point: Point, event: Event) -> None:
        """Overwrite the first value at the event's time."""
        found = self._indices_of_existing(point, event.time)
        if self._is_computed_at(point, event.time):
            self._erased.add(event.time)
            self._recorded.insert(found.start, event)
        else:
            self._recorded[found.start] = event

    def erase(self, point: Point, time: int) -> None:
        found = self._indices_of_existing(point, time)
        del self._recorded[found.start : found.stop]
        self._erased.add(time)

    def read(self, key: str, point: Point, first: int, last: int, backwards: bool, now: int) -> Iterator[Event]:
        """The events from ``first`` to ``last``, both included. Computed ones are made as they are taken."""
        self._compress(point, now)
        last, step = min(last, self._arrived_until(now)), -1 if backwards else 1
        indices = self._indices(first, last)
        recorded = map(self._recorded.__getitem__, indices[::step])
        if not point.is_computed:
            return recorded
        period = point.period
        moments: Iterable[int] = range(max(0, -(-first // period)) * period, min(last, now) + 1, period)[::step]
        if self._erased:
            moments = (moment for moment in moments if moment not in self._erased)
        computed = _compute(key, point, moments)
        if not indices:
            return computed
        return merge(*(computed, recorded)[::step], key=time_of, reverse=backwards)

    def _arrived_until(self, now: int) -> int:
        until = now - self.delay if self.delay else times.END_OF_TIME
        return until if self.stalled_since is None else min(until, self.stalled_since)

    def _has_newer(self, point: Point, time: int, now: int) -> bool:
        if point.is_computed and now // point.period * point.period > time:
            return True
        return bool(self._recorded) and self._recorded[-1].time > time

    def _compress(self, point: Point, now: int) -> None:
        """A snapshot goes when its successor arrives, which a stall or a delay puts off."""
        if not self._droppable:
            return
        arrived = min(self._arrived_until(now), now if point.is_computed else times.END_OF_TIME - 1)
        for event, newer in self._droppable:
            if newer <= arrived:
                same_time = self._indices(event.time, event.time)
                kept = [self._recorded[index] for index in same_time if self._recorded[index] is not event]
                self._recorded[same_time.start : same_time.stop] = kept
        self._droppable = [(event, newer) for event, newer in self._droppable if newer > arrived]

    def _indices(self, first: int, last: int) -> range:
        return range(bisect_left(self._recorded, first, key=time_of), bisect_right(self._recorded, last, key=time_of))

    def _is_computed_at(self, point: Point, time: int) -> bool:
        return point.is_computed and time >= 0 and time % point.period == 0 and time not in self._erased

    def _indices_of_existing(self, point: Point, time: int) -> range:
        found = self._indices(time, time)
        if not found and not self._is_computed_at(point, time):
            raise KeyError(f"there is no value at {times.to_text(time)}")
        return found


_UNTOUCHED = Series()


class Archive:
    """The points, by key. ``clock`` is the time for a plant's own methods; a request brings its own."""

    def __init__(self) -> None:
        self.clock: times.Clock = times.real_time
        self.broken: set[str] = set()
        self.series: defaultdict[str, Series] = defaultdict(Series)

    def now(self) -> int:
        return times.to_ticks(self.clock())

    def read(self, key: str, point: Point, first: int, last: int, backwards: bool, now: int) -> Iterator[Event]:
        return self.series.get(key, _UNTOUCHED).read(key, point, first, last, backwards, now)


def _compute(key: str, point: Point, moments: Iterable[int]) -> Iterator[Event]:
    phase = crc32(key.encode()) % 1000
    if point.around is None:
        period, states = point.period, [(state, can_be_good(state)) for state in point.states]
        return (Event(moment, *states[(phase + moment // period) % len(states)]) for moment in moments)
    # In thousandths, since rounding to a whole number is three times as fast as rounding to three digits.
    scale, sin, radian = point.around * 1000, math.sin, 30 * times.MINUTE
    return (Event(moment, round(scale * (1 + sin(phase + moment / radian) / 5)) / 1000) for moment in moments)
