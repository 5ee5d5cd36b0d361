"""The last phase of a build: check it, compare it with the one before, and cut over."""

from __future__ import annotations

import hashlib
import logging
from collections import Counter

from airflow_provider_patterncache.caching.comparison import changes_between
from airflow_provider_patterncache.caching.guard import count_filled, empty_features, objections
from airflow_provider_patterncache.caching.phases import Recorder
from airflow_provider_patterncache.exceptions import BuildPurgedError, DamagedBuildError, RemovalGuardError, StoreError
from airflow_provider_patterncache.matching.index import IndexWriter
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.store.builds import overtaken
from airflow_provider_patterncache.store.parts import Kind
from airflow_provider_patterncache.store.records import Build, Outcome, Phase, Report
from airflow_provider_patterncache.store.store import Store

log = logging.getLogger(__name__)

_LISTED = 50
_LISTED_IN_ERROR = 10
_COMPARED = ("added", "removed", "changed", "removals", "replacements", "stranded", "emptied")


def publish(resources: Resources, build_id: str, *, accept_removals: bool = False) -> Build:
    """
    Make a whole build the one that readers get. Publishing twice is harmless.

    :raises RemovalGuardError: it would remove too much.
    :raises BuildOvertakenError: a build that started later has been published.
    """
    store = resources.store
    build = store.builds.get(build_id)
    if build.outcome is Outcome.PUBLISHED:
        return build
    with Recorder(resources, build).phase(Phase.CUTOVER):
        build = _check_and_index(store, build)
        while not _try_cutover(store, build, accept_removals):
            log.info("another build of '%s' was published meanwhile; comparing with that one", build.pattern)
    build = store.builds.get(build_id)
    _tell(resources, build)
    try:
        store.purge(build.pattern)
    except StoreError as error:
        log.warning("old builds are left for the next purge, because %s", error)
    return build


def _summarise(store: Store, old: Build, new: Build) -> Report:
    """The part of a report that compares two builds."""
    report, kinds, removed_keys, lacking = Report(), Counter[str](), [], {}
    has_gaps = any(count < new.matches for count in new.report.filled.values())
    for kind, match, _, replaced_by in changes_between(store, old, new):
        kinds[kind] += 1
        if kind == "changed" and has_gaps and (empty := empty_features(match)):
            lacking[match.key] = empty
        elif kind == "removed":
            removed_keys.append(match.key)
            if len(report.removals) < _LISTED:
                report.removals.append(str(match))
            if replaced_by and len(report.replacements) < _LISTED:
                report.replacements.append(f"{match}: {match.key} is likely replaced by {replaced_by}")
    report.added, report.changed, report.removed = kinds["added"], kinds["changed"], kinds["removed"]
    report.stranded = store.count_watermarks(new.pattern, removed_keys)
    if lacking:
        layout = old.layout
        before = (m for chunk in store.parts.chunks(old, range(old.chunks)) for m in chunk.matches(layout))
        report.emptied = Counter(
            feature for m in before if m.key in lacking for feature in lacking[m.key] - empty_features(m)
        )
    return report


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
            f"{role}__{alias}": lacking
            for role, aliases in layout.aliases.items()
            for alias in aliases
            if (lacking := filled[role] - filled[f"{role}__{alias}"])
        }

    return store.builds.record(build, add_counts)


def _try_cutover(store: Store, build: Build, accept_removals: bool) -> bool:
    current = store.builds.current(build.pattern)
    previous = current.build if current else None
    if previous and previous.number >= build.number:
        raise overtaken(build, previous)
    compared = _compare(store, previous, build)

    def add_comparison(report: Report) -> None:
        for name in _COMPARED:
            setattr(report, name, getattr(compared, name))

    report = store.builds.record(build, add_comparison).report
    if previous and not accept_removals and (found := objections(previous, build.built_from, build.matches, report)):
        raise RemovalGuardError(_held_back(build, found, report))
    return store.builds.cut_over(build, previous, changed=bool(report.added or report.removed or report.changed))


def _compare(store: Store, previous: Build | None, build: Build) -> Report:
    if previous is None:
        return Report(added=build.matches)
    if previous.report.digest == build.report.digest:
        return Report()
    try:
        return _summarise(store, previous, build)
    except (BuildPurgedError, DamagedBuildError) as error:
        log.warning("only the counts are compared with the build before, because %s", error)
        growth = build.matches - previous.matches
        return Report(added=max(growth, 0), removed=max(-growth, 0), changed=min(build.matches, previous.matches))


def _held_back(build: Build, found: list[str], report: Report) -> str:
    lines = [
        f"build {build.id} of '{build.pattern}' was not published: it would {' and '.join(found)}, and "
        f"max_removed is {build.built_from.settings.max_removed:g}%. Readers keep the build before.",
        "Check what the login may read in AF. If this is right, trigger the DAG with accept_removals, or pass "
        "--accept-removals.",
    ]
    if report.removals:
        lines += ["These would go:", *report.removals[:_LISTED_IN_ERROR]]
        if report.removed > _LISTED_IN_ERROR:
            lines.append(f"and {report.removed - _LISTED_IN_ERROR:,} more")
    return "\n  ".join(lines)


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
