"""The tasks of a load's DAG: pin, the mapped writes, and one that announces the change."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from airflow_provider_patterncache.consuming.load_job import LoadJob
from airflow_provider_patterncache.environment.settings import map_limit
from airflow_provider_patterncache.hooks.patterncache import PatternCacheHook
from airflow_provider_patterncache.operators.assets import load_asset, load_outlet
from airflow_provider_patterncache.operators.base import PatternCacheOperator
from airflow_provider_patterncache.operators.stages import first_arguments, mapped_arguments

if TYPE_CHECKING:
    from airflow.sdk import Context

    from airflow_provider_patterncache.consuming.context import RunSlice
    from airflow_provider_patterncache.resources import Resources


class _LoadTask(PatternCacheOperator):
    def __init__(self, *, job: LoadJob, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.job = job


class PinLoadOperator(_LoadTask):
    """Fixes the run's matches, event frames and ``until``, gets the table ready, and returns the slices."""

    def work(self, resources: Resources, context: Context) -> list[RunSlice]:
        from airflow_provider_patterncache.environment.loads import open_loader
        from airflow_provider_patterncache.environment.runs import occasion_of

        with open_loader(resources, self.job) as loader:
            return loader.pin(occasion_of(context.get("dag_run")), map_limit())


class WriteLoadOperator(_LoadTask):
    """Brings the table up to date for one slice."""

    def __init__(self, *, job: LoadJob, run_slice: RunSlice, **kwargs: Any) -> None:
        super().__init__(job=job, **kwargs)
        self.run_slice = run_slice

    def work(self, resources: Resources, context: Context) -> dict[str, int]:
        from airflow_provider_patterncache.environment.loads import open_loader

        with open_loader(resources, self.job) as loader:
            return loader.write(self.run_slice)._asdict()

    def get_openlineage_facets_on_start(self) -> Any:
        """Called only by the OpenLineage provider."""
        from airflow_provider_patterncache.environment import lineage

        source = lineage.dataset_of_database(PatternCacheHook().get_conn(), self.job.main)
        return lineage.lineage([source], [lineage.dataset_of(self.job.load.to)])


class FinishLoadOperator(_LoadTask):
    """Tidies the table, and emits the load's Asset event if it has changed since the last one."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._outlet = load_outlet(self.job.main, self.job.consumer)
        self.outlets = [*self.outlets, self._outlet]

    def work(self, resources: Resources, context: Context) -> None:
        from airflow_provider_patterncache.consuming.context import state_of
        from airflow_provider_patterncache.environment.loads import open_loader

        job, enrolment = self.job, state_of(resources, self.job).enrolment
        with open_loader(resources, job) as loader:
            loader.tidy()
        if (writes := enrolment.unannounced_writes()) and "outlet_events" in context:
            extra: dict[str, Any] = {"pattern": job.main.name, "load": job.consumer, "table": str(job.load.to)}
            context["outlet_events"][self._outlet].add(load_asset(job.main, job.consumer), extra=extra)
            # Airflow sends the event with the task's success. Short of that, the next run must send it.
            self.on_success_callback = [*self.on_success_callback, lambda _: enrolment.mark_announced(writes)]


def add_load_tasks(job: LoadJob) -> None:
    """To the current DAG."""
    pin = PinLoadOperator(task_id="pin", job=job, **first_arguments({}))
    write = WriteLoadOperator.partial(
        task_id="write", job=job, map_index_template="{{ task.run_slice['label'] }}", **mapped_arguments({}, pin)
    ).expand(run_slice=pin.output)
    # A teardown runs even if a dead stream has failed a slice, and does not hide that failure.
    write >> FinishLoadOperator(task_id="finish", job=job).as_teardown(on_failure_fail_dagrun=True)
