"""The example DAGs on a local Airflow against the simulator, and what they should come to."""

from __future__ import annotations

import json
import logging
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.demo.airflow import DemoError, LocalAirflow, free_port
from airflow_provider_patterncache.demo.tables import Warehouse
from airflow_provider_patterncache.simulator import Behaviour, Plant, Simulator, generate_plant

log = logging.getLogger(__name__)

SITES, PUMPS = 3, 1000

# The DAG, the task whose results are counted, what is counted, and how many the generated plant should give.
_EXAMPLES = (
    ("patterncache__pump_weather", "publish", "matches", SITES * PUMPS),
    ("patterncache__pump_weather", "build", "mapped tasks", SITES),
    ("patterncache__critical_pumps", "publish", "matches", 10),
    ("example_read_xcom", "inspect", "mapped tasks", 10),
    ("example_read_store", "count_pumps", "matches", SITES * PUMPS),
    ("example_incremental_load", "load.process", "windows", SITES * PUMPS),
    ("example_pump_runs", "mean_flow.process", "windows", SITES * 9),
    ("example_on_change", "apply_changes", "added", SITES * PUMPS),
    ("patterncache__motors__current", "write", "windows", 24),
)
_LOADS = {
    "patterncache__pump_weather__raw": Warehouse.raw,
    "patterncache__pump_weather__ten_minutes": Warehouse.ten_minutes,
    "patterncache__pump_weather__runs": Warehouse.runs,
}
_WAREHOUSE = "warehouse.db"
_RESULT = "xcomEntries/return_value?deserialize=true&stringify=false"


class Count(NamedTuple):
    dag: str
    counted: str
    found: int
    expected: int


@dataclass
class Examples:
    airflow: LocalAirflow
    simulator: Simulator

    @property
    def warehouse(self) -> Path:
        """The SQLite file with the loads' tables."""
        return self.airflow.home / _WAREHOUSE

    def check(self) -> list[Count]:
        """Wait for each example's first run, and count what it did."""
        counts = [Count(dag, what, self._count(dag, task, what), expected) for dag, task, what, expected in _EXAMPLES]
        warehouse = Warehouse(self.warehouse, self.simulator.plant)
        for dag_id, compare in _LOADS.items():
            first_slice = self.airflow.api(f"{self._first_run(dag_id)}/pin/{_RESULT}")["value"][0]
            until = datetime.fromisoformat(first_slice["until"])
            counts.append(Count(dag_id, "rows equal to PI", *compare(warehouse, until)))
        return counts

    def _count(self, dag_id: str, task_id: str, what: str) -> int:
        route = self._first_run(dag_id)
        tasks = self.airflow.api(route)["task_instances"]
        indexes = [task["map_index"] for task in tasks if task["task_id"] == task_id and task["state"] == "success"]
        if what == "mapped tasks":
            return len(indexes)
        results = (self.airflow.api(f"{route}/{task_id}/{_RESULT}&map_index={index}") for index in indexes)
        return sum(result["value"][what] for result in results)

    def _first_run(self, dag_id: str) -> str:
        """Waits for it to succeed, and returns the route of its tasks."""
        run = self.airflow.wait_for(f"a run of {dag_id}", lambda: self._finished_run(dag_id))
        route = f"dags/{dag_id}/dagRuns/{quote(run['dag_run_id'])}/taskInstances"
        if run["state"] != "success":
            tasks = self.airflow.api(route)["task_instances"]
            failed = ", ".join(task["task_id"] for task in tasks if task["state"] == "failed")
            raise DemoError(f"{dag_id} failed in {failed}; to keep the logs, run the demo with --home FOLDER")
        return route

    def _finished_run(self, dag_id: str) -> Any:
        runs = self.airflow.api(f"dags/{dag_id}/dagRuns?order_by=run_after&limit=1")["dag_runs"]
        return next((run for run in runs if run["state"] in ("success", "failed")), None)


def example_dags() -> Path:
    """A wheel carries them in this package, and a checkout at its top."""
    packaged = Path(__file__).with_name("dags")
    return packaged if packaged.is_dir() else Path(__file__).parents[2] / "dags"


def _stall_a_collector(plant: Plant) -> None:
    """So that there are silent streams to see."""
    since = clock.now() - timedelta(hours=3)
    for pump in (4, 8, 12):
        plant.stall(rf"North\Site 001\Pump Hall\Pump {pump:04}\Motor", "Current", since)


@contextmanager
def running_examples(home: Path | None, port: int | None) -> Iterator[Examples]:
    if port and free_port(port) != port:
        raise DemoError(f"port {port} is in use; choose another with --port")
    login = ("demo", secrets.token_urlsafe(12))
    with ExitStack() as stack:
        home = home or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="patterncache-demo-")))
        # A steady address, because to a cache that is kept in --home another port is another host.
        plant, steady = generate_plant(SITES, PUMPS), free_port(8766)
        _stall_a_collector(plant)
        simulator = stack.enter_context(Simulator(plant, steady, Behaviour(request_latency=0.03), login))
        connection = {"conn_type": "piwebapi", "host": simulator.url, "login": login[0], "password": login[1]}
        warehouse = {"conn_type": "sqlite", "host": str(home.absolute() / _WAREHOUSE)}
        settings = {
            "AIRFLOW_CONN_PIWEBAPI_DEFAULT": json.dumps(connection),
            "AIRFLOW_CONN_WAREHOUSE": json.dumps(warehouse),
        }
        chosen = port or free_port(8080 if port is None else 0)
        airflow = stack.enter_context(LocalAirflow(home, example_dags(), settings, chosen))
        log.info("Starting Airflow in %s", airflow.home)
        airflow.run("db", "migrate")
        airflow.start({dag_id for dag_id, *_ in _EXAMPLES} | _LOADS.keys())
        yield Examples(airflow, simulator)
