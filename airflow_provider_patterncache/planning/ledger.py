"""The histories of all the streams of one match. The order of the fields is part of the store's format."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec import Struct

from airflow_provider_patterncache.planning.history import Frontier, Identity, Neighbours, StreamHistory
from airflow_provider_patterncache.planning.spans import HOUR, Span, union
from airflow_provider_patterncache.planning.stretches import Stretch, coarsened, replaced, widened


class Wanted(NamedTuple):
    """A stream as the current build has it."""

    name: str
    role: str
    identity: Identity | None


class Observation(NamedTuple):
    """What one read found of one stream."""

    stretches: list[Stretch]
    ends: Neighbours | Frontier | None


class Ledger(Struct, array_like=True):
    key: str
    """Of the match that it was last kept for. A successor inherits it."""
    kept_from: int
    """Nothing is known of what was delivered before this time."""
    until: int
    """The watermark that goes with it."""
    listed_at: int
    """When AF was last known to have these elements in the match."""
    checked_at: int
    elements: dict[str, int] = {}
    """A checksum of each role's element, or 0 if it has none."""
    streams: dict[str, StreamHistory] = {}
    forerunners: list[str] = []
    """The keys that it has had before, the latest last."""
    handover: int = 0
    """From when its present key counts."""
    is_stuck: bool = False
    """One of its streams could not be read the last time."""

    def inherit(self, old: Ledger) -> list[Span]:
        """Take the place of one that no longer fits its watermark, and return what that still owed."""
        self.key, self.forerunners, self.handover, self.is_stuck = old.key, old.forerunners, old.handover, old.is_stuck
        owed = (span for history in old.streams.values() for span in (*history.gaps, *history.doubts))
        return union(Span(span.start, min(span.end, self.until)) for span in owed)

    def follow(
        self, key: str, elements: dict[str, int], wanted: Iterable[Wanted], *, start: int, listed_at: int, now: int
    ) -> list[Span]:
        """Take on the match's streams as they are now, and return the spans that are owed for new ones."""
        is_first = not self.elements
        has_new_role = not is_first and not elements.keys() <= self.elements.keys()
        handover = max(min(self.listed_at, self.until), start)
        if key != self.key:
            self.forerunners = [each for each in self.forerunners if each not in (key, self.key)] + [self.key]
            self.key, self.handover = key, start if has_new_role else handover
        streams, owed = {}, []
        for name, role, identity in wanted:
            known = self.streams.get(name)
            if is_first:
                streams[name] = StreamHistory(identity, start, now)
            elif known and elements.get(role) == self.elements.get(role) and _carries_on(known, identity):
                streams[name] = known
            else:
                since = start if self.elements.get(role) in (None, elements.get(role)) else handover
                streams[name] = StreamHistory(identity, since, now, settled=0)  # so that it is watched at once
                if identity:
                    owed.append(Span(since, self.until))
        self.streams, self.elements, self.listed_at = streams, elements, max(self.listed_at, listed_at)
        return owed

    def advance(self, span: Span, found: Mapping[str, Observation]) -> None:
        """The span after the watermark was delivered. It is empty if the streams were only looked at."""
        for name, observation in found.items():
            self.streams[name].note(observation.ends, span, self.kept_from)
        self.until, self.is_stuck = max(self.until, span.end), False
        self.record(span, found)

    def record(self, span: Span, found: Mapping[str, Observation]) -> None:
        """These values were delivered for the span."""
        if kept := span.within(self.kept_from, self.until):
            for name, observation in found.items():
                new = [_within(each, kept) for each in observation.stretches if each.start < kept.end]
                history = self.streams[name]
                history.stretches = replaced(history.stretches, kept, [each for each in new if each.start < each.end])

    def lacks(self, span: Span, names: Iterable[str]) -> None:
        """The span was delivered without these streams."""
        for history in (self.streams[name] for name in names):
            if history.dead_since is None:
                history.dead_since = span.start
            if history.identity:  # one that AF does not have gets its whole history when it comes
                history.put_off([span])

    def take_gaps(self, names: Iterable[str]) -> list[Span]:
        """These streams can be read, so what they missed is owed."""
        owed: list[Span] = []
        for history in (self.streams[name] for name in names):
            owed, history.gaps, history.dead_since = owed + history.gaps, [], None
        return owed

    @property
    def dead_since(self) -> int:
        """Before this time, a row may have values of a stream that cannot be read now."""
        return max((history.dead_since or 0 for history in self.streams.values()), default=0)

    def around(self, span: Span) -> Span:
        """A span that can be delivered again without cutting through a fingerprint."""
        return widened(span, [stretch for history in self.streams.values() for stretch in history.stretches])

    def age(self, now: int, keep_from: int, *, join: bool) -> None:
        """The checks that were due by ``now`` are done: forget what no later one needs."""
        self.checked_at = max(self.checked_at, now)
        if self.has_doubts:
            return
        self.kept_from = max(self.kept_from, min(self.around(Span(keep_from, keep_from)).start, self.until))
        for history in self.streams.values():
            kept = [stretch for stretch in history.stretches if stretch.end > self.kept_from]
            history.stretches = coarsened(kept, now) if join else kept

    @property
    def has_doubts(self) -> bool:
        return any(history.doubts for history in self.streams.values())

    @property
    def is_settled(self) -> bool:
        """Whether no value that is on its way could change what was delivered."""
        streams = (history for history in self.streams.values() if history.identity)
        return all(each.dead_since is None and (each.settled is None or each.settled >= self.until) for each in streams)

    @property
    def next_check(self) -> int:
        """Checks fall due as whole hours pass."""
        return self.checked_at - self.checked_at % HOUR + HOUR

    @property
    def due_at(self) -> int | None:
        """For an event frame: when it next needs a look, though it has no new window. ``None`` once it is too old."""
        if self.has_doubts or any(history.gaps for history in self.streams.values()):
            return 0
        if self.kept_from >= self.until:
            return None
        return self.next_check if self.is_settled else 0


def _carries_on(known: StreamHistory, identity: Identity | None) -> bool:
    if identity is None or known.identity is None:
        return identity == known.identity
    if identity != known.identity:
        if identity.differs_from(known.identity):
            return False
        known.identity = identity.filled_from(known.identity)
    return True


def _within(stretch: Stretch, span: Span) -> Stretch:
    if span.start <= stretch.start and stretch.end <= span.end:
        return stretch
    return Stretch(max(stretch.start, span.start), min(stretch.end, span.end), 0, 0, 0.0, None)
