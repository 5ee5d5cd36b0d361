"""A cache's state, as the page and the ``status`` command show it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple

from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.exceptions import Cause
from airflow_provider_patterncache.store.records import Build, Outcome

OVERDUE_AFTER = timedelta(minutes=15)

ADVICE = {
    Cause.UNREACHABLE: "Check that PI Web API is up, and that the workers can reach the connection's host.",
    Cause.LOGIN_REFUSED: "Correct the connection's login, or have the account unlocked. Then rebuild.",
    Cause.MISCONFIGURED: "Correct the definition or the connection that the message names.",
    Cause.UNRESOLVABLE: "Something that the pattern names has changed in AF. Correct the definition, or AF.",
    Cause.UNSETTLED: "AF was being edited throughout. Rebuild when the edits have finished.",
    Cause.VISIBILITY_LOST: "Check what the login may read in AF. Lost permission looks just like deletion.",
    Cause.OVER_CAPACITY: "Narrow the pattern, or give it a higher max_matches and its tasks more memory.",
    Cause.STORE: "Check the store's disk space and connection, then rebuild.",
    Cause.ABANDONED: "Its task was killed, timed out or never ran. Look at the run, then rebuild.",
    Cause.UNEXPECTED: "Read the task's log, and report it if it is the provider's fault.",
}


class State(StrEnum):
    RUNNING = "Running"
    SCHEDULED = "Scheduled"
    PAUSED = "Paused"
    COMPLETED = "Completed"
    ERROR = "Error"
    ON_DEMAND = "On demand"


class Declared(NamedTuple):
    """A cache as the definitions and Airflow know it. A broken definition has ``mistakes`` and no pattern."""

    name: str
    pattern: Pattern | None
    dag_id: str | None = None
    paused: bool = False
    next_run: datetime | None = None
    mistakes: str | None = None


class Failure(NamedTuple):
    cause: Cause
    message: str

    @property
    def advice(self) -> str:
        return ADVICE[self.cause]


def failure_of(build: Build, now: datetime) -> Failure | None:
    if build.condition(now) == "abandoned":
        return Failure(Cause.ABANDONED, "it stopped making progress")
    return Failure(build.cause, build.error or "") if build.cause else None


@dataclass(frozen=True)
class Status:
    declared: Declared
    current: Build | None
    latest: Build | None
    chunks_written: int
    outdated: str | None
    expired: str | None
    successes: int
    failures: int
    reader_dags: set[str]
    now: datetime

    @property
    def name(self) -> str:
        return self.declared.name

    @property
    def cadence(self) -> str | None:
        return self.declared.pattern.settings.cadence if self.declared.pattern else None

    @property
    def mode(self) -> str | None:
        return self.declared.pattern.settings.mode if self.declared.pattern else None

    @property
    def failure(self) -> Failure | None:
        if self.declared.mistakes:
            return Failure(Cause.MISCONFIGURED, self.declared.mistakes)
        return failure_of(self.latest, self.now) if self.latest else None

    @property
    def state(self) -> State:
        if self.failure:
            return State.ERROR
        if self.latest and self.latest.outcome is Outcome.RUNNING:
            return State.RUNNING
        if self.mode == "on_demand":
            return State.ON_DEMAND
        if self.declared.paused:
            return State.PAUSED
        return State.COMPLETED if self.mode == "backfill" and self.current else State.SCHEDULED

    @property
    def progress(self) -> str | None:
        """How far a running build is."""
        if self.state is not State.RUNNING or self.latest is None:
            return None
        build = self.latest
        done = f"{self.chunks_written:,} of {build.chunks:,} chunks" if build.endpoint else "searching AF"
        return f"stuck at {done}" if build.condition(self.now) == "stuck" else done

    @property
    def next_build(self) -> datetime | None:
        pattern = self.declared.pattern
        if pattern is None or self.declared.paused:
            return None
        previous = self.latest.started_at if self.latest else None
        return self.declared.next_run or pattern.settings.build_after(previous, self.now)

    @property
    def overdue(self) -> bool:
        """A build is well past due, or there has never been one though its start has come."""
        due = self.next_build
        if due is None or self.state is State.RUNNING:
            return False
        return due <= self.now - (OVERDUE_AFTER if self.latest else timedelta(0))

    @property
    def note(self) -> str | None:
        """Why readers are not getting the stored matches, and whether that will mend itself."""
        fault = (self.outdated and f"Outdated: {self.outdated}") or (self.expired and f"Expired: {self.expired}")
        if fault and self.next_build is None and self.state not in (State.RUNNING, State.ON_DEMAND):
            return f"{fault}. No build is coming, so rebuild it."
        return fault and f"{fault}."

    def row(self) -> dict[str, Any]:
        current, failure = self.current, self.failure
        return {
            "pattern": self.name,
            "state": self.state,
            "progress": self.progress,
            "outdated": bool(self.outdated),
            "overdue": self.overdue,
            "cadence": self.cadence,
            "dag_id": self.declared.dag_id,
            "matches": current and current.matches,
            **{name: current and getattr(current.report, name) for name in ("added", "removed", "changed")},
            "build_id": current and current.id,
            "last_built": current and current.built_at,
            "next_build": self.next_build,
            "cause": failure and failure.cause,
            "error": failure and failure.message,
            "advice": failure and failure.advice,
            "note": self.note,
            "successes": self.successes,
            "failures": self.failures,
        }
