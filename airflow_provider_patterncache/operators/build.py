"""Building a cache: plan, mapped slices and publish, or all in one task."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from airflow.sdk import TaskGroup

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.definitions.pattern import Definition
from airflow_provider_patterncache.environment.settings import find_pattern, map_limit
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.hooks.patterncache import PatternLike
from airflow_provider_patterncache.operators.assets import cache_asset, outlet
from airflow_provider_patterncache.operators.base import PatternCacheOperator
from airflow_provider_patterncache.operators.links import PatternCacheLink
from airflow_provider_patterncache.operators.stages import first_arguments, last_arguments, mapped_arguments

if TYPE_CHECKING:
    from airflow.sdk import Context

    from airflow_provider_patterncache.basics.slices import Slice
    from airflow_provider_patterncache.resources import Resources
    from airflow_provider_patterncache.store.records import Build, Reference


class _BuildTask(PatternCacheOperator):
    template_fields: Sequence[str] = ("pattern",)
    operator_extra_links = (PatternCacheLink(),)

    def __init__(self, *, pattern: PatternLike, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pattern = pattern
        if isinstance(pattern, Definition):
            self.doc_json = pattern.to_json()  # the page reads it there, since it cannot read DAG files


class _PublishingTask(_BuildTask):
    template_fields: Sequence[str] = ("pattern", "accept_removals")

    def __init__(self, *, accept_removals: bool | str = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.accept_removals = accept_removals
        self._outlet = outlet(self.pattern)
        self.outlets = [*self.outlets, self._outlet]

    def acceptance(self, resources: Resources, name: str, context: Context) -> bool | str:
        """The id of the held-back build that the task or its run accepts, or false."""
        from airflow_provider_patterncache.caching.guard import last_shown
        from airflow_provider_patterncache.store.builds import BUILD_ID

        run = context.get("dag_run")
        # The page's button uses a key of its own, as the DAG's param may take only true or false.
        from_page = (run.conf or {}).get("accept_removals_of") if run else None
        given = (from_page, context.get("params", {}).get("accept_removals"), self.accept_removals)
        for value in (str(value) for value in given if value):
            if BUILD_ID.fullmatch(value):
                return value
            if value.lower() == "true":
                # Dated by the trigger, which clearing the run does not move.
                shown = last_shown(resources, name, run.run_after if run else clock.now())
                return shown.id if shown else False
            if value.lower() != "false":
                raise ConfigurationError(f"accept_removals must be true, false or a build's id, not '{value}'")
        return False

    def announce(self, resources: Resources, build: Build, context: Context) -> Reference:
        builds = resources.store.builds
        if "outlet_events" in context and builds.is_unannounced(build):
            # The counts of the build that made the change, which is an earlier one if that could not announce it.
            report = next((b for b in builds.history(build.pattern) if b.id == build.edition), build).report
            extra: dict[str, Any] = {**build.reference}
            extra |= {"added": report.added, "removed": report.removed, "changed": report.changed}
            context["outlet_events"][self._outlet].add(cache_asset(build.pattern), extra=extra)
            # Airflow sends the event with the task's success. Short of that, the next build must send it.
            self.on_success_callback = [*self.on_success_callback, lambda _: builds.mark_announced(build)]
        return build.reference


class PatternCachePlanOperator(_BuildTask):
    """Searches AF once, joins the roles, and returns the slices to map over."""

    def work(self, resources: Resources, context: Context) -> list[Slice]:
        from airflow_provider_patterncache.caching.building import plan

        return plan(resources, find_pattern(self.pattern), map_limit())


class PatternCacheBuildOperator(_PublishingTask):
    """
    Builds a cache in one task and returns a reference to the build. Mapped, it finishes and stores one slice.

    :param pattern: A pattern, or its name in ``[patterncache] definitions`` (templated).
    :param accept_removals: Accept the losses of the held-back build with that id or, if true, of the one last
        shown before the run was triggered by hand (templated). The run's ``accept_removals`` param does the same.
    :param build_slice: One of the slices that ``PatternCachePlanOperator`` returns.
    """

    def __init__(
        self,
        *,
        pattern: PatternLike,
        accept_removals: bool | str = False,
        build_slice: Slice | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(pattern=pattern, accept_removals=accept_removals, **kwargs)
        self.build_slice = build_slice

    def work(self, resources: Resources, context: Context) -> Reference | None:
        from airflow_provider_patterncache.caching.building import build_whole, write_slice

        if self.build_slice:
            write_slice(resources, self.build_slice)
            return None
        pattern = find_pattern(self.pattern)
        build = build_whole(resources, pattern, accept_removals=self.acceptance(resources, pattern.name, context))
        return self.announce(resources, build, context)


class PatternCachePublishOperator(_PublishingTask):
    """Checks that the build is whole, cuts over, and emits the cache's Asset event if the matches changed."""

    template_fields: Sequence[str] = ("pattern", "accept_removals", "slices")

    def __init__(self, *, slices: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.slices = slices

    def work(self, resources: Resources, context: Context) -> Reference:
        from airflow_provider_patterncache.caching.publish import publish

        planned = resources.store.builds.get(self.slices[0]["build_id"])
        build = publish(resources, planned.id, accept_removals=self.acceptance(resources, planned.pattern, context))
        return self.announce(resources, build, context)


def add_build_tasks(pattern: PatternLike, accept_removals: bool | str = False, **task_args: Any) -> None:
    """Add plan, the mapped build and publish to the current DAG or task group."""
    plan = PatternCachePlanOperator(task_id="plan", pattern=pattern, **first_arguments(task_args))
    build = PatternCacheBuildOperator.partial(
        task_id="build",
        pattern=pattern if isinstance(pattern, str) else pattern.name,  # slices use the planned definition
        map_index_template="{{ task.build_slice['label'] }}",
        **mapped_arguments(task_args, plan),
    ).expand(build_slice=plan.output)
    build >> PatternCachePublishOperator(
        task_id="publish",
        pattern=pattern,
        slices=plan.output,
        accept_removals=accept_removals,
        **last_arguments(task_args),
    )


def build_cache_group(
    pattern: PatternLike, *, group_id: str | None = None, accept_removals: bool | str = False, **task_args: Any
) -> TaskGroup:
    """
    A task group that builds the cache inside your own DAG.

    :param group_id: By default ``build_<name>``.
    :param task_args: Given to each task, such as ``pool`` or ``retries``.
    """
    with TaskGroup(group_id or f"build_{getattr(pattern, 'name', pattern)}") as group:
        add_build_tasks(pattern, accept_removals, **task_args)
    return group
