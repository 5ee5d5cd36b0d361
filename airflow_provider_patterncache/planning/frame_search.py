"""
How far back to search for event frames, and what to put on record of those that are found.

Each match has a search of its own, so one that is new or was absent misses no frame. A frame stays on record until
it is finished, so the search can move on while it is open or its function fails.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec.structs import replace

from airflow_provider_patterncache.matching.frame import Frame
from airflow_provider_patterncache.planning.planner import Planner
from airflow_provider_patterncache.planning.spans import HOUR, Span, as_time, nanoseconds, union


class Search(NamedTuple):
    first_start: int
    mark: int | None = None
    """The ``until`` of the last search."""
    oldest: int | None = None
    """Frames that ended before this may have been purged, so a longer look-back must not find them again."""


class Pair(NamedTuple):
    key: str
    match_key: str
    frame: Frame
    deleted: bool = False


class Sighting(NamedTuple):
    """A pair that is new or has changed."""

    pair: Pair
    first_start: int
    end: int | None
    stands: Literal["as before", "unread", "finished", "abandoned"] = "as before"
    """An abandoned pair gets no more windows, but goes on from its watermark if its frame comes back."""
    revisions: Sequence[Span] = ()


@dataclass(frozen=True)
class FrameRules:
    planner: Planner
    look_back: int
    follows: bool
    """A frame comes again whenever it changes, and once more when it is deleted."""
    is_costly: bool
    """Each frame that is found takes a request of its own, so the whole look-back is searched only once an hour."""

    def span(self, search: Search) -> Span:
        """The frames that overlap it are looked for."""
        until = self.planner.until
        if self.is_costly and search.mark is not None and search.mark // HOUR == until // HOUR:
            return Span(max(self._oldest(search), search.mark - HOUR), until)
        return Span(self._oldest(search), until)

    def _oldest(self, search: Search) -> int:
        since = search.first_start if search.mark is None else search.mark - self.look_back
        return max(since, search.first_start, search.oldest or 0)

    def moved(self, search: Search) -> Search:
        return Search(
            search.first_start, max(self.planner.until, search.mark or search.first_start), self._oldest(search)
        )

    def unseen(self, search: Search, known: Iterable[Pair], found: Iterable[Frame]) -> Iterator[Frame]:
        """The frames on record that the search should have found, or may have passed. AF is asked for each."""
        ids, span = {frame.id for frame in found}, self.span(search)
        for pair in known:
            expected = pair.frame.end is None or (self.follows and overlaps(pair.frame, span))
            if expected and not pair.deleted and pair.frame.id not in ids:
                yield pair.frame

    def sightings(
        self,
        match_key: str,
        search: Search,
        known: Sequence[Pair],
        found: Iterable[Frame],
        looked_up: Mapping[str, Frame | None],
        replays: Sequence[Span],
    ) -> Iterator[Sighting]:
        """:param looked_up: By id, the ``unseen`` frames as they are now."""
        before, span = {pair.frame.id: pair for pair in known}, self.span(search)
        for frame in found:
            old = before.pop(frame.id, None)
            is_due, again = overlaps(frame, span), [each for each in replays if overlaps(frame, each)]
            is_changed = old is None or old.deleted or old.frame != frame
            if not (again or (is_changed and (is_due or old))):
                continue
            sighting = self._sighting(Pair(frame.key(match_key), match_key, frame), search)
            if old and self._is_reopened(old, frame):
                yield from self._of_unseen(old, None, search)  # its row goes until it closes again
            elif self.follows:
                yield sighting._replace(stands="unread")
            elif old is None and not is_due and frame.end:
                yield sighting._replace(stands="finished", revisions=again)
            else:
                yield sighting._replace(revisions=again + self._gained(old, frame, search))
        for old in before.values():
            if old.frame.id in looked_up and not old.deleted:
                yield from self._of_unseen(old, looked_up[old.frame.id], search)

    def _is_reopened(self, old: Pair, now: Frame) -> bool:
        was_whole = self.follows and self.planner.whole_frames and old.frame.end is not None and not old.deleted
        return was_whole and (now.end is None or nanoseconds(now.end) > self.planner.until)

    def _gained(self, old: Pair | None, now: Frame, search: Search) -> list[Span]:
        """The time by which its start has moved back."""
        if old is None or not self.look_back:
            return []
        return union([Span(max(nanoseconds(now.start), search.first_start), nanoseconds(old.frame.start))])

    def _of_unseen(self, old: Pair, now: Frame | None, search: Search) -> Iterator[Sighting]:
        if now is None or (self.follows and overlaps(now, self.span(search))):  # or no longer of the pattern
            ended = replace(old.frame, end=max(as_time(self.planner.until), old.frame.start))
            sighting = self._sighting(old._replace(frame=ended, deleted=True), search)
            yield sighting._replace(stands="unread") if self.follows else sighting._replace(stands="abandoned")
        elif now != old.frame:
            sighting = self._sighting(old._replace(frame=now), search)
            yield sighting._replace(stands="unread") if self.follows else sighting

    def _sighting(self, pair: Pair, search: Search) -> Sighting:
        first_start = nanoseconds(pair.frame.start) if self.follows else search.first_start
        return Sighting(pair, first_start, self.planner.end_of(pair.frame))


def overlaps(frame: Frame, span: Span) -> bool:
    start = nanoseconds(frame.start)
    return start < span.end and (frame.end is None or start >= span.start or nanoseconds(frame.end) > span.start)
