"""One task's work on a slice: fresh windows first, then any backlog, and only then the past."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from more_itertools import chunked

from airflow_provider_patterncache.consuming.calls import Calls, Hold
from airflow_provider_patterncache.consuming.context import RunContext, RunSlice
from airflow_provider_patterncache.consuming.delivery import Delivery
from airflow_provider_patterncache.consuming.function import ConsumerFunction
from airflow_provider_patterncache.consuming.tally import Tally
from airflow_provider_patterncache.consuming.tracks import Track, matches_of, tracks_of
from airflow_provider_patterncache.definitions.job import Job
from airflow_provider_patterncache.exceptions import ConfigurationError, MatchesFailedError, RunCause
from airflow_provider_patterncache.planning.spans import nanoseconds
from airflow_provider_patterncache.resources import Resources, open_client

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOOKS = 0.5

_Work = Callable[[list[Track], Hold], None]


class Counts(NamedTuple):
    windows: int
    """Those that the function returned for, revisions included."""
    up_to_date: int
    """Watermarks that had no new window."""


def consume(resources: Resources, job: Job, run_slice: RunSlice, function: ConsumerFunction) -> Counts:
    """:raises MatchesFailedError: at the end, if any window failed."""
    run, calls = RunContext(resources, job, datetime.fromisoformat(run_slice["until"])), Calls(function)
    tally = Tally(run, run_slice, calls)
    with tally.reported(), _delivery(run, run_slice, calls, function.wants_values) as delivery:
        up_to_date = _Task(run, run_slice, calls, delivery, tally).work()
    counts = (calls.windows, calls.revisions, up_to_date, len(calls.failures))
    log.info("processed %d windows, of which %d were revisions; %d were up to date and %d failed", *counts)
    if calls.failures:
        raise MatchesFailedError(calls.failures)
    return Counts(calls.windows, up_to_date)


@contextmanager
def _delivery(run: RunContext, run_slice: RunSlice, calls: Calls, wants_values: bool) -> Iterator[Delivery]:
    if not wants_values:
        yield Delivery(run, calls)
        return
    job = run.job
    if job.pattern is None:
        raise ConfigurationError("values are read from a match's attributes, so this needs an asset pattern")
    # Here, as Arrow is slow to load and large.
    from airflow_provider_patterncache.consuming.old_frames import watch_old_frames
    from airflow_provider_patterncache.consuming.value_delivery import ValueDelivery
    from airflow_provider_patterncache.values.reader import Reader, web_ids_of
    from airflow_provider_patterncache.values.streams import StreamChoice

    build = run.resources.store.builds.get(run_slice["build_id"])
    choice = StreamChoice(build.layout, job.attributes, job.read, allow_missing=job.allow_missing)
    with open_client(run.resources, job.pattern, run_slice["max_requests"]) as client:
        reader = Reader(
            client,
            job.read,
            lambda: web_ids_of(map(choice.of, matches_of(run, run_slice))),
            leaves_out=job.leaves_out_dead_streams,
        )
        listed_at = nanoseconds(build.started_at)
        if job.frames and job.look_back is not None:
            watch_old_frames(run, matches_of(run, run_slice), reader, choice, listed_at)
        yield ValueDelivery(run, calls, reader, choice, listed_at)


class _Task:
    def __init__(self, run: RunContext, run_slice: RunSlice, calls: Calls, delivery: Delivery, tally: Tally) -> None:
        self._run, self._slice, self._calls, self._delivery = run, run_slice, calls, delivery
        self._tally = tally
        self._up_to_date = 0
        self._behind: set[str] = set()
        self._with_past_work: set[str] = set()

    def work(self) -> int:
        """Returns how many were up to date."""
        if self._slice["is_backfill"]:
            self._sweep(None, self._revise_what_is_marked, with_past=True)
            return 0
        self._sweep(None, self._deliver_fresh)
        self._sweep(self._behind, self._catch_up)
        self._sweep(self._with_past_work, self._delivery.revise, with_past=True)
        return self._up_to_date

    def _deliver_fresh(self, tracks: list[Track], hold: Hold) -> None:
        delivery = self._delivery
        planned = delivery.planned(tracks, delivery.fresh)
        self._up_to_date += len(tracks) - len(planned)
        delivery.deliver_fresh(tracks, planned, hold)
        for track in tracks:
            owed = delivery.fresh(track)
            if owed and track.key not in self._calls.stopped:
                self._behind.add(track.key)
            else:
                self._tally.add(track, owed)
        self._note_past_work(tracks)

    def _catch_up(self, tracks: list[Track], hold: Hold) -> None:
        self._delivery.catch_up(tracks, hold)
        for track in tracks:
            self._tally.add(track, self._delivery.fresh(track))
        self._note_past_work(tracks)

    def _note_past_work(self, tracks: list[Track]) -> None:
        self._with_past_work.update(track.key for track in tracks if self._delivery.has_past_work(track))

    def _revise_what_is_marked(self, tracks: list[Track], hold: Hold) -> None:
        self._delivery.revise([track for track in tracks if track.progress.revisions], hold)

    def _sweep(self, keys: Set[str] | None, work: _Work, *, with_past: bool = False) -> None:
        """Work on the tracks with these keys, or on all, waiting for those that another run has."""
        tracks: Iterable[Track] = tracks_of(self._run, self._slice)
        if keys is not None:
            wanted = keys - self._calls.stopped
            tracks = (track for track in tracks if track.key in wanted) if wanted else ()
        waiting = self._claim_and_work(tracks, work, with_past)
        give_up_at = time.monotonic() + self._run.job.wait.total_seconds()
        if waiting:
            log.info(
                "waiting for %d watermarks that another run of '%s' has claimed", len(waiting), self._run.job.consumer
            )
        while waiting and time.monotonic() < give_up_at:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            waiting = self._claim_and_work(waiting, work, with_past)
        for track in waiting:
            self._calls.fail(track, "another run of this consumer is still working on it", RunCause.BUSY)

    def _claim_and_work(self, tracks: Iterable[Track], work: _Work, with_past: bool) -> list[Track]:
        """Returns those that another run has claimed."""
        run, delivery, waiting = self._run, self._delivery, []
        for group in chunked(tracks, max(delivery.claimed_at_a_time, run.job.chunk_size)):
            lock, claimed = run.resources.store.lock(), []
            with lock.held():
                keys = [track.key for track in group]
                claim = run.state.claim(
                    keys, lock.holder, run.start_from_now, with_ledgers=delivery.keeps_ledgers, with_past=with_past
                )
                for track in group:
                    if progress := claim.progress.get(track.key):
                        track.progress = progress
                        claimed.append(track)
                    else:
                        waiting.append(track)
                hold = Hold(lock, claim)
                with hold.saving():
                    for chunk in delivery.chunks(claimed, hold):
                        work(chunk, hold)
        return waiting
