"""Building a cache: in one go, or as plan, slices and publish."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from contextlib import ExitStack

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.basics.slices import Slice, chunk_positions, cut
from airflow_provider_patterncache.caching import live
from airflow_provider_patterncache.caching.phases import Recorder
from airflow_provider_patterncache.caching.publish import publish
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.matching.chunk import Chunk
from airflow_provider_patterncache.matching.columns import merge_types
from airflow_provider_patterncache.matching.resolve import Resolution
from airflow_provider_patterncache.piwebapi.database import AfDatabase
from airflow_provider_patterncache.resources import Resources, open_database
from airflow_provider_patterncache.store.parts import Kind
from airflow_provider_patterncache.store.records import Build, Outcome, Phase, Report

log = logging.getLogger(__name__)

Progress = Callable[[int, int], object]
"""Told the matches stored so far, and how many there are."""


def build_whole(
    resources: Resources, pattern: Pattern, *, accept_removals: bool | str = False, progress: Progress | None = None
) -> Build:
    """Search, store and publish in this process."""
    build = _begin(resources, pattern)
    recorder = Recorder(resources, build)
    with ExitStack() as stack:
        with recorder.phase(Phase.SEARCH):
            database = stack.enter_context(open_database(resources, pattern, on_reply=recorder.note_reply))
            build, resolution = search(resources, build, database)
        with recorder.phase(Phase.WRITE):
            store_chunks(resources, build, database, resolution.drafts(), progress=progress)
    del resolution  # so that publishing reuses its memory
    return publish(resources, build.id, accept_removals=accept_removals)


def plan(resources: Resources, pattern: Pattern, most_tasks: int) -> list[Slice]:
    """Search AF once, and store the drafts that the slices will finish."""
    build = _begin(resources, pattern)
    recorder = Recorder(resources, build)
    with recorder.phase(Phase.SEARCH), open_database(resources, pattern, on_reply=recorder.note_reply) as database:
        build, resolution = search(resources, build, database)
        resources.store.parts.put_chunks(build, Kind.DRAFT, enumerate(resolution.drafts()))
    cache, limit = pattern.settings, database.endpoint.max_requests
    return cut(build.id, build.matches, cache.chunk_size, min(cache.max_tasks, most_tasks), limit)


def write_slice(resources: Resources, build_slice: Slice) -> None:
    """Finish and store one slice, by the definition that was planned, whatever the file says by now."""
    store = resources.store
    build = store.builds.get(build_slice["build_id"])
    if build.outcome is Outcome.PUBLISHED:
        log.info("build %s is already published, so there is nothing to do for %s", build.id, build_slice["label"])
        return
    pattern = build.built_from
    positions = chunk_positions(build_slice["start"], build_slice["stop"], pattern.settings.chunk_size)
    recorder = Recorder(resources, build)
    with (
        recorder.phase(Phase.WRITE),
        open_database(
            resources, pattern, build_slice["max_requests"], fresh=False, on_reply=recorder.note_reply
        ) as database,
    ):
        if database.endpoint.identity != build.endpoint:
            raise ConfigurationError(f"connection '{pattern.conn_id}' has changed since the plan; start a new run")
        store_chunks(resources, build, database, store.parts.chunks(build, positions, Kind.DRAFT), positions.start)
    log.info("stored %s of build %s", build_slice["label"], build.id)


def search(resources: Resources, build: Build, database: AfDatabase) -> tuple[Build, Resolution]:
    """Resolve the build's pattern, and record its size."""
    pattern = build.built_from
    resolution = live.search(pattern, database)

    def count_elements(report: Report) -> None:
        report.elements = resolution.elements_per_role()

    chunks = len(chunk_positions(0, resolution.size, pattern.settings.chunk_size))
    found = {"matches": resolution.size, "chunks": chunks, "endpoint": database.endpoint.identity}
    return resources.store.builds.record(build, count_elements, **found), resolution


def store_chunks(
    resources: Resources,
    build: Build,
    database: AfDatabase,
    drafts: Iterable[Chunk],
    first: int = 0,
    progress: Progress | None = None,
) -> None:
    """Finish and store the drafts, and add their attributes' types to the build's."""
    done, chunks = 0, live.TypedChunks(build.built_from, database, drafts)
    for position, chunk in enumerate(chunks, first):
        resources.store.parts.put_chunks(build, Kind.CHUNK, [(position, chunk)])
        done += len(chunk)
        if progress:
            progress(done, build.matches)
    types = chunks.columns().types

    def add_types(report: Report) -> None:
        merge_types(types, (report.types or {}).items())
        report.types = dict(sorted(types.items()))

    resources.store.builds.record(build, add_types)


def _begin(resources: Resources, pattern: Pattern) -> Build:
    if pattern.cache is None:
        log.warning("pattern '%s' has no 'cache' block, so only mode='read' will use this build", pattern.name)
    cache, now = pattern.settings, clock.now()
    seen = {"mode": cache.mode, "cadence": cache.cadence, "next_build_at": cache.build_after(now, now)}
    resources.store.overview.observe({pattern.name: seen | ({"paused": False} if resources.origin.dag_id else {})})
    return resources.store.builds.begin(pattern, resources.origin)
