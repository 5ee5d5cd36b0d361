"""Keeping a build's record while a phase of it runs: progress, costs, and the cause of a failure."""

from __future__ import annotations

import logging
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from airflow_provider_patterncache.exceptions import (
    BuildOvertakenError,
    Cause,
    PatternCacheError,
    RemovalGuardError,
    StoreError,
)
from airflow_provider_patterncache.piwebapi.database import Database
from airflow_provider_patterncache.piwebapi.transport import Traffic
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.store.records import Build, Outcome, Phase, Report

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_SIGNS_OF_LIFE = 15


class Step:
    def __init__(self, resources: Resources, build: Build, phase: Phase) -> None:
        self._builds, self._build, self._phase = resources.store.builds, build, phase
        self._traffic = Traffic()
        self._started = self._last_sign = time.monotonic()

    def watch(self, database: Database) -> Database:
        """Count the requests to it, and take its replies as progress."""
        transport = database.client.transport
        transport.traffic, transport.on_reply = self._traffic, self._show_progress
        return database

    def add_costs(self, report: Report) -> None:
        report.seconds[self._phase] = report.seconds.get(self._phase, 0) + time.monotonic() - self._started
        report.requests += self._traffic.requests
        report.bytes += self._traffic.bytes
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        report.peak_memory = max(report.peak_memory, peak)

    def _show_progress(self) -> None:
        if time.monotonic() - self._last_sign > _SECONDS_BETWEEN_SIGNS_OF_LIFE:
            self._last_sign = time.monotonic()
            with suppress(StoreError):  # the next real write will say so
                self._builds.record(self._build)


@contextmanager
def step(resources: Resources, build: Build, phase: Phase) -> Iterator[Step]:
    builds = resources.store.builds
    running = Step(resources, build, phase)
    try:
        builds.enter(build, phase, resources.origin)
        yield running
    except BuildOvertakenError:
        raise
    except BaseException as error:
        outcome = Outcome.HELD_BACK if isinstance(error, RemovalGuardError) else Outcome.FAILED
        try:
            builds.record(build, running.add_costs)
            builds.fail(build, resources.origin, outcome, phase, *_diagnose(error))
        except PatternCacheError as unrecorded:
            log.warning("the failure of build %s was not recorded, because %s", build.id, unrecorded)
        raise
    builds.record(build, running.add_costs)


def _diagnose(error: BaseException) -> tuple[Cause, str]:
    if isinstance(error, PatternCacheError):
        return error.cause, str(error)
    if isinstance(error, MemoryError):
        return Cause.OVER_CAPACITY, "the task ran out of memory"
    if isinstance(error, Exception):
        # Only its kind: other people's messages may hold secrets, and only the log masks those.
        return Cause.UNEXPECTED, f"{type(error).__name__}; the task's log has the details"
    return Cause.ABANDONED, f"the task was stopped ({type(error).__name__})"
