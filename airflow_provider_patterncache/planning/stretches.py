"""Fingerprints of a stream's values, one for each stretch of time that has any."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby

from msgspec import Struct

from airflow_provider_patterncache.planning.spans import HOUR, Span

DIGESTS = 2**32
LONGEST = 6 * HOUR
LONGEST_AFTER = 13 * HOUR
"""Stretches up to this age are at most an hour long."""


class Stretch(Struct, frozen=True, array_like=True, gc=False):
    """
    PI can work out ``count`` and ``total`` without sending a value. ``digest`` sees every change, but needs them all.

    All are sums, so stretches can be added. The order of the fields is part of the store's format.
    """

    start: int
    end: int
    count: int
    good: int
    total: float
    """Of the good values."""
    digest: int | None
    """``None`` for what is left of a stretch once part of it has been delivered again. It equals nothing."""

    def plus(self, other: Stretch, sign: int = 1) -> Stretch:
        digest = None
        if self.digest is not None and other.digest is not None:
            digest = (self.digest + sign * other.digest) % DIGESTS
        return Stretch(
            min(self.start, other.start),
            max(self.end, other.end),
            self.count + sign * other.count,
            self.good + sign * other.good,
            self.total + sign * other.total,
            digest,
        )


def added_up(stretches: Iterable[Stretch], span: Span) -> Stretch:
    whole = Stretch(span.start, span.end, 0, 0, 0.0, 0)
    for stretch in stretches:
        whole = whole.plus(stretch)
    return whole


def overlapping(stretches: Iterable[Stretch], span: Span) -> list[Stretch]:
    return [stretch for stretch in stretches if stretch.start < span.end and stretch.end > span.start]


def widened(span: Span, stretches: Sequence[Stretch]) -> Span:
    """The least span around it that cuts through none of the stretches."""
    while True:
        cut = overlapping(stretches, span)
        wider = Span(min([span.start, *(each.start for each in cut)]), max([span.end, *(each.end for each in cut)]))
        if wider == span:
            return span
        span = wider


def replaced(stretches: list[Stretch], span: Span, new: list[Stretch]) -> list[Stretch]:
    """With ``new`` in place of what they hold for the span."""
    if not stretches or stretches[-1].end <= span.start:
        return stretches + new
    before = [
        each if each.end <= span.start else Stretch(each.start, span.start, 0, 0, 0.0, None)
        for each in stretches
        if each.start < span.start
    ]
    after = [
        each if each.start >= span.end else Stretch(span.end, each.end, 0, 0, 0.0, None)
        for each in stretches
        if each.end > span.end
    ]
    return before + new + after


def coarsened(stretches: Iterable[Stretch], now: int) -> list[Stretch]:
    """Old stretches are joined, so that there are few. Young ones stay short, so that their revisions are."""

    def cell(stretch: Stretch) -> tuple[int, int]:
        for length, age in ((LONGEST, LONGEST_AFTER), (HOUR, HOUR)):
            start = stretch.start - stretch.start % length
            if start + length <= now - age:
                return start, length
        return stretch.start, 0

    joined = []
    for _, members in groupby(stretches, cell):
        first, *rest = members
        for stretch in rest:
            first = first.plus(stretch)
        joined.append(first)
    return joined


def differences(delivered: Sequence[Stretch], found: Sequence[Stretch]) -> list[Span]:
    """Where they differ. None of the ``found`` stretches may cross the edge of a delivered one."""
    spans, accounted = [], set()
    for stretch in delivered:
        span = Span(stretch.start, stretch.end)
        inside = overlapping(found, span)
        accounted.update(inside)
        now = added_up(inside, span)
        if (now.count, now.digest) != (stretch.count, stretch.digest):
            spans.append(span)
    return spans + [Span(stretch.start, stretch.end) for stretch in found if stretch not in accounted]
