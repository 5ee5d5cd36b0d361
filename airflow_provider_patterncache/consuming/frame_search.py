"""
How far back a consumer must search for event frames.

Each match has a watermark of its own for that, so a match that is new or was absent misses no frame.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from more_itertools import chunked, flatten

from airflow_provider_patterncache.definitions.job import Job
from airflow_provider_patterncache.exceptions import TooManyMatchesError
from airflow_provider_patterncache.matching.frame import Frame
from airflow_provider_patterncache.matching.match import Match
from airflow_provider_patterncache.planning.window import Window
from airflow_provider_patterncache.store.records import Build
from airflow_provider_patterncache.store.store import Store
from airflow_provider_patterncache.store.watermarks import CLAIMED_AT_A_TIME, Claim

_ALONE = "search"
"""The key that takes the place of a match's, for frames with no asset pattern."""


class FrameSearch:
    def __init__(self, store: Store, job: Job, until: datetime) -> None:
        self._store, self._job, self._until = store, job, until
        self._marks = store.watermarks(job.subject, job.consumer)

    def open(self, matches: Build | None, run: str) -> Counter[datetime]:
        """How many matches need frames from each time on. The claim lets a reset outlast this run's ``close``."""
        first = self._job.first_start(self._until)
        claims = (self._marks.claim(dict.fromkeys(keys, first), run) for keys in self._keys(matches))
        return Counter(self._since(claim) for group in claims for claim in group.values())

    def close(self, matches: Build | None, run: str) -> None:
        for keys in self._keys(matches):
            self._marks.advance_claimed(dict.fromkeys(keys, self._until), run)

    def windows(self, frames: list[Frame], matches: Iterable[Match | None]) -> Iterator[Window]:
        """Each match with each of its frames, from the later of their starts."""
        by_element: dict[str, list[Frame]] = defaultdict(list)
        for frame in frames:
            for element_id in set(frame.elements):
                by_element[element_id].append(frame)
        role, until = self._job.referencing, self._until

        def frames_of(match: Match | None) -> Sequence[Frame]:
            element = match[role] if match and role else None
            return by_element.get(element.id.lower(), ()) if element else () if role else frames

        for chunk in chunked(filter(frames_of, matches), self._job.chunk_size):
            group = {match.key if match else _ALONE: match for match in chunk}
            claims = self._marks.places(group)
            for key in filter(claims.__contains__, group):  # one that was reset meanwhile waits for the next run
                match, first, since = group[key], claims[key].first_start, self._since(claims[key])
                for frame in frames_of(match):
                    if _overlaps(frame, since):
                        yield Window(max(frame.start, first), min(frame.end or until, until), match, frame)

    def _since(self, claim: Claim) -> datetime:
        return max(claim.first_start, claim.start - self._job.look_back)

    def _keys(self, matches: Build | None) -> Iterable[list[str]]:
        if matches is None:
            return [[_ALONE]]
        chunks = self._store.parts.chunks(matches, range(matches.chunks))
        return chunked(flatten(chunk.keys for chunk in chunks), CLAIMED_AT_A_TIME)


def refuse_runaway(frames: list[Frame], starts: Counter[datetime], limit: int) -> None:
    windows = sum(count * sum(_overlaps(frame, since) for frame in frames) for since, count in starts.items())
    if windows > limit:
        raise TooManyMatchesError(
            f"{len(frames):,} event frames with {starts.total():,} matches make {windows:,} windows, and "
            f"max_matches is {limit:,}; pair them with 'referencing', or narrow either pattern"
        )


def _overlaps(frame: Frame, since: datetime) -> bool:
    return frame.end is None or frame.end > since
