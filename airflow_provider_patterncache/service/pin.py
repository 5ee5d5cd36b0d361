"""Fixing what one run of a consumer works on: its matches, its event frames and its ``until``."""

from __future__ import annotations

import logging
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

import msgspec

from airflow_provider_patterncache.core import clock
from airflow_provider_patterncache.core.build import Build, Outcome
from airflow_provider_patterncache.core.frames import Frame, TimeFramePattern
from airflow_provider_patterncache.core.job import Job
from airflow_provider_patterncache.core.match import Match
from airflow_provider_patterncache.core.pattern import Definition, Pattern
from airflow_provider_patterncache.core.window import Window
from airflow_provider_patterncache.core.wording import timestamp
from airflow_provider_patterncache.exceptions import TooManyMatchesError
from airflow_provider_patterncache.piwebapi.frames import search_frames
from airflow_provider_patterncache.service.build import search, store_chunks
from airflow_provider_patterncache.service.read import read_build
from airflow_provider_patterncache.service.resources import Resources, open_database
from airflow_provider_patterncache.service.serving import take_build
from airflow_provider_patterncache.service.slices import Slice, chunk_positions, cut
from airflow_provider_patterncache.service.usage import record_live_use
from airflow_provider_patterncache.store.leases import PINNED
from airflow_provider_patterncache.store.parts import Kind
from airflow_provider_patterncache.store.purge import purge

log = logging.getLogger(__name__)


class Share(Slice):
    """One mapped task's part of a consumer's run: a range of matches or, with no asset pattern, of frames."""

    until: str
    frames_id: str | None
    """The build that holds the run's event frames."""
    frames_from: str | None
    frames_searched_to: str | None


def pin(resources: Resources, job: Job, run_time: datetime, most_tasks: int) -> list[Share]:
    """Take the cached build, or resolve live once, and search for the event frames."""
    until = min(run_time, clock.now()) - job.lag
    marks = resources.store.watermarks(job.subject.name, job.consumer)
    frames_from, searched_to = marks.enrol(resources.origin.dag_id, job.first_start(until) if job.frames else None)
    frames = None
    if job.frames and frames_from:
        since = max(frames_from, searched_to - job.look_back) if searched_to else frames_from
        frames = _stage_frames(resources, job.frames, Window(since, until))
    matches = job.pattern and _pin_matches(resources, job.pattern, job)
    if job.pattern and frames and matches and not job.referencing:
        _refuse_runaway(frames.matches, matches.matches, job.pattern.max_matches)
    sliced = matches or frames
    assert sliced is not None  # a job has one or both
    limit = resources.endpoint((job.pattern or job.subject).conn_id).max_requests
    what = "matches" if matches else "frames"
    log.info("consumer [%s] reads up to %s", job.consumer, timestamp(until))
    return [
        Share(
            **part,
            until=until.isoformat(),
            frames_id=frames.id if frames else None,
            frames_from=frames_from.isoformat() if frames_from else None,
            frames_searched_to=searched_to.isoformat() if searched_to else None,
        )
        for part in cut(sliced.id, sliced.matches, job.chunk_size, min(job.max_tasks, most_tasks), limit, what)
    ]


def close_frames(resources: Resources, job: Job, share: Share) -> None:
    """Once every share has succeeded, the next run need not search for frames as far back."""
    since = datetime.fromisoformat(share["frames_searched_to"]) if share["frames_searched_to"] else None
    marks = resources.store.watermarks(job.subject.name, job.consumer)
    marks.searched_frames(since, datetime.fromisoformat(share["until"]))


def first_windows(resources: Resources, job: Job, share: Share) -> Iterator[Window]:
    """The share's windows, as they would be if nothing had a watermark."""
    until = datetime.fromisoformat(share["until"])
    if not (share["frames_id"] and share["frames_from"]):
        start = job.first_start(until)
        return (Window(start, until, match) for match in _matches(resources, share))
    store, earliest = resources.store, datetime.fromisoformat(share["frames_from"])
    (packed,) = store.parts.read(store.builds.get(share["frames_id"]), Kind.FRAMES, [0])
    windows = [
        Window(max(frame.start, earliest), min(frame.end or until, until), None, frame)
        for frame in msgspec.msgpack.decode(packed, type=list[Frame])
    ]
    if job.pattern is None:
        return iter(windows[share["start"] : share["stop"]])
    return _paired(windows, _matches(resources, share), job.referencing)


def _paired(windows: list[Window], matches: Iterator[Match], role: str | None) -> Iterator[Window]:
    by_element: dict[str, list[Window]] = defaultdict(list)
    for window in windows:
        for element_id in set(window.frame.elements if window.frame else ()):
            by_element[element_id].append(window)
    for match in matches:
        element = match[role] if role else None
        fitting = by_element.get(element.id.lower(), []) if element else [] if role else windows
        yield from (window._replace(match=match) for window in fitting)


def _matches(resources: Resources, share: Share) -> Iterator[Match]:
    size = resources.store.builds.get(share["build_id"]).built_from.settings.chunk_size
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
    record_live_use(resources, pattern, build.matches, time.monotonic() - started, database.client.transport.traffic)
    purge(resources.store.database, pattern.name)
    return build


def _stage_frames(resources: Resources, pattern: TimeFramePattern, window: Window) -> Build:
    with open_database(resources, pattern) as database:
        frames = search_frames(database, pattern.frames, window.span) if window.start < window.end else []
    log.info("pattern [%s]: [%d] event frames since %s", pattern.name, len(frames), timestamp(window.start))
    store, build = resources.store, _begin_staging(resources, pattern)
    store.parts.put(build, Kind.FRAMES, [(0, msgspec.msgpack.encode(frames))])
    purge(store.database, pattern.name)
    return store.builds.record(build, matches=len(frames))


def _begin_staging(resources: Resources, pattern: Definition) -> Build:
    """A build that only this run's tasks read. It lasts as long as its lease."""
    build = resources.store.builds.begin(pattern, resources.origin, Outcome.STAGED)
    resources.store.leases.take(build, PINNED)
    return build


def _refuse_runaway(frames: int, matches: int, limit: int) -> None:
    if frames * matches > limit:
        raise TooManyMatchesError(
            f"{frames:,} event frames with {matches:,} matches make {frames * matches:,} windows, and "
            f"max_matches is {limit:,}; pair them with 'referencing', or narrow either pattern"
        )
