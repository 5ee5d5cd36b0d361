"""Fixing what one run of a consumer works on: its matches, its event frames and its ``until``."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

import msgspec

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.basics.slices import Slice, chunk_positions, cut
from airflow_provider_patterncache.basics.wording import timestamp
from airflow_provider_patterncache.caching.building import search, store_chunks
from airflow_provider_patterncache.caching.read import read_build
from airflow_provider_patterncache.caching.serving import take_build
from airflow_provider_patterncache.caching.usage import record_live_use
from airflow_provider_patterncache.consuming.frame_search import FrameSearch, refuse_runaway
from airflow_provider_patterncache.definitions.frames import TimeFramePattern
from airflow_provider_patterncache.definitions.job import Job
from airflow_provider_patterncache.definitions.pattern import Definition, Pattern
from airflow_provider_patterncache.matching.frame import Frame
from airflow_provider_patterncache.matching.match import Match
from airflow_provider_patterncache.piwebapi.database import AfDatabase
from airflow_provider_patterncache.piwebapi.frames import search_frames
from airflow_provider_patterncache.planning.window import Window
from airflow_provider_patterncache.resources import Resources, open_client, open_database
from airflow_provider_patterncache.store.leases import PINNED
from airflow_provider_patterncache.store.parts import Kind
from airflow_provider_patterncache.store.records import Build, Outcome

log = logging.getLogger(__name__)


class Share(Slice):
    """One mapped task's part of a consumer's run: a range of matches or, with no asset pattern, of frames."""

    until: str
    frames_id: str | None
    """The build that holds the run's event frames."""


def pin(resources: Resources, job: Job, run_time: datetime, most_tasks: int) -> list[Share]:
    """Take the cached build, or resolve live once, and search for the event frames."""
    until = min(run_time, clock.now()) - job.lag
    resources.store.watermarks(job.subject, job.consumer).enrol(resources.origin.dag_id)
    matches = _pin_matches(resources, job.pattern, job) if job.pattern else None
    frames = _pin_frames(resources, job, job.frames, matches, until) if job.frames else None
    sliced = matches or frames
    assert sliced is not None  # a job has one or both
    limit, what = resources.endpoint(job.main.conn_id).max_requests, "matches" if matches else "frames"
    log.info("consumer [%s] reads up to %s", job.consumer, timestamp(until))
    return [
        Share(**part, until=until.isoformat(), frames_id=frames.id if frames else None)
        for part in cut(sliced.id, sliced.matches, job.chunk_size, min(job.max_tasks, most_tasks), limit, what)
    ]


def first_windows(resources: Resources, job: Job, share: Share) -> Iterator[Window]:
    """The share's windows, as they would be if they had no watermark."""
    until, store = datetime.fromisoformat(share["until"]), resources.store
    if share["frames_id"] is None:
        start = job.first_start(until)
        return (Window(start, until, match) for match in _matches(resources, share))
    (packed,) = store.parts.read(store.builds.get(share["frames_id"]), Kind.FRAMES, [0])
    frames = msgspec.msgpack.decode(packed, type=list[Frame])
    search = FrameSearch(store, job, until)
    if job.pattern is None:
        return search.windows(frames[share["start"] : share["stop"]], [None])
    return search.windows(frames, _matches(resources, share))


def close_frames(resources: Resources, job: Job, share: Share) -> None:
    """Once every share has succeeded, the next run need not search as far back for these matches' frames."""
    if share["frames_id"]:
        matches = resources.store.builds.get(share["build_id"]) if job.pattern else None
        FrameSearch(resources.store, job, datetime.fromisoformat(share["until"])).close(matches, share["frames_id"])


def _matches(resources: Resources, share: Share) -> Iterator[Match]:
    size = resources.store.builds.get(share["build_id"]).chunk_size
    with read_build(resources, share["build_id"], chunk_positions(share["start"], share["stop"], size)) as matches:
        skip = share["start"] % size
        yield from islice(matches, skip, skip + share["stop"] - share["start"])


def _pin_matches(resources: Resources, pattern: Pattern, job: Job) -> Build:
    if taken := take_build(resources, pattern, job.mode, PINNED):
        return taken[0]
    started = time.monotonic()
    with open_database(resources, pattern) as database:
        build, resolution = search(resources, _begin_staging(resources, pattern), database)
        store_chunks(resources, build, database, resolution.drafts())
    record_live_use(resources, pattern, build.matches, time.monotonic() - started, database.requests_made)
    resources.store.purge(pattern.name)
    return build


def _pin_frames(
    resources: Resources, job: Job, pattern: TimeFramePattern, matches: Build | None, until: datetime
) -> Build:
    store, build = resources.store, _begin_staging(resources, pattern)
    starts = FrameSearch(store, job, until).open(matches, build.id)
    window = Window(min(starts, default=until), until)
    with open_client(resources, pattern) as client:
        frames = (
            search_frames(client, AfDatabase(client, pattern.database), pattern.frames, window.span)
            if window.start < until
            else []
        )
    log.info("pattern [%s]: [%d] event frames since %s", pattern.name, len(frames), timestamp(window.start))
    if job.pattern and not job.referencing:
        refuse_runaway(frames, starts, job.pattern.max_matches)
    store.parts.put(build, Kind.FRAMES, [(0, msgspec.msgpack.encode(frames))])
    store.purge(pattern.name)
    return store.builds.record(build, matches=len(frames))


def _begin_staging(resources: Resources, pattern: Definition) -> Build:
    """A build that only this run's tasks read. It lasts as long as its lease."""
    build = resources.store.builds.begin(pattern, resources.origin, Outcome.STAGED)
    resources.store.leases.take(build, PINNED)
    return build
