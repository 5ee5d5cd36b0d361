"""A consumer's state, as the page, ``status`` and its ``--check`` show it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple

from airflow_provider_patterncache.caching.state import Runs
from airflow_provider_patterncache.consuming.standing import Lag
from airflow_provider_patterncache.exceptions import Cause, RunCause
from airflow_provider_patterncache.store.records import ABANDONED_AFTER, Origin
from airflow_provider_patterncache.store.roster import Consumer
from airflow_provider_patterncache.store.run_records import Run

_ABANDONED_OUTSIDE_AIRFLOW = timedelta(days=1)

_ADVICE: dict[str, str] = {
    RunCause.STREAM: "Mend the attribute or its PI point, or leave it out of 'attributes'. It is filled in once back.",
    RunCause.FUNCTION: "Correct the function; the task's log has the traceback. The same windows then come again.",
    RunCause.BUSY: "Let the other run finish. To keep runs from overlapping, set max_active_runs=1.",
    RunCause.TABLE: "Check the table's connection, rights and space. The next run goes on where this one stopped.",
    RunCause.NO_BUILD: "Build the cache, or read with mode 'auto'.",
    Cause.UNREACHABLE: "Check that PI Web API is up, and that the workers can reach it. Nothing is lost meanwhile.",
    Cause.LOGIN_REFUSED: "Correct the login of the pattern's connection, or have the account unlocked.",
    Cause.MISCONFIGURED: "Correct the setting, the definition or the connection that the message names.",
    Cause.STORE: "Check the store's disk space and connection.",
    Cause.ABANDONED: "Look at the run in Airflow. The next run goes on where this one stopped.",
    Cause.UNEXPECTED: "Read the task's log, and report it if it is the provider's fault.",
}


def advice_for(cause: str) -> str:
    return _ADVICE.get(cause, "The pattern could not be resolved. Correct its definition, or AF, as the message says.")


class ConsumerState(StrEnum):
    FAILING = "Failing"
    PAUSED = "Paused"
    BEHIND = "Behind"
    RUNNING = "Running"
    ON_TIME = "On time"
    NEW = "Not run yet"


class DagFacts(NamedTuple):
    """What Airflow says of a consumer's DAG."""

    paused: bool
    next_run: datetime | None
    runs: Runs


class RunFailure(NamedTuple):
    cause: str
    message: str
    task: Origin | None = None

    @property
    def advice(self) -> str:
        return advice_for(self.cause)


@dataclass(frozen=True)
class ConsumerStatus:
    consumer: Consumer
    dag: DagFacts | None
    """``None`` if it has none, or Airflow no longer has it."""
    lag: Lag
    max_lag: timedelta
    now: datetime

    @property
    def label(self) -> str:
        return f"{self.consumer.subject}/{self.consumer.name}"

    @property
    def state(self) -> ConsumerState:
        if self.failure:
            return ConsumerState.FAILING
        if self.dag and self.dag.paused:
            return ConsumerState.PAUSED
        if self.is_late:
            return ConsumerState.BEHIND
        if any(self.outcome(run) == "running" for run in self.consumer.runs):
            return ConsumerState.RUNNING
        return ConsumerState.ON_TIME if self.lag.read_until else ConsumerState.NEW

    @property
    def needs_attention(self) -> bool:
        """Being paused is no excuse, as its data is just as late."""
        return self.failure is not None or self.is_late

    @property
    def lag_seconds(self) -> int | None:
        """How far its slowest match is behind the clock."""
        return round((self.now - self.lag.read_until).total_seconds()) if self.lag.read_until else None

    @property
    def is_late(self) -> bool:
        return (self.lag_seconds or 0) > self.max_lag.total_seconds()

    @property
    def matches_behind(self) -> int:
        return self.lag.behind + self.lag.unread

    @property
    def last_run(self) -> Run | None:
        """The latest that is over, one way or another."""
        return next((run for run in self.consumer.runs if self.outcome(run) != "running"), None)

    @property
    def failure(self) -> RunFailure | None:
        return self.failure_of(self.last_run) if self.last_run else None

    def failure_of(self, run: Run) -> RunFailure | None:
        if run.cause:
            return RunFailure(run.cause, run.error or "", run.failed_task)
        if self.outcome(run) == "abandoned":
            return RunFailure(Cause.ABANDONED, "one of its tasks was killed, never ran or failed without a word")
        return None

    def outcome(self, run: Run) -> str:
        if run.finished_at:
            return "failed" if run.cause else "success"
        if self.dag is None or run.dag_id is None:
            is_over = self.now - run.started_at > _ABANDONED_OUTSIDE_AIRFLOW
        else:  # Airflow's list of failed runs goes back only so far
            is_live = run.run_id in self.dag.runs.running | self.dag.runs.queued
            is_over = run.run_id in self.dag.runs.failed or (
                not is_live and self.now - run.started_at > ABANDONED_AFTER
            )
        return "abandoned" if is_over else "running"

    @property
    def is_queued(self) -> bool:
        return bool(self.dag and self.dag.runs.queued)

    @property
    def waiting(self) -> str | None:
        """What Airflow is about to do."""
        if self.dag and self.dag.runs.retrying:
            return "waiting to retry"
        return "a run is queued" if self.is_queued else None

    def row(self) -> dict[str, Any]:
        consumer, run, failure = self.consumer, self.last_run, self.failure
        return {
            "pattern": consumer.subject,
            "consumer": consumer.name,
            "state": self.state,
            "waiting": self.waiting,
            "dag_id": consumer.dag_id,
            "cadence": consumer.plan.cadence,
            "target": consumer.plan.target,
            "read_until": self.lag.read_until,
            "lag_seconds": self.lag_seconds,
            "max_lag_seconds": round(self.max_lag.total_seconds()),
            "matches_behind": self.matches_behind,
            "failing_matches": run and run.failing,
            "silent_streams": run and run.silent,
            "last_run": run and run.started_at,
            "cause": failure and failure.cause,
            "error": failure and failure.message,
            "advice": failure and failure.advice,
        }

    def run_row(self, run: Run) -> dict[str, Any]:
        failure = self.failure_of(run)
        return {
            "started": run.started_at,
            "run_id": run.run_id,
            "outcome": self.outcome(run),
            "seconds": run.seconds and round(run.seconds, 2),
            "windows": run.windows,
            "values": run.value_count,
            "revisions": run.revisions,
            "failing_matches": run.failing,
            "cause": failure and failure.cause,
        }
