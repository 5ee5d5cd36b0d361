"""Stretches of time as whole nanoseconds since 1970. AF keeps times to 100 ns, and ``datetime`` only to 1,000."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from airflow_provider_patterncache.basics.clock import from_microseconds, to_microseconds
from airflow_provider_patterncache.exceptions import ConfigurationError

MICROSECOND = 1000
SECOND = 1_000_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR


class Span(NamedTuple):
    """``[start, end)``."""

    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start

    def within(self, start: int, end: int) -> Span | None:
        """What lies between those times, if anything does."""
        common = Span(max(self.start, start), min(self.end, end))
        return common if common.start < common.end else None


def nanoseconds(time: datetime | timedelta) -> int:
    """:raises ConfigurationError: the time has no zone."""
    if isinstance(time, timedelta):
        return ((time.days * 86_400 + time.seconds) * 1_000_000 + time.microseconds) * MICROSECOND
    return to_microseconds(time) * MICROSECOND


@lru_cache(maxsize=4096)  # most of a run's windows have the same ends
def as_time(count: int) -> datetime:
    """Cut to microseconds."""
    return from_microseconds(count // MICROSECOND)


def span_between(start: datetime, end: datetime) -> Span:
    """:raises ConfigurationError: a time has no zone, or the end is not after the start."""
    span = Span(max(nanoseconds(start), 0), nanoseconds(end))
    if span.length <= 0:
        raise ConfigurationError(
            f"there is no time from {start.isoformat()} to {end.isoformat()}; give the start first"
        )
    return span


def union(spans: Iterable[Span], bridge: int = 0) -> list[Span]:
    """In order, with those joined that touch or are at most ``bridge`` apart."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start <= joined[-1].end + bridge:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end))
        elif span.start < span.end:
            joined.append(span)
    return joined


def without(spans: Iterable[Span], *holes: Span) -> list[Span]:
    """What is left of the spans once the holes are cut out."""
    left = list(spans)
    for hole in holes:
        sides = (
            side for span in left for side in (span.within(span.start, hole.start), span.within(hole.end, span.end))
        )
        left = [side for side in sides if side]
    return left
