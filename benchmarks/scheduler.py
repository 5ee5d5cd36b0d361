"""Through a real Airflow: the build's DAG, consumers' tasks, XCom, and the page."""

import os
import shutil
import time
from datetime import datetime
from functools import partial
from operator import itemgetter
from pathlib import Path
from statistics import median
from typing import Any

import requests
from more_itertools import map_reduce

from airflow_provider_patterncache.demo.airflow import LocalAirflow, free_port
from airflow_provider_patterncache.simulator import generate_plant
from benchmarks.builds import WANTED, build
from benchmarks.commands import write_definitions
from benchmarks.harness import HOOK, Server, duration, measure, row, serving, table
from benchmarks.million import PUMP
from benchmarks.reads import search_live
from tests.support import rest

LATER = {"every": "6 hours", "starts": "2099-01-01"}
ROUTES = [
    "", "?open=bench", "?dag=patterncache__bench", "live", "schedule", "caches/bench/matches",
    "caches/bench/matches?start=LAST", "caches/bench/matches?search=pump+0077", "caches/bench/matches?search=no+such",
    "caches/bench/matches.csv", f"caches/bench/why?element={PUMP}",
]  # fmt: skip


def _seconds(record: dict[str, Any]) -> float:
    return (datetime.fromisoformat(record["end_date"]) - datetime.fromisoformat(record["start_date"])).total_seconds()


def _run(airflow: LocalAirflow, dag_id: str) -> dict[str, Any]:
    run = rest.finished(airflow, dag_id, rest.trigger(airflow, dag_id))
    if run["state"] != "success":
        raise RuntimeError(f"{dag_id} failed")
    return run


def _page(airflow: LocalAirflow, route: str, repeats: int) -> str:
    headers, spans = {"Authorization": f"Bearer {airflow.token('admin')}"}, []
    for _ in range(repeats):
        started = time.perf_counter()
        requests.get(f"{airflow.url}/patterncache/{route}", headers=headers, timeout=600).raise_for_status()
        spans.append(time.perf_counter() - started)
    return duration(median(spans))


def _one_size(server: Server, home: Path, size: int) -> dict[str, str]:
    dags = shutil.copytree(Path(__file__).with_name("dags"), home / "dags")
    (dags / "patterns").mkdir(exist_ok=True)
    write_definitions(dags / "patterns/bench.yaml", ["bench"], cache=LATER)
    settings = {name: value for name, value in os.environ.items() if "_CONN_" in name}
    server.warm(search_live)
    found = {"Build through the Python API": duration(measure(build).seconds)}
    with LocalAirflow(
        home, dags, settings | {"AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "9999"}, free_port()
    ) as airflow:
        airflow.run("db", "migrate")
        airflow.start({"patterncache__bench", "through_the_store"})
        _run(airflow, "through_the_store")  # the first run after a start is slow for Airflow's own reasons
        found["Build through the scheduler"] = duration(_seconds(_run(airflow, "patterncache__bench")))
        tasks = rest.tasks(airflow, _run(airflow, "through_the_store"))
        if size <= 100_000:
            tasks += rest.tasks(airflow, _run(airflow, "through_xcom"))
        tasks.sort(key=itemgetter("start_date"))
        for task_id, spans in map_reduce(tasks, itemgetter("task_id"), _seconds).items():
            found[f"Task `{task_id}`" + (", the longest" if len(spans) > 1 else "")] = duration(max(spans))

        many = [f"cache_{number}" for number in range(499)]
        (dags / "many").mkdir()
        write_definitions(dags / "many/many.yaml", many, cache=LATER)
        (dags / "many.py").write_text((dags / "caches.py").read_text().replace('"patterns"', '"many"'))
        one_site = [WANTED.model_copy(update={"name": name, "root": PUMP, "allow_empty": True}) for name in many]
        server.costs(0, 0)
        measure(lambda: len([HOOK.build(each) for each in one_site]))
        server.costs(0.03)
        airflow.wait_for("500 DAGs", lambda: airflow.api("dags?limit=1")["total_entries"] > 500)
        found["Page `/`, the first time"] = _page(airflow, "", 1)
        for route in ROUTES:
            slow = "csv" in route or "why" in route
            found[f"Page `/{route.replace(PUMP, 'PATH')}`"] = _page(
                airflow, route.replace("LAST", str(size - 50)), 1 if slow else 3
            )
    return found


def run(scale: int) -> None:
    sizes, results = (100_000 // scale, 1_000_000 // scale), []
    for size in sizes:
        with serving(partial(generate_plant, size // 1000, 1000)) as server:
            results.append(_one_size(server, Path(os.environ["AIRFLOW_HOME"], f"airflow-{size}"), size))
    table("On a real Airflow; the page has 500 built caches", "Work", *(f"{size:,} matches" for size in sizes))
    for work in results[0]:
        row(work, *(result.get(work, "not run") for result in results))
