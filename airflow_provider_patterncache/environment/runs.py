"""What Airflow's run and task mean for a consumer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.consuming.context import Occasion
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.planning.spans import Span, nanoseconds

if TYPE_CHECKING:
    from airflow_provider_patterncache.store.records import Origin


def occasion_of(dag_run: Any) -> Occasion:
    """
    Scheduled, manual and asset-triggered runs all have ``run_after``, and it stays when a task is cleared.

    :raises ConfigurationError: it is a backfill run with no data interval.
    """
    if dag_run is None:
        return Occasion(clock.now())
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


def owner_of(origin: Origin) -> str | None:
    """Which job the running task is. A task group's ``pin`` stands for the group."""
    if origin.dag_id is None:
        return None
    return f"task '{str(origin.task_id).removesuffix('.pin')}' of DAG '{origin.dag_id}'"
