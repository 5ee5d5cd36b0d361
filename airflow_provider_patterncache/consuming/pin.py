"""Fixing what one run of a consumer works on: its matches, its event frames and its ``until``."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Sequence

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.basics.slices import cut
from airflow_provider_patterncache.basics.wording import timestamp
from airflow_provider_patterncache.caching.building import search, store_chunks
from airflow_provider_patterncache.caching.serving import take_build
from airflow_provider_patterncache.caching.usage import record_live_use
from airflow_provider_patterncache.consuming.context import Occasion, RunContext, RunSlice
from airflow_provider_patterncache.consuming.enrolment import enrol, take_name
from airflow_provider_patterncache.consuming.frame_search import FrameSearch
from airflow_provider_patterncache.consuming.recording import begin_run, failure_recorded
from airflow_provider_patterncache.consuming.succession import follow_list
from airflow_provider_patterncache.definitions.job import Job
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.matching.frame import Frame
from airflow_provider_patterncache.planning.spans import Span
from airflow_provider_patterncache.resources import Resources, open_database
from airflow_provider_patterncache.store.leases import PINNED
from airflow_provider_patterncache.store.records import Build, Outcome

log = logging.getLogger(__name__)

Prepare = Callable[[RunContext, Build | None, Sequence[Frame]], bool]
"""Gets a load's table ready for these matches and frames, and says whether that calls for any to come again."""


def pin(
    resources: Resources,
    job: Job,
    occasion: Occasion,
    most_tasks: int,
    owner: str | None,
    prepare: Prepare | None = None,
) -> list[RunSlice]:
    """
    Take the cached build, or resolve live once, and search for the event frames.

    :param owner: Which job this is. No other may then use the consumer's name.
    """
    until = (clock.now() if occasion.is_backfill else min(occasion.time, clock.now())) - job.lag
    run = RunContext(resources, job, until)
    take_name(run, owner)
    number = begin_run(resources, job, occasion)
    with failure_recorded(resources, job, number):
        enrol(run, is_backfill=occasion.is_backfill)
        build = _find_work(run, occasion, prepare)
        log.info("consumer [%s] reads up to %s", job.consumer, timestamp(until))
        build_id, what = (build.id, "matches") if build else ("", "frames")
        size = build.matches if build else run.state.frames.count()
        max_requests = resources.endpoint(job.main.conn_id).max_requests
        slices = cut(build_id, size, job.chunk_size, min(job.max_tasks, most_tasks), max_requests, what)
    run.state.runs.expect(number, [each["start"] for each in slices], size)
    return [RunSlice(**each, until=until.isoformat(), is_backfill=occasion.is_backfill, run=number) for each in slices]


def _find_work(run: RunContext, occasion: Occasion, prepare: Prepare | None) -> Build | None:
    job, replay, build = run.job, occasion.replay, None
    if job.pattern:
        build = _pin_matches(run.resources, job.pattern, job)
        follow_list(run, build)
    if occasion.again:
        _mark_again(run, build, occasion.again, occasion.is_backfill)
    if replay and replay.consumer in (None, f"{job.subject}/{job.consumer}"):
        _mark_again(run, build, replay.span, is_backfill=False)
    frames = FrameSearch(run, job.frames, build).run() if job.frames else []
    if prepare and prepare(run, build, frames) and job.frames:
        FrameSearch(run, job.frames, build).run()
    return build


def _mark_again(run: RunContext, build: Build | None, interval: Span, is_backfill: bool) -> None:
    span = interval.within(0, run.planner.grid.floor(run.until))
    if span and not is_backfill:
        run.state.enrolment.replay(span)
    elif span:
        chunks = run.resources.store.parts.chunks(build, range(build.chunks)) if build else None
        run.state.enrolment.backfill(span, [""] if chunks is None else (key for chunk in chunks for key in chunk.keys))


def _pin_matches(resources: Resources, pattern: Pattern, job: Job) -> Build:
    if taken := take_build(resources, pattern, job.mode, PINNED):
        return taken[0]
    store, started = resources.store, time.monotonic()
    build = store.builds.begin(pattern, resources.origin, Outcome.STAGED)
    store.leases.take(build, PINNED)  # only this run's tasks read it
    with open_database(resources, pattern) as database:
        build, resolution = search(resources, build, database)
        store_chunks(resources, build, database, resolution.drafts())
    record_live_use(resources, pattern, build.matches, time.monotonic() - started, database.requests_made)
    store.purge(pattern.name)
    return store.builds.get(build.id)
