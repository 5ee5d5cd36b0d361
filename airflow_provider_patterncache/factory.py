"""Definitions in, DAGs out. Nothing here touches a network or a database."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import pendulum
from airflow.sdk import DAG, BaseOperator, CronTriggerTimetable, DeltaTriggerTimetable, Param
from airflow.sdk.exceptions import AirflowFailException

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.consuming.load_job import LoadJob, load_dag_id
from airflow_provider_patterncache.definitions.cache import Cache
from airflow_provider_patterncache.definitions.load import Load
from airflow_provider_patterncache.definitions.loading import Patterns
from airflow_provider_patterncache.definitions.pattern import DAG_PREFIX, DAG_TAG, ERROR_DAG_PREFIX, Definition, Pattern
from airflow_provider_patterncache.environment.settings import find_definition
from airflow_provider_patterncache.exceptions import ConfigurationError, DefinitionError, PatternCacheError
from airflow_provider_patterncache.operators.build import add_build_tasks
from airflow_provider_patterncache.operators.load import add_load_tasks

if TYPE_CHECKING:
    from airflow.sdk import Context

_TASK_DEFAULTS = {"retries": 2, "retry_delay": timedelta(minutes=1), "execution_timeout": timedelta(hours=2)}
_FROM_THE_DEFINITION = ("dag_id", "schedule", "start_date", "catchup")
_ACCEPT = "Accept the losses of the held-back build that was last shown. A larger loss is held back again."
_REPLAY = {
    "replay_from": ("Replay from", "To load a range again: a time with its zone, or a duration such as '2 days'."),
    "replay_to": ("Replay to", "By default, now."),
}
_BEFORE_THE_START = " Until `starts` has come, clear the form's logical date, or Airflow gives the run no tasks."


def build_cache_dags(patterns: Mapping[str, Definition] | Iterable[Definition], **arguments: Any) -> dict[str, DAG]:
    """
    A DAG ``patterncache__<name>`` for each continuous and backfill cache, and ``patterncache__<name>__<load>`` for
    each load, by id.

    Each broken definition becomes a DAG ``patterncache_error__<name>`` that fails with the mistake, because
    an import error would make Airflow stop every DAG of the file.

    :param patterns: What ``load_patterns`` returns, or any patterns.
    :param arguments: A DAG's arguments, such as ``tags`` or ``on_failure_callback``, go to each DAG. A
        task's, such as ``owner``, ``pool``, ``queue`` or ``retries``, go to each task.
    """
    dag_args = _dag_arguments(arguments)
    dags: dict[str, DAG] = {}
    definitions = list(patterns.values() if isinstance(patterns, Mapping) else patterns)
    by_name = {pattern.name: pattern for pattern in definitions}

    def find(name: str) -> Definition:
        return patterns[name] if isinstance(patterns, Patterns) else by_name.get(name) or find_definition(name)

    errors: dict[str, PatternCacheError] = dict(getattr(patterns, "errors", {}))
    for pattern in definitions:
        if isinstance(pattern, Pattern) and pattern.cache and pattern.cache.mode != "on_demand":
            dag_id = _unused(DAG_PREFIX + pattern.name, dags)
            dags[dag_id] = _cache_dag(dag_id, pattern, pattern.cache, dag_args)
        for name in pattern.loads:
            dag_id = _unused(load_dag_id(pattern, name), dags)
            try:
                dags[dag_id] = _load_dag(dag_id, LoadJob.named(pattern, name, find), dag_args)
            except PatternCacheError as mistake:  # its frames are missing or broken, which stops nothing else
                errors[f"{pattern.name}__{name}"] = mistake
    for subject, error in errors.items():
        dag_id = ERROR_DAG_PREFIX + re.sub(r"[^A-Za-z0-9_-]", "_", subject)[:100]
        while dag_id in dags:
            dag_id += "_"
        dags[dag_id] = _error_dag(dag_id, error, dag_args)
    return dags


def _unused(dag_id: str, dags: Mapping[str, DAG]) -> str:
    if dag_id in dags:
        raise ConfigurationError(f"two patterns or loads would have the DAG '{dag_id}'; rename one")
    return dag_id


def _dag_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    of_dags, of_tasks = inspect.signature(DAG).parameters, inspect.signature(BaseOperator.__init__).parameters
    for name in arguments:
        if name in _FROM_THE_DEFINITION:
            raise ConfigurationError(
                f"'{name}' comes from each pattern's 'cache' block and loads, and cannot be passed"
            )
        if name not in of_dags and name not in of_tasks:
            raise ConfigurationError(f"unknown argument '{name}'{suggest(name, [*of_dags, *of_tasks])}")
    task_args = {name: value for name, value in arguments.items() if name not in of_dags}
    return {
        "is_paused_upon_creation": False,
        "max_active_runs": 1,
        "dagrun_timeout": timedelta(hours=6),
        "catchup": False,
        **{name: value for name, value in arguments.items() if name in of_dags},
        "default_args": {**_TASK_DEFAULTS, **(arguments.get("default_args") or {}), **task_args},
    }


def _cache_dag(dag_id: str, pattern: Pattern, cache: Cache, dag_args: dict[str, Any]) -> DAG:
    summary = f"Builds the matches of {pattern.name} in {pattern.database}, {cache.cadence}."
    start = cache.first_build_at and pendulum.instance(cache.first_build_at)
    how = f"To rebuild now, trigger this DAG.{_BEFORE_THE_START if start else ''}"
    own = {
        "description": (pattern.description or summary)[:2000],
        "doc_md": f"{how} The definition:\n\n{_verbatim(pattern.to_json(indent=2))}",
        **dag_args,
        "tags": {DAG_TAG, cache.mode, *(dag_args.get("tags") or ())},
    }
    with DAG(dag_id, schedule=_schedule(cache), start_date=start, **own) as dag:
        add_build_tasks(pattern)
    # Last, or Airflow checks its schema and copies it into each task, which is a third of the time of parsing.
    if "accept_removals" not in dag.params:
        dag.params["accept_removals"] = Param(False, type="boolean", title="Accept removals", description=_ACCEPT)
    return dag


def _load_dag(dag_id: str, job: LoadJob, dag_args: dict[str, Any]) -> DAG:
    load, pattern = job.load, job.main
    definition = load.model_dump_json(exclude_defaults=True, indent=2)
    own = {
        "description": f"Keeps {load.to} equal to PI for {pattern.name}, {load.cadence}."[:2000],
        "doc_md": f"To load a range again, trigger this DAG with `replay_from`. The load:\n\n{_verbatim(definition)}",
        **dag_args,
        "max_active_runs": 1,
        "tags": {DAG_TAG, "load", *(dag_args.get("tags") or ())},
    }
    with DAG(dag_id, schedule=_schedule(load), **own) as dag:
        add_load_tasks(job)
    for name, (title, description) in _REPLAY.items():
        dag.params[name] = Param(None, type=["null", "string"], title=title, description=description)
    return dag


def _schedule(cadence: Cache | Load) -> Any:
    # Explicit timetables, because [scheduler] create_cron_data_intervals changes what a bare one means.
    if cadence.cron:
        return CronTriggerTimetable(cadence.cron, timezone=cadence.timezone, run_immediately=True)
    return DeltaTriggerTimetable(cadence.every) if cadence.every else "@once"


class DefinitionErrorOperator(BaseOperator):
    """Fails with a definition's mistakes, so that they show in red and set off the usual alerts."""

    def __init__(self, *, message: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.message = message

    def execute(self, context: Context) -> None:
        raise AirflowFailException(self.message)


def _error_dag(dag_id: str, error: PatternCacheError, dag_args: dict[str, Any]) -> DAG:
    own = {
        **dag_args,
        "description": str(error)[:2000],
        "doc_md": f"This definition has mistakes, so it does not run:\n\n{_verbatim(str(error))}",
        "tags": {DAG_TAG, "definition error", *(dag_args.get("tags") or ())},
    }
    with DAG(dag_id, schedule=DeltaTriggerTimetable(timedelta(hours=1)), **own) as dag:
        # By these words, the page tells the caches of a broken file from those that were deleted.
        words = error.words if isinstance(error, DefinitionError) else None
        listed = None if words is None else json.dumps(sorted(words))
        DefinitionErrorOperator(task_id="definition_error", message=str(error), doc_json=listed)
    return dag


def _verbatim(text: str) -> str:
    """An indented Markdown block, which no text can break out of."""
    return "".join(f"    {line}\n" for line in text.splitlines())
