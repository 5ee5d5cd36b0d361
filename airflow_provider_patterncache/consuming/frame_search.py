"""Searching for a run's event frames, and putting them on the consumer's record."""

from __future__ import annotations

import logging
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from more_itertools import chunked

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.basics.wording import timestamp
from airflow_provider_patterncache.consuming.context import RunContext
from airflow_provider_patterncache.definitions.consumer import typed_time
from airflow_provider_patterncache.definitions.frames import TimeFramePattern
from airflow_provider_patterncache.exceptions import TooManyMatchesError
from airflow_provider_patterncache.matching.frame import Frame
from airflow_provider_patterncache.piwebapi.database import AfDatabase
from airflow_provider_patterncache.piwebapi.frames import FrameFinder
from airflow_provider_patterncache.planning.frame_search import FrameRules, Pair, Search, Sighting, overlaps
from airflow_provider_patterncache.planning.spans import Span, as_time, span_between, union
from airflow_provider_patterncache.resources import Resources, open_client
from airflow_provider_patterncache.store.frames import Found
from airflow_provider_patterncache.store.records import Build

_RECENT = timedelta(days=7)

log = logging.getLogger(__name__)

_MATCHES_AT_A_TIME = 25_000

_Group = dict[str, str | None]
"""By match key, the GUID that its frames must reference, if any. The one key for frames alone is empty."""


class FrameSearch:
    def __init__(self, run: RunContext, pattern: TimeFramePattern, matches: Build | None) -> None:
        self._run, self._pattern, self._matches = run, pattern, matches
        self._record = run.state.frames
        self._rules = FrameRules(
            run.planner,
            run.look_back or 0,
            run.job.follows_frames,
            bool(pattern.frames.attributes or pattern.frames.where),
        )
        enrolment = run.state.enrolment.get()
        self._first_start = enrolment.first_start if enrolment and enrolment.first_start else run.start_from_now
        self._holder = secrets.token_hex(8)

    def run(self) -> list[Frame]:
        """:raises TooManyMatchesError: frames and matches make more windows than ``max_matches``."""
        self._record.purge()
        spans, replays = Counter[Span](), dict[str, list[Span]]()
        for group in self._groups():
            for search, count in Counter(self._record.searches(list(group), self._first_start).values()).items():
                spans[self._rules.span(search)] += count
            replays |= self._record.take_replays(list(group), self._holder)
        wanted = union([*spans, *(span for own in replays.values() for span in own)])
        with _finder(self._run.resources, self._pattern) as finder:
            frames = list({frame.id: frame for span in wanted for frame in finder.search(span)}.values())
            since = timestamp(as_time(wanted[0].start if wanted else self._run.until))
            log.info("pattern [%s]: [%d] event frames since %s", self._pattern.name, len(frames), since)
            self._refuse_runaway(frames, spans)
            by_element: dict[str | None, list[Frame]] = defaultdict(list, {None: frames})
            for frame in frames:
                for element_id in set(frame.elements):
                    by_element[element_id].append(frame)
            for group in self._groups():
                self._put_on_record(finder, {key: by_element.get(guid, []) for key, guid in group.items()}, replays)
        return frames

    def _put_on_record(
        self, finder: FrameFinder, found: dict[str, list[Frame]], replays: dict[str, list[Span]]
    ) -> None:
        rules, searches = self._rules, self._record.searches(list(found), self._first_start)
        known: dict[str, list[Pair]] = defaultdict(list)
        for pair in self._record.known(list(found)):
            known[pair.match_key].append(pair)
        unseen = {frame for key, pairs in known.items() for frame in rules.unseen(searches[key], pairs, found[key])}
        must_pass = self._run.job.takes_whole_frames or rules.follows
        looked_up = finder.look_up(list(unseen), must_pass=must_pass) if unseen else {}
        sightings: list[Sighting] = []
        for key, frames in found.items():
            if frames or key in known:
                sightings += rules.sightings(key, searches[key], known[key], frames, looked_up, replays.get(key, ()))
        moved: dict[Search, Search] = {search: rules.moved(search) for search in set(searches.values())}
        self._record.record(Found({key: moved[search] for key, search in searches.items()}, sightings, self._holder))

    def _groups(self) -> Iterator[_Group]:
        build, role = self._matches, self._run.job.referencing
        if build is None:
            yield {"": None}
            return
        chunks = self._run.resources.store.parts.chunks(build, range(build.chunks))
        layout = build.layout
        for matches in chunked((match for chunk in chunks for match in chunk.matches(layout)), _MATCHES_AT_A_TIME):
            if role is None:
                yield dict.fromkeys(match.key for match in matches)
            else:
                elements = ((match.key, match[role]) for match in matches)
                yield {key: element.id.lower() if element else "" for key, element in elements}

    def _refuse_runaway(self, frames: Sequence[Frame], spans: Counter[Span]) -> None:
        pattern = self._run.job.pattern
        if pattern is None or self._run.job.referencing:
            return
        windows = sum(count * sum(overlaps(frame, span) for frame in frames) for span, count in spans.items())
        if windows > pattern.max_matches:
            raise TooManyMatchesError(
                f"{len(frames):,} event frames with {spans.total():,} matches make {windows:,} windows, and "
                f"max_matches is {pattern.max_matches:,}; pair them with 'referencing', or narrow either pattern"
            )


def list_frames(resources: Resources, pattern: TimeFramePattern, span: Span) -> list[Frame]:
    """Those that overlap the span, with nothing put on record."""
    with _finder(resources, pattern) as finder:
        return [frame for frame in finder.search(span) if overlaps(frame, span)]


def recent_frames(resources: Resources, pattern: TimeFramePattern, start: object, end: object) -> list[Frame]:
    """Between two times as people type them. By default, those of the last 7 days."""
    now = clock.now()
    span = span_between(typed_time("start", start or _RECENT, now), typed_time("end", end or None, now))
    return list_frames(resources, pattern, span)


@contextmanager
def _finder(resources: Resources, pattern: TimeFramePattern) -> Iterator[FrameFinder]:
    with open_client(resources, pattern) as client:
        yield FrameFinder(client, AfDatabase(client, pattern.database), pattern.frames)
