"""
What a consumer was given of one stream, in enough detail to notice when PI holds something else.

The order of the structs' fields is part of the store's format.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from airflow_provider_patterncache.planning.silence import longest_wait
from airflow_provider_patterncache.planning.spans import MICROSECOND, Span, union
from airflow_provider_patterncache.planning.stretches import Stretch, added_up, overlapping


class Identity(Struct, frozen=True, array_like=True, gc=False):
    """Checksums of what a stream reads. One that the build could not tell is ``None``."""

    attribute: int
    configuration: int | None
    point: int | None

    def differs_from(self, other: Identity) -> bool:
        pairs = (
            (self.attribute, other.attribute),
            (self.configuration, other.configuration),
            (self.point, other.point),
        )
        return any(None not in pair and pair[0] != pair[1] for pair in pairs)

    def filled_from(self, earlier: Identity) -> Identity:
        configuration = earlier.configuration if self.configuration is None else self.configuration
        return Identity(self.attribute, configuration, earlier.point if self.point is None else self.point)


class Neighbours(NamedTuple):
    """What a read of recorded values saw at the ends of its span. A value is a stretch of one."""

    before: Stretch | None
    """The last value before the span."""
    newest: Stretch | None
    """The last value before the span's end."""
    followed: bool
    """Whether there is a value at the end or later. If so, all before it are archived, and none is on its way."""


class Frontier(NamedTuple):
    """Where a stream stood just before PI computed something from it."""

    newest: Stretch | None
    settled: int
    """The time of the value before that. Results after it rest on the snapshot, or on no value at all."""


class StreamHistory(Struct, array_like=True):
    identity: Identity | None
    """``None`` while there is no such stream."""
    since: int
    """The consumer is owed its values from this time on."""
    opened_at: int
    """Tells this history from an earlier one under the same name."""
    newest: Stretch | None = None
    settled: int | None = None
    """Values that arrive in order change nothing before this time. ``None`` until the stream has been seen."""
    doubts: list[Span] = []
    """To be read again and compared."""
    stretches: list[Stretch] = []
    longest_wait: int | None = None
    """That it has lately been seen to go between two values. ``None`` until it has been."""
    gaps: list[Span] = []
    """Where a load went on without it, as it could not be read."""
    dead_since: int | None = None
    """The start of the first such window. ``None`` while it can be read."""

    def note(self, seen: Neighbours | Frontier | None, span: Span, kept_from: int) -> None:
        """Take in what a read of the next span saw of the values that were delivered before it."""
        if seen:
            self._note_wait(seen, span)
        if seen is None:
            self.newest = self.settled = None
        elif isinstance(seen, Frontier):
            if self.settled is not None and seen.newest != self.newest:
                self.doubt(Span(self._last_safe(seen, kept_from), span.start))
            self.newest, self.settled = seen.newest, seen.settled
        else:
            if self.settled is not None and seen.before != self.newest:
                self._explain(seen, was_snapshot=self.settled < span.start, kept_from=kept_from)
            self.newest = seen.newest
            self.settled = span.end if seen.followed else 0

    def _note_wait(self, seen: Neighbours | Frontier, span: Span) -> None:
        if not (self.newest and seen.newest and seen.newest.start > self.newest.start):
            return
        if isinstance(seen, Frontier):
            wait = seen.newest.start - (seen.settled or self.newest.start)
        else:  # at least this long, and values that came late do not make it longer
            wait = span.start - (seen.before or self.newest).start
        self.longest_wait = longest_wait(self.longest_wait, wait, seen.newest.start - self.newest.start)

    def changed_since(self, seen: Frontier) -> int | None:
        """Take in the stream's newest value. If that is another, return the time after which anything may differ."""
        known, self.newest = self.newest, seen.newest
        if seen.newest == known:
            return None
        if known is None or seen.newest is None:
            return self.since
        return max(known.start if seen.newest.start > known.start else seen.settled, self.since)

    def _last_safe(self, seen: Frontier, kept_from: int) -> int:
        """Results up to this time cannot have been changed by the stream's moving on."""
        if self.newest is None or seen.newest is None:
            return self.since
        if seen.newest.start <= self.newest.start:  # its last value was edited or deleted
            return min(seen.settled, self.newest.start)
        if seen.settled == self.newest.start:
            return self.newest.start
        return min(self.newest.start, max(self.settled or 0, kept_from))  # compression may have dropped it

    def _explain(self, seen: Neighbours, *, was_snapshot: bool, kept_from: int) -> None:
        """The last value before the span is not the one that was last then."""
        known, before = self.newest, seen.before
        if known is None:
            self.doubt(Span(self.since, before.end if before else self.since))
        elif before and before.start > known.start:  # values came late, and may have displaced a snapshot
            self.doubt(Span(known.start if was_snapshot and known.start >= kept_from else known.end, before.end))
        else:
            is_gone = before is None or before.start < known.start
            has_newer = seen.followed or (seen.newest is not None and seen.newest.start > known.start)
            if is_gone and was_snapshot and has_newer:
                self._forget(known)
            else:
                self.doubt(Span(known.start, known.start + MICROSECOND))

    def _forget(self, snapshot: Stretch) -> None:
        """Compression dropped it. It was a true reading, so the consumer may keep it."""
        if self.stretches and self.stretches[-1].start <= snapshot.start < self.stretches[-1].end:
            rest = self.stretches.pop().plus(snapshot, -1)
            if rest.count or rest.digest is None:
                self.stretches.append(rest)

    def put_off(self, spans: Iterable[Span]) -> None:
        """It cannot be read, so these spans and its doubts come again once it can."""
        self.gaps, self.doubts = union([*self.gaps, *self.doubts, *spans]), []

    def doubt(self, span: Span) -> None:
        if owed := span.within(self.since, span.end):
            self.doubts = union([*self.doubts, owed])

    def agrees(self, span: Span, count: int, total: float | None, precision: float, *, is_last: bool) -> bool:
        """
        Whether PI's event-weighted count and total are those of what was delivered.

        Servers may or may not count the snapshot, so either will do. Some count bad values, but a bad value that
        was corrected to 0 looks just the same, so the last check does not let that pass.
        """
        delivered = self.delivered(span)
        if delivered.digest is None:
            return False
        candidates = [delivered]
        if self.newest and self.settled == 0 and span.start <= self.newest.start < span.end:
            candidates.append(delivered.plus(self.newest, -1))
        return any(
            (count == each.good or (count == each.count and not is_last))
            and (total is None or abs(total - each.total) <= precision * max(abs(total), each.count))
            for each in candidates
        )

    def delivered(self, span: Span) -> Stretch:
        return added_up(overlapping(self.stretches, span), span)
