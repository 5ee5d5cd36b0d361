"""What Airflow's run and task mean for a consumer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.consuming.cadence import Cadence
from airflow_provider_patterncache.consuming.context import Occasion, Replay
from airflow_provider_patterncache.definitions.consumer import typed_time
from airflow_provider_patterncache.environment.resources import task_context
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.planning.spans import Span, nanoseconds, span_between

if TYPE_CHECKING:
    from airflow_provider_patterncache.store.records import Origin


def occasion_of(dag_run: Any) -> Occasion:
    """
    Scheduled, manual and asset-triggered runs all have ``run_after``, and it stays when a task is cleared.

    :raises ConfigurationError: it is a backfill run with no data interval, or asks for a replay of no range.
    """
    context = task_context()
    occasion = _by_its_kind(dag_run) if dag_run else Occasion(clock.now())
    return occasion._replace(replay=_replay(dag_run or context.get("dag_run")), cadence=_cadence(context.get("dag")))


def _by_its_kind(dag_run: Any) -> Occasion:
    start, end = dag_run.data_interval_start, dag_run.data_interval_end
    interval = Span(nanoseconds(start), nanoseconds(end)) if start and end and start < end else None
    if dag_run.run_type != "backfill":
        return Occasion(dag_run.run_after, interval if dag_run.clear_number else None)
    if interval is None:
        raise ConfigurationError(
            "this backfill run has no data interval, as its DAG's schedule gives none, so there is nothing to read "
            "again; use 'patterncache replay NAME --consumer CONSUMER --from TIME --to TIME' instead"
        )
    return Occasion(dag_run.run_after, interval, is_backfill=True)


def _replay(dag_run: Any) -> Replay | None:
    conf = getattr(dag_run, "conf", None) or {}
    if not (conf.get("replay_from") or conf.get("replay_to")):
        return None
    start, end = (typed_time(name, conf.get(name) or None, dag_run.run_after) for name in ("replay_from", "replay_to"))
    return Replay(span_between(start, end), conf.get("replay_consumer"))


def _cadence(dag: Any) -> Cadence | None:
    timetable, now = getattr(dag, "timetable", None), clock.now()
    timetable = getattr(timetable, "timetable", timetable)  # of a schedule that also has Assets
    timetable = getattr(timetable, "timetables", [timetable])[0]  # of several crons, any one bounds the gaps
    if delta := getattr(timetable, "delta", None):
        return Cadence(every=now + delta - now)  # it may be in months
    if cron := getattr(timetable, "expression", None):
        return Cadence.of_cron(cron, str(getattr(timetable, "timezone", "UTC")))
    return None


def owner_of(origin: Origin) -> str | None:
    """Which job the running task is. A task group's ``pin`` stands for the group."""
    if origin.dag_id is None:
        return None
    return f"task '{str(origin.task_id).removesuffix('.pin')}' of DAG '{origin.dag_id}'"
