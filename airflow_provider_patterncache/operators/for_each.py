"""Running a function once per match, from each one's watermark."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from airflow.sdk import TaskGroup

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.definitions.job import Job
from airflow_provider_patterncache.environment.settings import find_job, map_limit
from airflow_provider_patterncache.hooks.patterncache import PatternLike
from airflow_provider_patterncache.operators.base import PatternCacheOperator
from airflow_provider_patterncache.operators.stages import first_arguments, last_arguments, mapped_arguments

if TYPE_CHECKING:
    from airflow.sdk import Context

    from airflow_provider_patterncache.consuming.pin import Share
    from airflow_provider_patterncache.resources import Resources


def _take_job(arguments: dict[str, Any]) -> Job:
    """Take the job's settings out, and leave the task's."""
    settings = {name: arguments.pop(name) for name in Job.model_fields if name in arguments}
    return find_job(settings.pop("pattern", None), settings)


def _run_time(context: Context) -> datetime:
    """Scheduled, manual and asset-triggered runs all have this time, and it stays when a task is cleared."""
    return context["dag_run"].run_after if "dag_run" in context else clock.now()


class ForEachMatchOperator(PatternCacheOperator):
    """
    ``for_each_match`` as one task, with the same settings. Mapped, it processes one share of a run.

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
        share: Share | None = None,
        **kwargs: Any,
    ) -> None:
        job = job or _take_job(kwargs)
        super().__init__(**kwargs)
        self.python_callable, self.op_kwargs = python_callable, op_kwargs or {}
        self.job, self.share = job, share

    def work(self, resources: Resources, context: Context) -> dict[str, int]:
        from airflow_provider_patterncache.consuming.consume import consume, consume_whole

        extras = {**context, **self.op_kwargs}
        if self.share:
            return consume(resources, self.job, self.share, self.python_callable, extras)._asdict()
        return consume_whole(resources, self.job, _run_time(context), self.python_callable, extras)._asdict()


class PinMatchesOperator(PatternCacheOperator):
    """Fixes the run's matches, event frames and ``until``, and returns the shares to map over."""

    def __init__(self, *, job: Job, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.job = job

    def work(self, resources: Resources, context: Context) -> list[Share]:
        from airflow_provider_patterncache.consuming.pin import pin

        return pin(resources, self.job, _run_time(context), map_limit())


class CloseRunOperator(PatternCacheOperator):
    """Runs once every share has succeeded: records that for the event frames, and carries the outlets."""

    template_fields: Sequence[str] = ("shares",)

    def __init__(self, *, job: Job, shares: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.job, self.shares = job, shares

    def work(self, resources: Resources, context: Context) -> None:
        from airflow_provider_patterncache.consuming.pin import close_frames

        close_frames(resources, self.job, self.shares[0])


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
                    map_index_template="{{ task.share['label'] }}",
                    **{"doc_md": function.__doc__, **mapped_arguments(task_args, pin)},
                ).expand(share=pin.output)
                if job.frames or task_args.get("outlets"):
                    process >> CloseRunOperator(
                        task_id="close", job=job, shares=pin.output, **last_arguments(task_args)
                    )
            return group

        return add_to_dag

    return decorate
