"""The values of streams."""

import math
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator
from heapq import merge
from operator import itemgetter
from typing import NamedTuple
from zlib import crc32

from airflow_provider_patterncache.simulator.af import times
from airflow_provider_patterncache.simulator.af.attributes import Point, Value
from airflow_provider_patterncache.simulator.af.objects import ElementAttribute


class Event(NamedTuple):
    time: int
    value: Value
    good: bool = True


_time_of = itemgetter(0)


def stream_key(item: ElementAttribute) -> str:
    """Follows an attribute through renames and moves, but not through deletion."""
    return item.owner.token + item.attribute.token_tail


class Archive:
    def __init__(self) -> None:
        self.broken: set[str] = set()
        self._recorded: dict[str, list[Event]] = {}

    def record(self, stream: str, event: Event) -> None:
        insort(self._recorded.setdefault(stream, []), event, key=_time_of)

    def read(self, stream: str, point: Point, first: int, last: int, backwards: bool) -> Iterator[Event]:
        """The events from ``first`` to ``last``, both included. Computed ones are made as they are taken."""
        events = self._recorded.get(stream, [])
        recorded = events[bisect_left(events, first, key=_time_of) : bisect_right(events, last, key=_time_of)]
        step = -1 if backwards else 1
        if point.around is None:
            return iter(recorded[::step])
        minutes = range(max(0, -(-first // times.MINUTE)), min(last, times.now()) // times.MINUTE + 1)
        computed = _wave(stream, point.around, minutes[::step])
        return merge(computed, recorded[::step], key=_time_of, reverse=backwards) if recorded else computed


def _wave(stream: str, around: float, minutes: Iterable[int]) -> Iterator[Event]:
    phase = crc32(stream.encode()) % 1000
    for minute in minutes:
        yield Event(minute * times.MINUTE, round(around * (1 + math.sin(phase + minute / 30) / 5), 3))
