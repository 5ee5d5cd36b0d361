"""Following a pattern's list of matches from one build to the next: who is new, and who takes over from whom."""

from __future__ import annotations

import logging

from airflow_provider_patterncache.caching.comparison import changes_between
from airflow_provider_patterncache.consuming.context import RunContext
from airflow_provider_patterncache.exceptions import BuildPurgedError, DamagedBuildError
from airflow_provider_patterncache.planning.spans import as_time, nanoseconds
from airflow_provider_patterncache.planning.successors import Members, lineages
from airflow_provider_patterncache.store.enrolment import Enrolment, ListChange
from airflow_provider_patterncache.store.records import Build
from airflow_provider_patterncache.store.store import Store

log = logging.getLogger(__name__)


def follow_list(run: RunContext, build: Build) -> None:
    """Make this build the consumer's list."""
    enrolment, listed_at = run.state.enrolment, nanoseconds(build.started_at)
    before = enrolment.get() or Enrolment()
    if before.build_id != build.id and listed_at >= (before.listed_at or 0):
        try:
            change = _change(run, before, build)
        except (BuildPurgedError, DamagedBuildError) as error:
            log.warning("new matches start where the consumer first did, because %s", error)
            change = None
        enrolment.move_to_list(before.build_id, build.id, listed_at, change)


def _change(run: RunContext, before: Enrolment, new: Build) -> ListChange | None:
    store = run.resources.store
    if before.build_id is None or before.listed_at is None:
        return None
    old = store.builds.get(before.build_id)
    if old.edition and old.edition == new.edition:
        return None
    arrived: dict[str, list[str]] = {}
    departed: dict[str, list[str]] = {}
    for change in changes_between(store, old, new):
        if change.kind != "changed":
            elements = [element.id for element in change.match.elements if element]
            (arrived if change.kind == "added" else departed)[change.match.key] = elements
    found = {}
    if arrived:
        gone = {key: ids for key, ids in {**run.state.enrolment.departed(), **departed}.items() if key not in arrived}
        found = lineages(gone, arrived, _staying(store, new, arrived, gone))
        successors = sum(lineage.is_plain for lineage in found.values())
        log.info("%d matches are new to this consumer, of which %d take over from others", len(arrived), successors)
    # An asset may have been there since just after the last list was made.
    first_start = min(nanoseconds(run.job.start_before(as_time(before.listed_at))), run.start_from_now)
    return ListChange(departed, arrived, found, first_start)


def _staying(store: Store, build: Build, arrived: Members, gone: Members) -> set[str]:
    """Of the elements that both the arrivals and the departed have, those that are in some other match too."""
    shared = {each for ids in arrived.values() for each in ids}.intersection(
        each for ids in gone.values() for each in ids
    )
    staying: set[str] = set()
    for chunk in store.parts.chunks(build, range(build.chunks)) if shared else ():
        if any(element.id in shared for column in chunk.columns.values() for element in column.elements):
            for match in chunk.matches(build.layout):
                if match.key not in arrived:
                    staying.update(element.id for element in match.elements if element and element.id in shared)
    return staying
