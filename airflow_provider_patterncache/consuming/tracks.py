"""What a slice has to work on: its matches, event frames or pairs, each with its progress."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from more_itertools import chunked
from msgspec import Struct, field

from airflow_provider_patterncache.basics.slices import chunk_positions
from airflow_provider_patterncache.caching.read import read_build
from airflow_provider_patterncache.consuming.context import RunContext, RunSlice
from airflow_provider_patterncache.matching.frame import Frame
from airflow_provider_patterncache.matching.match import Match
from airflow_provider_patterncache.planning.progress import Progress
from airflow_provider_patterncache.planning.spans import Span, as_time
from airflow_provider_patterncache.planning.window import Handover, Window

_MATCHES_AT_A_TIME = 25_000


class Track(Struct, gc=False, eq=False):
    """All that has one watermark."""

    key: str
    match: Match | None
    frame: Frame | None = None
    deleted: bool = False
    progress: Progress = field(default_factory=lambda: Progress(0))  # set when the slice is claimed

    def window(self, span: Span, *, revised: bool = False) -> Window:
        progress, took_over = self.progress, None
        if progress.ledger and progress.ledger.forerunners:
            *earlier, key = progress.ledger.forerunners
            took_over = Handover(key, as_time(progress.ledger.handover), tuple(earlier))
        if self.frame and progress.mark is not None and span.start < min(span.end, progress.mark):
            revised = True  # a whole frame whose end has moved
        closing = span.start == span.end and progress.mark is not None
        return Window(
            as_time(span.start), as_time(span.end), self.match, self.frame, closing, revised, took_over, self.deleted
        )


def tracks_of(run: RunContext, run_slice: RunSlice) -> Iterator[Track]:
    """In the order of the matches. Of event frames, only those that have work to be done."""
    if run.job.frames is None:
        yield from (Track(match.key, match) for match in matches_of(run, run_slice))
    elif run.job.pattern is None:
        for pair in run.state.frames.due([""], run.until, range(run_slice["start"], run_slice["stop"])):
            yield Track(pair.key, None, pair.frame, pair.deleted)
    else:
        for matches in chunked(matches_of(run, run_slice), _MATCHES_AT_A_TIME):
            by_match = defaultdict(list)
            for pair in run.state.frames.due([match.key for match in matches], run.until):
                by_match[pair.match_key].append(pair)
            for match in matches:
                yield from (Track(pair.key, match, pair.frame, pair.deleted) for pair in by_match.get(match.key, ()))


def matches_of(run: RunContext, run_slice: RunSlice) -> Iterator[Match]:
    build_id, start, stop = run_slice["build_id"], run_slice["start"], run_slice["stop"]
    size = run.resources.store.builds.get(build_id).chunk_size
    with read_build(run.resources, build_id, chunk_positions(start, stop, size)) as matches:
        own = islice(matches, start % size, start % size + stop - start)
        listed = _keys_of_later_list(run, build_id)
        yield from own if listed is None else (match for match in own if match.key in listed)


def _keys_of_later_list(run: RunContext, build_id: str) -> set[str] | None:
    """If a later run has moved the consumer on. Its successors have the work of the matches that are not in it."""
    enrolment, store = run.state.enrolment.get(), run.resources.store
    if enrolment is None or enrolment.build_id in (None, build_id):
        return None
    later = store.builds.get(str(enrolment.build_id))
    return {key for chunk in store.parts.chunks(later, range(later.chunks)) for key in chunk.keys}
