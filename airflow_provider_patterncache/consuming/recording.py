"""Putting a consumer's runs on record, and passing their results to the metrics."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.consuming.cadence import UNSCHEDULED_MAX_LAG, Cadence
from airflow_provider_patterncache.consuming.context import Occasion, state_of
from airflow_provider_patterncache.consuming.load_job import LoadJob
from airflow_provider_patterncache.definitions.job import Job
from airflow_provider_patterncache.exceptions import (
    Cause,
    ExportError,
    NoBuildError,
    PatternCacheError,
    RunCause,
    StoreError,
)
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.store.run_records import Plan, Run

log = logging.getLogger(__name__)

_LONGEST_MESSAGE = 1000


def begin_run(resources: Resources, job: Job, occasion: Occasion) -> int:
    """Returns its number."""
    now, origin = clock.now(), resources.origin
    # A run by hand, outside Airflow, does not know the DAG's schedule.
    plan = plan_of(job, occasion.cadence, now) if origin.dag_id or isinstance(job, LoadJob) else None
    return state_of(resources, job).runs.begin(origin, min(occasion.time, now), plan, is_backfill=occasion.is_backfill)


def plan_of(job: Job, of_dag: Cadence | None, now: datetime) -> Plan:
    cadence, target = (Cadence.of_load(job), str(job.load.to)) if isinstance(job, LoadJob) else (of_dag, None)
    if cadence:
        return Plan(str(cadence), cadence.max_lag(job, now), target)
    return Plan(max_lag=UNSCHEDULED_MAX_LAG + job.lag)


@contextmanager
def failure_recorded(resources: Resources, job: Job, number: int | None = None) -> Iterator[None]:
    """An error ends the run with that number, or else counts as a run of its own."""
    try:
        yield
    except BaseException as error:
        with sparing_the_run():
            number = number or begin_run(resources, job, Occasion(clock.now()))
            run = state_of(resources, job).runs.fail(number, resources.origin, *explained(resources, error))
            measure(resources, job, run)
        raise


@contextmanager
def sparing_the_run() -> Iterator[None]:
    """A record that cannot be written must neither fail a run nor hide its own error."""
    try:
        yield
    except StoreError as error:
        log.warning("this run's result is not on record, because %s", error)


def explained(resources: Resources, error: BaseException) -> tuple[str, str]:
    """The cause of an error that ended a task, and its message."""
    cause: str = Cause.UNEXPECTED if isinstance(error, Exception) else Cause.ABANDONED
    if isinstance(error, ExportError):
        cause = RunCause.TABLE
    elif isinstance(error, NoBuildError):
        cause = RunCause.NO_BUILD
    elif isinstance(error, PatternCacheError):
        cause = error.cause
    message = str(error) if isinstance(error, PatternCacheError) else f"{type(error).__name__}: {error}"
    return cause, fit_to_keep(resources, message)


def fit_to_keep(resources: Resources, message: str) -> str:
    """A function's error may hold anything: a secret, a whole query, or what PostgreSQL refuses as text."""
    return resources.masked(message)[:_LONGEST_MESSAGE].replace("\0", " ").encode(errors="replace").decode()


def measure(resources: Resources, job: Job, finished: Run | None) -> None:
    if finished is None:
        return
    read_until = state_of(resources, job).runs.read_until()
    levels = {
        "lag_seconds": (clock.now() - read_until).total_seconds() if read_until else None,
        "run_failed": int(finished.cause is not None),
        "run_seconds": finished.seconds,
        "failing_matches": finished.failing,
        "silent_streams": finished.silent,
        "values": finished.value_count,
        "revisions": finished.revisions,
    }
    for name, level in levels.items():
        if level is not None:
            resources.measure(name, f"{job.subject}.{job.consumer}", level)
