"""A consumer's state, as the page, ``status`` and its ``--check`` show it."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple

from airflow_provider_patterncache.caching.state import Runs
from airflow_provider_patterncache.consuming.lag import Lag
from airflow_provider_patterncache.consuming.troubles import advice_for
from airflow_provider_patterncache.exceptions import Cause
from airflow_provider_patterncache.store.records import ABANDONED_AFTER, Origin
from airflow_provider_patterncache.store.roster import Consumer
from airflow_provider_patterncache.store.run_records import Run

_ABANDONED_OUTSIDE_AIRFLOW = timedelta(days=1)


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
        if self._is_running:
            return ConsumerState.RUNNING
        return ConsumerState.ON_TIME if self.lag.read_until else ConsumerState.NEW

    @property
    def needs_attention(self) -> bool:
        """Being paused is no excuse, as its data is just as late."""
        return self.failure is not None or self.is_late

    @property
    def advice(self) -> str | None:
        """What to do, if it needs attention."""
        if self.failure:
            return self.failure.advice
        if not self.is_late:
            return None
        if self._is_running:
            return "A run is catching up."
        if self.dag:
            return "Resume it." if self.dag.paused else "Check that its DAG's runs start, and reach its tasks."
        consumer = self.consumer
        frames = f" --frames {consumer.subject.partition('+')[2]}" if "+" in consumer.subject else ""
        forget = f"patterncache watermarks {consumer.pattern} --consumer {shlex.quote(consumer.name)}{frames} --forget"
        return f"Check what should be running it. If it is retired, run: {forget}"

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
            return RunFailure(
                Cause.ABANDONED, "one of its tasks was killed, never ran, or failed before it began to read"
            )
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
    def _is_running(self) -> bool:
        return any(self.outcome(run) == "running" for run in self.consumer.runs)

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
            "advice": self.advice,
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
