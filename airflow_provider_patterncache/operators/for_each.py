"""Running a function once per match, from each one's watermark."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseOperator, TaskGroup

from airflow_provider_patterncache.definitions.job import Job
from airflow_provider_patterncache.environment.settings import find_job, map_limit
from airflow_provider_patterncache.hooks.patterncache import PatternLike
from airflow_provider_patterncache.operators.base import PatternCacheOperator
from airflow_provider_patterncache.operators.stages import first_arguments, last_arguments, mapped_arguments

if TYPE_CHECKING:
    from airflow.sdk import Context

    from airflow_provider_patterncache.consuming.context import RunSlice
    from airflow_provider_patterncache.resources import Resources


def _take_job(arguments: dict[str, Any]) -> Job:
    """Take the job's settings out, and leave the task's."""
    settings = {name: arguments.pop(name) for name in Job.model_fields if name in arguments}
    return find_job(settings.pop("pattern", None), settings)


class ForEachMatchOperator(PatternCacheOperator):
    """
    ``for_each_match`` as one task, with the same settings. Mapped, it processes one slice of a run.

    :param python_callable: Called for each match, or each chunk.
    :param op_kwargs: More arguments for it (templated).
    """

    template_fields: Sequence[str] = ("op_kwargs",)

    def __init__(
        self,
        *,
        python_callable: Callable[..., object],
        op_kwargs: dict[str, Any] | None = None,
        job: Job | None = None,
        run_slice: RunSlice | None = None,
        **kwargs: Any,
    ) -> None:
        job = job or _take_job(kwargs)
        super().__init__(**kwargs)
        self.python_callable, self.op_kwargs = python_callable, op_kwargs or {}
        self.job, self.run_slice = job, run_slice

    def work(self, resources: Resources, context: Context) -> dict[str, int]:
        from airflow_provider_patterncache.consuming.consume import consume
        from airflow_provider_patterncache.consuming.function import ConsumerFunction

        function = ConsumerFunction(self.python_callable, self.job.per, {**context, **self.op_kwargs})
        run_slice = self.run_slice or _pin(resources, self.job, context, most_tasks=1)[0]
        return consume(resources, self.job, run_slice, function)._asdict()


class PinMatchesOperator(PatternCacheOperator):
    """Fixes the run's matches, event frames and ``until``, and returns the slices to map over."""

    def __init__(self, *, job: Job, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.job = job

    def work(self, resources: Resources, context: Context) -> list[RunSlice]:
        return _pin(resources, self.job, context, map_limit())


class CloseRunOperator(BaseOperator):
    """Carries the outlets, so that they get one event, once every slice has succeeded."""

    def execute(self, context: Context) -> None:
        self.log.info("every slice has succeeded")


def _pin(resources: Resources, job: Job, context: Context, most_tasks: int) -> list[RunSlice]:
    from airflow_provider_patterncache.consuming.pin import pin
    from airflow_provider_patterncache.environment.runs import occasion_of, owner_of

    return pin(resources, job, occasion_of(context.get("dag_run")), most_tasks, owner_of(resources.origin))


def for_each_match(
    pattern: PatternLike, *, task_id: str | None = None, **arguments: Any
) -> Callable[[Callable[..., object]], Callable[..., TaskGroup]]:
    """
    Decorate a function to run for each match over ``[watermark, until)``. Also ``@task.for_each_match``.

    Calling the result in a DAG adds a task group that pins one build and maps over its slices. The function
    gets whichever it names of ``match``, ``frame``, ``window`` and ``values`` (with ``per="chunk"``:
    ``matches``, ``windows`` and ``values``), of the context's keys, and of the keywords of that call.
    A watermark advances once the function has returned.

    :param pattern: An asset pattern or a time frame pattern, or its name.
    :param arguments: The fields of ``Job``, of which ``consumer`` and ``start`` are required, and arguments
        for the tasks, such as ``retries``.
    """
    task_args = {**arguments, "pattern": pattern}
    job = _take_job(task_args)

    def decorate(function: Callable[..., object]) -> Callable[..., TaskGroup]:
        @functools.wraps(function)
        def add_to_dag(**op_kwargs: Any) -> TaskGroup:
            with TaskGroup(task_id or function.__name__, add_suffix_on_collision=True) as group:
                pin = PinMatchesOperator(task_id="pin", job=job, **first_arguments(task_args))
                process = ForEachMatchOperator.partial(
                    task_id="process",
                    job=job,
                    python_callable=function,
                    op_kwargs=op_kwargs,
                    map_index_template="{{ task.run_slice['label'] }}",
                    **{"doc_md": function.__doc__, **mapped_arguments(task_args, pin)},
                ).expand(run_slice=pin.output)
                if task_args.get("outlets"):
                    process >> CloseRunOperator(task_id="close", **last_arguments(task_args))
            return group

        return add_to_dag

    return decorate
