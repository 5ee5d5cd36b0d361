"""The arithmetic of one interval's summaries."""

import math
from abc import ABC, abstractmethod
from operator import itemgetter

from airflow_provider_patterncache.simulator.af import times
from airflow_provider_patterncache.simulator.af.archive import Event
from airflow_provider_patterncache.simulator.api.curves import Piece, is_number

_value_of = itemgetter(1)


class Statistics(ABC):
    """Only ``count`` and ``percent_good`` can be asked for when there is no good data."""

    has_good_data: bool

    @abstractmethod
    def count(self) -> float: ...

    @abstractmethod
    def percent_good(self) -> float | None: ...

    @abstractmethod
    def average(self) -> float: ...

    @abstractmethod
    def total(self) -> float: ...

    @abstractmethod
    def deviation(self, of_sample: bool) -> float | None: ...

    @abstractmethod
    def timed_values(self) -> list[tuple[int, float]]:
        """The places where an extreme can lie, oldest first."""

    def minimum(self) -> tuple[int, float]:
        return min(self.timed_values(), key=_value_of)

    def maximum(self) -> tuple[int, float]:
        return max(self.timed_values(), key=_value_of)


class ByEvent(Statistics):
    def __init__(self, events: list[Event], count_includes_bad: bool) -> None:
        self._all = len(events)
        self._good = [event for event in events if event.good]
        self._count = self._all if count_includes_bad else len(self._good)
        self.has_good_data = bool(self._good)

    def count(self) -> float:
        return self._count

    def percent_good(self) -> float | None:
        return 100 * len(self._good) / self._all if self._all else None

    def average(self) -> float:
        return self.total() / len(self._good)

    def total(self) -> float:
        return sum((event.value for event in self._good if is_number(event.value)), 0.0)

    def deviation(self, of_sample: bool) -> float | None:
        if len(self._good) < 2:
            return None
        mean = self.average()
        squares = sum((value - mean) ** 2 for _, value in self.timed_values())
        return math.sqrt(squares / (len(self._good) - 1 if of_sample else len(self._good)))

    def timed_values(self) -> list[tuple[int, float]]:
        return [(event.time, event.value) for event in self._good if is_number(event.value)]


class ByTime(Statistics):
    def __init__(self, pieces: list[Piece], length: int) -> None:
        self._pieces = pieces
        self._length = length
        self._good = sum(piece.end - piece.start for piece in pieces)
        self.has_good_data = bool(pieces)

    def count(self) -> float:
        """Not a number of events, but the seconds of good data."""
        return self._good / times.SECOND

    def percent_good(self) -> float | None:
        return 100 * self._good / self._length if self._length else None

    def average(self) -> float:
        return sum((first + last) / 2 * (end - start) for start, end, first, last in self._pieces) / self._good

    def total(self) -> float:
        """Takes the stream for a rate per day, and bad stretches for average ones."""
        return self.average() * self._length / times.DAY

    def deviation(self, of_sample: bool) -> float | None:
        mean, squares = self.average(), 0.0
        for start, end, first, last in self._pieces:
            a, b = first - mean, last - mean
            squares += (a * a + a * b + b * b) / 3 * (end - start)
        return math.sqrt(squares / self._good)

    def timed_values(self) -> list[tuple[int, float]]:
        return [each for start, end, first, last in self._pieces for each in ((start, first), (end, last))]
