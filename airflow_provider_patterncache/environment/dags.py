"""What Airflow's own database says of the caches. For the page and commands; tasks cannot reach it."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import sqlalchemy as sa
from airflow.models.dag import DagModel, DagTag
from airflow.models.dagrun import DagRun
from airflow.models.serialized_dag import SerializedDagModel
from airflow.models.taskinstance import TaskInstance
from airflow.utils.session import create_session
from sqlalchemy.orm import Session

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.caching.state import Declared, Runs
from airflow_provider_patterncache.consuming.state import DagFacts
from airflow_provider_patterncache.definitions.pattern import DAG_PREFIX, DAG_TAG, ERROR_DAG_PREFIX, Pattern
from airflow_provider_patterncache.store.records import ABANDONED_AFTER, parse_pattern

_BUILDERS = {"PatternCachePlanOperator", "PatternCacheBuildOperator"}


def cache_dags(others: Mapping[str, list[Pattern]]) -> list[Declared]:
    """The caches that the factory's DAGs build, and those of other DAGs, given with what they last built."""
    tagged = sa.select(DagTag.dag_id).where(DagTag.name == DAG_TAG)
    facts = (DagModel.dag_id, DagModel.is_paused, DagModel.next_dagrun_create_after, DagModel.description)
    wanted = sa.select(*facts).where(
        ~DagModel.is_stale, DagModel.dag_id.in_(tagged) | DagModel.dag_id.in_(list(others))
    )
    with create_session() as session:
        dags = {row.dag_id: row for row in session.execute(wanted)}
        versions = SerializedDagModel.get_latest_serialized_dags(dag_ids=list(dags), session=session)
        runs = _runs(session, list(dags))
        found = [
            cache._replace(runs=runs[version.dag_id])
            for version in versions
            for cache in _declared(dags[version.dag_id], version.data or {}, others)
        ]
    return sorted(found, key=lambda cache: str(cache.dag_id).startswith(DAG_PREFIX))  # the factory's DAG wins


def dag_facts(dag_ids: Collection[str]) -> dict[str, DagFacts]:
    """Of those that Airflow has."""
    wanted = sa.select(DagModel.dag_id, DagModel.is_paused, DagModel.next_dagrun_create_after)
    with create_session() as session:
        dags = session.execute(wanted.where(~DagModel.is_stale, DagModel.dag_id.in_(list(dag_ids)))).all()
        runs = _runs(session, [dag.dag_id for dag in dags])
    return {dag_id: DagFacts(paused, next_run, runs[dag_id]) for dag_id, paused, next_run in dags}


def all_dag_ids() -> set[str]:
    with create_session() as session:
        return set(session.scalars(sa.select(DagModel.dag_id).where(~DagModel.is_stale)))


def _runs(session: Session, dag_ids: list[str]) -> dict[str, Runs]:
    # A build whose run failed longer ago than this shows as abandoned anyway.
    failed = (DagRun.state == "failed") & (DagRun.end_date > clock.now() - ABANDONED_AFTER * 2)
    runs = sa.select(DagRun.dag_id, DagRun.run_id, DagRun.state).where(
        DagRun.dag_id.in_(dag_ids), DagRun.state.in_(["queued", "running"]) | failed
    )
    tasks = sa.select(TaskInstance.dag_id, TaskInstance.run_id, TaskInstance.state).where(
        TaskInstance.dag_id.in_(dag_ids), TaskInstance.state == "up_for_retry"
    )
    ids: dict[tuple[str, str], frozenset[str]] = defaultdict(frozenset)
    for dag_id, run_id, state in [*session.execute(runs), *session.execute(tasks)]:
        ids[dag_id, str(state)] |= {run_id}
    return {
        dag_id: Runs(
            queued=ids[dag_id, "queued"],
            running=ids[dag_id, "running"],
            retrying=ids[dag_id, "up_for_retry"] & ids[dag_id, "running"],
            failed=ids[dag_id, "failed"],
        )
        for dag_id in dag_ids
    }


def _declared(dag: Any, serialized: dict[str, Any], built: Mapping[str, list[Pattern]]) -> Iterator[Declared]:
    tasks = [entry["__var"] for entry in serialized.get("dag", {}).get("tasks", ())]
    if dag.dag_id.startswith(ERROR_DAG_PREFIX):
        words = next((frozenset(json.loads(task["doc_json"])) for task in tasks if task.get("doc_json")), None)
        name = dag.dag_id.removeprefix(ERROR_DAG_PREFIX)
        yield Declared(name, None, dag.dag_id, mistakes=dag.description, words=words)
    own = [task["doc_json"] for task in tasks if task.get("task_type") in _BUILDERS and task.get("doc_json")]
    # A task that is given only a name, is of a subclass or calls the hook is known by what it last built.
    patterns = {pattern.name: pattern for pattern in [*built.get(dag.dag_id, ()), *map(parse_pattern, own)]}
    for name, pattern in patterns.items():
        yield Declared(name, pattern, dag.dag_id, dag.is_paused, dag.next_dagrun_create_after)
