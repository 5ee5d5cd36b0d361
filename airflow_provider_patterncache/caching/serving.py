"""Deciding what a reader gets: the cached build, a new one, or a live resolve."""

from __future__ import annotations

import logging
import time
from contextlib import suppress
from datetime import timedelta
from typing import Literal, NamedTuple, get_args

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.basics.times import describe_duration
from airflow_provider_patterncache.basics.wording import suggest, timestamp
from airflow_provider_patterncache.caching.building import build_whole
from airflow_provider_patterncache.caching.freshness import is_idle, why_expired, why_outdated
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.exceptions import BuildPurgedError, ConfigurationError, NoBuildError
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.store.leases import PINNED, READING, Lease
from airflow_provider_patterncache.store.records import Build, Outcome

log = logging.getLogger(__name__)

Mode = Literal["auto", "read", "live"]
_SECONDS_BETWEEN_LOOKS = 0.2


class Standing(NamedTuple):
    """A cache's current build, and the reasons not to serve it."""

    build: Build | None
    outdated: str | None = None
    expired: str | None = None
    idle: bool = False

    @property
    def fault(self) -> str | None:
        if self.build is None:
            return "it has not been built"
        if self.expired:
            return f"build {self.build.id} has expired: {self.expired}"
        return self.outdated and f"build {self.build.id} is outdated: {self.outdated}"


def standing(resources: Resources, pattern: Pattern, max_age: timedelta | None = None) -> Standing:
    current = resources.store.builds.current(pattern.name)
    if current is None:
        return Standing(None)
    build, now = current.build, clock.now()
    expired = why_expired(build, pattern, current.last_read_at, now)
    if max_age and now - build.built_at > max_age:
        expired = f"it is older than max_age ({describe_duration(max_age)})"
    outdated = why_outdated(build, pattern, resources.endpoint(pattern.conn_id).identity)
    return Standing(build, outdated, expired, is_idle(build, pattern, current.last_read_at, now))


def take_build(
    resources: Resources, pattern: Pattern, mode: Mode, hold: timedelta = READING
) -> tuple[Build, Lease] | None:
    """
    The build to read, under a lease, or ``None`` to resolve live. Logs which.

    :raises NoBuildError: the mode is ``read``, and there is no build that may be served.
    """
    if mode not in get_args(Mode):
        raise ConfigurationError(f"unknown mode '{mode}'{suggest(str(mode), get_args(Mode))}")
    while build := _choose(resources, pattern, mode):
        try:
            return build, take_lease(resources, build, hold)
        except BuildPurgedError:
            continue  # a cutover and its purge came between
    log.info("no cached run; resolving against AF now (schedule the pattern to avoid this)")
    resources.measure("live_reads", pattern.name)
    return None


def take_lease(resources: Resources, build: Build, hold: timedelta = READING) -> Lease:
    lease = resources.store.leases.take(build, hold)
    if build.outcome is Outcome.PUBLISHED:
        if dag_id := resources.origin.dag_id:
            resources.store.readers.note(build.pattern, dag_id)
        built = timestamp(build.built_at)
        log.info("pattern [%s] cached run [%s]: [%d] matches (built %s)", build.pattern, build.id, build.matches, built)
        resources.measure("cached_reads", build.pattern)
        resources.measure("age_seconds", build.pattern, (clock.now() - build.built_at).total_seconds())
    return lease


def _choose(resources: Resources, pattern: Pattern, mode: Mode) -> Build | None:
    if mode == "live" or (mode == "auto" and pattern.cache is None):
        return None
    found = standing(resources, pattern)
    if not found.fault:
        return found.build
    if found.outdated:
        resources.store.overview.observe({pattern.name: {"outdated": True}})
    fault = f"pattern [{pattern.name}]: {found.fault}{_no_build_coming(resources, pattern, found.build)}"
    if mode == "read":
        raise NoBuildError(f"{fault}; build it, or read with mode 'auto'")
    if found.build and not found.expired and pattern.settings.on_outdated == "use_cached":
        log.warning("%s; serving it all the same, as on_outdated says", fault)
        return found.build
    if pattern.settings.mode == "on_demand":
        return build_on_demand(resources, pattern)
    if found.build:
        log.warning("%s", fault)
        if found.idle and found.build.stored:
            resources.store.purge(pattern.name, evict=found.build.id)
    return None


def _no_build_coming(resources: Resources, pattern: Pattern, build: Build | None) -> str:
    if build and pattern.cache and pattern.cache.mode == "backfill":
        return "; no build is coming, as a backfill cache is built once: trigger its DAG again"
    if build and build.origin.dag_id and resources.is_paused(build.origin.dag_id):
        return f"; no build is coming while DAG {build.origin.dag_id} is paused"
    return ""


def build_on_demand(resources: Resources, pattern: Pattern, max_age: timedelta | None = None) -> Build:
    """One reader builds while the others wait. If it is killed its lock lapses, and another takes over."""
    store, arrived = resources.store, clock.now()
    while True:
        with store.lock(f"build {pattern.name}").held() as mine:
            found = standing(resources, pattern, max_age)
            if found.build and not found.outdated and (not found.expired or found.build.built_at >= arrived):
                return found.build
            if mine:
                # Each waiter trying in turn would multiply the load, or a refused login.
                for latest in store.builds.history(pattern.name, limit=1):
                    same = latest.built_from.fingerprint == pattern.fingerprint
                    if same and latest.error and latest.built_at >= arrived:
                        raise NoBuildError(f"the build that this reader waited for failed: {latest.error}")
                log.info("pattern [%s]: %s; building it on demand", pattern.name, found.fault)
                return build_whole(resources, pattern)
        time.sleep(_SECONDS_BETWEEN_LOOKS)


def awaited_build(resources: Resources, pattern: Pattern, max_age: timedelta | None, min_matches: int) -> Build | str:
    """The current build if it is what a sensor waits for, or else why it is not."""
    found = standing(resources, pattern, max_age)
    if found.build is None or found.fault:
        return f"{found.fault}{_no_build_coming(resources, pattern, found.build)}"
    if found.build.matches < min_matches:
        return f"build {found.build.id} has {found.build.matches:,} matches, and min_matches is {min_matches:,}"
    return found.build


def pin_awaited(resources: Resources, pattern: Pattern, max_age: timedelta | None, min_matches: int) -> Build | str:
    """``awaited_build``, held for the tasks that follow. A sensor is a reader, so it builds on demand."""
    if pattern.settings.mode == "on_demand":
        build_on_demand(resources, pattern, max_age)
    while isinstance(found := awaited_build(resources, pattern, max_age, min_matches), Build):
        with suppress(BuildPurgedError):
            take_lease(resources, found, PINNED)
            break
    return found
