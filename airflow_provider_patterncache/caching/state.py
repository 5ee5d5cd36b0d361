"""A cache's state, as the page and the ``status`` command show it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple

from airflow_provider_patterncache.definitions.pattern import DAG_PREFIX, Pattern
from airflow_provider_patterncache.exceptions import Cause
from airflow_provider_patterncache.store.records import Build, Outcome

OVERDUE_AFTER = timedelta(minutes=15)

ADVICE = {
    Cause.UNREACHABLE: "Check that PI Web API is up, and that the workers can reach it by connection '{conn_id}'.",
    Cause.LOGIN_REFUSED: "Correct the connection's login ({conn_id}), or have the account unlocked. Then rebuild.",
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


class Runs(NamedTuple):
    """The ids of some of a DAG's runs."""

    queued: frozenset[str] = frozenset()
    running: frozenset[str] = frozenset()
    retrying: frozenset[str] = frozenset()
    """With a task that waits for its next try."""
    failed: frozenset[str] = frozenset()
    """Lately."""


class Declared(NamedTuple):
    """A cache as the definitions and Airflow know it. A broken definition has ``mistakes`` and no pattern."""

    name: str
    pattern: Pattern | None
    dag_id: str | None = None
    paused: bool = False
    next_run: datetime | None = None
    mistakes: str | None = None
    runs: Runs = Runs()
    words: frozenset[str] | None = None
    """If it stands for a broken file, the words in that file."""

    def may_define(self, name: str) -> bool:
        """Whether this broken file may hold that pattern, alone or as one of several databases."""
        return self.words is None or not self.words.isdisjoint((name, name.rpartition("__")[0]))


class Failure(NamedTuple):
    cause: Cause
    message: str
    conn_id: str | None = None
    """If the fault may lie in a connection."""

    @property
    def advice(self) -> str:
        return ADVICE[self.cause].format(conn_id=self.conn_id)


def failure_of(build: Build, now: datetime) -> Failure | None:
    if build.condition(now) == "abandoned":
        return Failure(Cause.ABANDONED, "it stopped making progress")
    if build.cause is None:
        return None
    conn_id = build.built_from.conn_id if build.cause in (Cause.UNREACHABLE, Cause.LOGIN_REFUSED) else None
    return Failure(build.cause, build.error or "", conn_id)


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
        if self.latest and self.latest.outcome is Outcome.RUNNING and self.latest.origin.dag_id == self.declared.dag_id:
            if self.latest.origin.run_id in self.declared.runs.failed:
                return Failure(Cause.ABANDONED, "its run failed, or was marked failed, before it was published")
            if self.declared.paused:  # so it is right that it makes no progress
                return None
        return failure_of(self.latest, self.now) if self.latest else None

    @property
    def state(self) -> State:
        if self.failure:
            return State.ERROR
        if self.latest and self.latest.outcome is Outcome.RUNNING:
            is_stopped = self.declared.paused and self.latest.origin.dag_id == self.declared.dag_id
            return State.PAUSED if is_stopped else State.RUNNING
        if self.mode == "on_demand":
            return State.ON_DEMAND
        if self.declared.paused:
            return State.PAUSED
        return State.COMPLETED if self.mode == "backfill" and self.current else State.SCHEDULED

    @property
    def progress(self) -> str | None:
        """How far an unfinished build is."""
        build = self.latest
        if build is None or build.outcome is not Outcome.RUNNING or self.failure:
            return None
        done = f"{self.chunks_written:,} of {build.chunks:,} chunks" if build.endpoint else "searching AF"
        if self.state is State.PAUSED:
            return f"stopped at {done}"
        return f"stuck at {done}" if build.condition(self.now) == "stuck" else done

    @property
    def is_queued(self) -> bool:
        """Whether a run has been triggered and has not yet begun its build."""
        runs, begun = self.declared.runs, self.latest and self.latest.origin.run_id
        only_builds = self.declared.dag_id == DAG_PREFIX + self.name  # a user's own DAG may be busy with other things
        return bool(runs.queued or (only_builds and runs.running - runs.retrying - {begun}))

    @property
    def waiting(self) -> str | None:
        """What Airflow is about to do."""
        if self.declared.mistakes:  # the runs are those of its error DAG
            return None
        if self.declared.runs.retrying:
            return "waiting to retry"
        return "a run is queued" if self.is_queued else None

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
            "waiting": self.waiting,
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
