"""The times at which a window may start and end."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from airflow_provider_patterncache.definitions.reading import Recorded, Way
from airflow_provider_patterncache.planning.spans import DAY, HOUR, MICROSECOND, Span, as_time, nanoseconds


class Grid:
    """Every microsecond, as a window's times are ``datetime``s."""

    step = MICROSECOND

    def floor(self, moment: int) -> int:
        return moment - moment % MICROSECOND

    def after(self, moment: int) -> int:
        """The first edge that is later."""
        return self.floor(moment) + MICROSECOND

    def ceil(self, moment: int) -> int:
        return self.after(moment - 1)

    def around(self, span: Span) -> Span:
        return Span(self.floor(span.start), self.ceil(span.end))

    def steps(self, span: Span) -> Iterator[Span]:
        """Those that have a result of their own. With no steps, that is the span itself."""
        if span.start < span.end:
            yield span


class StepGrid(Grid):
    """
    Steps from local midnight.

    Up to an hour they have a fixed length, so a day has more or fewer when the clocks change. Longer ones
    follow the wall clock, so that shifts start at the same local times every day. Weeks start on Monday.
    """

    def __init__(self, step: timedelta, zone: str) -> None:
        self.step = nanoseconds(step)
        self._zone = ZoneInfo(zone)
        self._edges_from = lru_cache(maxsize=64)(self._edges)

    def floor(self, moment: int) -> int:
        return self._step_at(moment).start

    def after(self, moment: int) -> int:
        return self._step_at(moment).end

    def steps(self, span: Span) -> Iterator[Span]:
        """Those that start within the span."""
        start = self.ceil(span.start)
        while start < span.end:
            step = self._step_at(start)
            yield step
            start = step.end

    def _step_at(self, moment: int) -> Span:
        days = max(self.step // DAY, 1)
        today = as_time(moment).astimezone(self._zone).toordinal()
        starts, end = self._edges_from(today - (today - 1) % days, days)  # day 1 was a Monday
        if moment >= end:  # where the clocks go back at midnight, the date does too
            starts, end = self._edges_from(today - (today - 1) % days + days, days)
        place = bisect_right(starts, moment)
        return Span(starts[place - 1], starts[place] if place < len(starts) else end)

    def _edges(self, first_day: int, days: int) -> tuple[Sequence[int], int]:
        """The starts of the steps in those days, and the end of the last."""
        midnight = datetime.combine(date.fromordinal(first_day), time(), self._zone)
        start, end = nanoseconds(midnight), nanoseconds(midnight + timedelta(days=days))
        if self.step <= HOUR:
            return range(start, end, self.step), end
        wall_times = (midnight + timedelta(microseconds=n // MICROSECOND) for n in range(0, days * DAY, self.step))
        return sorted({edge for edge in map(nanoseconds, wall_times) if edge < end}), end


def grid_of(way: Way) -> Grid:
    if isinstance(way, Recorded) or way.step is None:
        return Grid()
    return StepGrid(way.step, way.timezone)
