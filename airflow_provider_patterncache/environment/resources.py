"""The use cases' ``Resources``, from Airflow."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from airflow.sdk import get_current_context
from airflow.sdk.exceptions import AirflowRuntimeError
from airflow.sdk.log import mask_logs
from airflow.sdk.observability.stats import Stats

from airflow_provider_patterncache.environment.connections import find_connection, store_url
from airflow_provider_patterncache.piwebapi.endpoint import Endpoint
from airflow_provider_patterncache.store.records import Origin
from airflow_provider_patterncache.store.store import Store, open_store


class AirflowResources:
    """``endpoints`` stands in for connections, by id."""

    def __init__(self, endpoints: dict[str, Endpoint] | None = None) -> None:
        self._endpoints = endpoints or {}

    @cached_property
    def store(self) -> Store:
        return open_store(store_url())

    @property
    def origin(self) -> Origin:
        if (task := _running_task()) is None:
            return Origin()
        return Origin(task.dag_id, task.run_id, task.task_id, -1 if task.map_index is None else task.map_index)

    def endpoint(self, conn_id: str) -> Endpoint:
        if conn_id not in self._endpoints:
            self._endpoints[conn_id] = Endpoint.from_connection(find_connection(conn_id))
        return self._endpoints[conn_id]

    def is_paused(self, dag_id: str) -> bool:
        task = _running_task()
        try:
            return bool(task and task.get_dag(dag_id).is_paused)
        except AirflowRuntimeError:  # the DAG has been deleted
            return False

    def measure(self, name: str, pattern: str, value: float | None = None) -> None:
        if _running_task() is None:  # only there has Airflow set its metrics up
            return
        metric = re.sub(r"[^A-Za-z0-9_.-]", "_", f"patterncache.{name}.{pattern}")  # Airflow drops any other
        if value is None:
            Stats.incr(metric)
        else:
            Stats.gauge(metric, value)

    def masked(self, text: str) -> str:
        return str(mask_logs(None, "error", {"event": text})["event"])


def task_context() -> Mapping[str, Any]:
    """Empty outside a task."""
    try:
        return get_current_context()
    except RuntimeError:
        return {}


def _running_task() -> Any:
    return task_context().get("ti")
