"""The last phase of a build: check it, compare it with the one before, and cut over."""

from __future__ import annotations

import hashlib
import logging
from collections import Counter

from airflow_provider_patterncache.caching.differences import COMPARED, differences
from airflow_provider_patterncache.caching.features import count_filled
from airflow_provider_patterncache.caching.guard import guard
from airflow_provider_patterncache.caching.phases import Recorder
from airflow_provider_patterncache.exceptions import DamagedBuildError, StoreError
from airflow_provider_patterncache.matching.columns import stream_name
from airflow_provider_patterncache.matching.index import IndexWriter
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.store.builds import overtaken
from airflow_provider_patterncache.store.parts import Kind
from airflow_provider_patterncache.store.records import Build, Outcome, Phase, Report
from airflow_provider_patterncache.store.store import Store

log = logging.getLogger(__name__)


def publish(resources: Resources, build_id: str, *, accept_removals: bool | str = False) -> Build:
    """
    Make a whole build the one that readers get. Publishing twice is harmless.

    :param accept_removals: The id of a held-back build whose losses are accepted, or true for the one last shown.
    :raises RemovalGuardError: it would remove too much.
    :raises BuildOvertakenError: a build that started later has been published.
    """
    store = resources.store
    build = store.builds.get(build_id)
    if build.outcome is Outcome.PUBLISHED:
        return build
    with Recorder(resources, build).phase(Phase.CUTOVER):
        build = _check_and_index(store, build)
        while not _try_cutover(resources, build, accept_removals):
            log.info("another build of '%s' was published meanwhile; comparing with that one", build.pattern)
    build = store.builds.get(build_id)
    _tell(resources, build)
    try:
        store.purge(build.pattern)
    except StoreError as error:
        log.warning("old builds are left for the next purge, because %s", error)
    return build


def _check_and_index(store: Store, build: Build) -> Build:
    """Read every chunk back, which proves that the build is whole."""
    layout = build.layout
    index, filled, stored = IndexWriter(layout, build.matches), Counter[str](), 0
    for position, chunk in enumerate(store.parts.chunks(build, range(build.chunks))):
        index.add(position, chunk)
        filled.update(count_filled(chunk, layout))
        stored += len(chunk.keys)
    if stored != build.matches:
        raise DamagedBuildError(f"build {build.id} holds {stored:,} of its {build.matches:,} matches")
    store.parts.put(build, Kind.INDEX, enumerate(index.shards()))

    digests = sorted(store.parts.digests(build).items())

    def add_counts(report: Report) -> None:
        report.digest = hashlib.sha256(repr((layout.columns, digests)).encode()).hexdigest()
        report.filled = dict(filled)
        report.missing = {
            stream_name(role, alias): lacking
            for role, aliases in layout.aliases.items()
            for alias in aliases
            if (lacking := filled[role] - filled[stream_name(role, alias)])
        }

    return store.builds.record(build, add_counts)


def _try_cutover(resources: Resources, build: Build, accept_removals: bool | str) -> bool:
    store = resources.store
    current = store.builds.current(build.pattern)
    previous = current.build if current else None
    if previous and previous.number >= build.number:
        raise overtaken(build, previous)
    compared = differences(store, previous, build, keep_log=True)

    def add_comparison(report: Report) -> None:
        for name in COMPARED:
            setattr(report, name, getattr(compared, name))

    build = store.builds.record(build, add_comparison)
    if previous:
        guard(resources, previous, build, accept_removals)
    changed = bool(compared.added or compared.removed or compared.changed)
    return store.builds.cut_over(build, previous, changed=changed)


def _tell(resources: Resources, build: Build) -> None:
    report = build.report
    counts = (build.matches, report.added, report.removed, report.changed)
    log.info(
        "pattern [%s] published [%s]: [%d] matches (%d added, %d removed, %d changed)", build.pattern, build.id, *counts
    )
    for attribute, count in report.missing.items():
        log.warning("attribute %s is missing in %d matches", attribute, count)
    for replacement in report.replacements:
        log.warning("%s; 'patterncache watermarks --carry' moves a watermark across", replacement)
    if report.stranded:
        log.warning("%d watermarks belong to keys that this build no longer has", report.stranded)
    resources.measure("build_seconds", build.pattern, (build.built_at - build.started_at).total_seconds())
    resources.measure("matches", build.pattern, build.matches)
