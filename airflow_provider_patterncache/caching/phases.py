"""Keeping a build's record while a phase of it runs: progress, costs, and the cause of a failure."""

from __future__ import annotations

import logging
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from airflow_provider_patterncache.caching.logins import sparing_the_account
from airflow_provider_patterncache.exceptions import (
    BuildOvertakenError,
    Cause,
    PatternCacheError,
    RemovalGuardError,
    StoreError,
)
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.store.records import Build, Outcome, Phase, Report

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_SIGNS_OF_LIFE = 15


class Recorder:
    """One task's account of its work on a build."""

    def __init__(self, resources: Resources, build: Build) -> None:
        self._resources = resources
        self._builds, self._origin, self._build = resources.store.builds, resources.origin, build
        self._requests = self._bytes = 0
        self._last_sign = time.monotonic()

    def note_reply(self, size: int) -> None:
        """Count a reply from PI Web API, and take it as progress."""
        self._requests += 1
        self._bytes += size
        if time.monotonic() - self._last_sign > _SECONDS_BETWEEN_SIGNS_OF_LIFE:
            self._last_sign = time.monotonic()
            with suppress(StoreError):  # the next real write will say so
                self._builds.record(self._build)

    @contextmanager
    def phase(self, phase: Phase) -> Iterator[None]:
        builds, build, started = self._builds, self._build, time.monotonic()
        conn_id = build.built_from.conn_id
        self._requests = self._bytes = 0

        def add_costs(report: Report) -> None:
            report.seconds[phase] = report.seconds.get(phase, 0) + time.monotonic() - started
            report.requests += self._requests
            report.bytes += self._bytes
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            report.peak_memory = max(report.peak_memory, peak)

        try:
            builds.enter(build, phase, self._origin)
            with nullcontext() if phase is Phase.CUTOVER else sparing_the_account(self._resources, conn_id):
                yield
        except BuildOvertakenError:
            raise
        except BaseException as error:
            outcome = Outcome.HELD_BACK if isinstance(error, RemovalGuardError) else Outcome.FAILED
            try:
                builds.record(build, add_costs)
                builds.fail(build, self._origin, outcome, phase, *_diagnose(error))
            except PatternCacheError as unrecorded:
                log.warning("the failure of build %s was not recorded, because %s", build.id, unrecorded)
            raise
        builds.record(build, add_costs)


def _diagnose(error: BaseException) -> tuple[Cause, str]:
    if isinstance(error, PatternCacheError):
        return error.cause, str(error)
    if isinstance(error, MemoryError):
        return Cause.OVER_CAPACITY, "the task ran out of memory"
    if isinstance(error, Exception):
        # Only its kind: other people's messages may hold secrets, and only the log masks those.
        return Cause.UNEXPECTED, f"{type(error).__name__}; the task's log has the details"
    return Cause.ABANDONED, f"the task was stopped ({type(error).__name__})"
