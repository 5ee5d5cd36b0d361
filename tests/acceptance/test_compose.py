"""
docker-compose.yaml's commands and settings, as plain processes: Celery, Redis, PostgreSQL and two workers.

Only addresses differ: every service name becomes 127.0.0.1 with a free port.
"""

import json
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from airflow_provider_patterncache.demo.airflow import LocalAirflow, free_port
from tests.support import rest
from tests.support.servers import program, serving

ROOT = Path(__file__).parents[2]
COMPOSE = (ROOT / "docker-compose.yaml").read_text()
# Left to Celery, one worker may take every slice.
ROUTING = """
def task_instance_mutation_hook(task_instance):
    if task_instance.map_index > 0:
        task_instance.queue = f"worker-{task_instance.map_index}"
"""


@pytest.fixture
def secrets(tmp_path):
    subprocess.run(
        [program("make"), "-s", "-f", ROOT / "Makefile", ".env", f"PYTHON={sys.executable}"], cwd=tmp_path, check=True
    )
    return dict(line.split("=", 1) for line in (tmp_path / ".env").read_text().splitlines())


def test_compose_accepts_the_file_which_has_health_checks_loopback_ports_and_no_secret_of_its_own(secrets, tmp_path):
    command = [program("docker-compose"), "-f", ROOT / "docker-compose.yaml", "--env-file", tmp_path / ".env", "config"]
    services = json.loads(subprocess.run([*command, "--format", "json"], capture_output=True, check=True).stdout)[
        "services"
    ]
    assert {name for name, service in services.items() if "healthcheck" not in service} == {"init"}
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {"127.0.0.1"}
    (tmp_path / ".env").write_text("")
    assert b"run make .env" in subprocess.run(command, capture_output=True, check=False).stderr


def as_local(text, secrets, database, ports):
    text = re.sub(r"airflow:\$\{POSTGRES_PASSWORD[^}]*}@postgres:5432/(\w+)", lambda found: database(found[1]), text)
    text = re.sub(r"(?<!\$)\$\{(\w+)[^}]*}", lambda found: secrets[found[1]], text).replace("$$", "$")
    for address, port in ports.items():
        text = text.replace(address, f"127.0.0.1:{port}")
    return yaml.safe_load(text.replace("0.0.0.0", "127.0.0.1"))["services"]


def test_a_build_spreads_over_two_workers_that_share_no_folder(secrets, postgres, tmp_path):
    names = {name: postgres.new_database()["schema"] for name in ("airflow", "patterncache")}
    ports = {address: free_port() for address in ("redis:6379", "simulator:8765", "api-server:8080")}
    services = as_local(COMPOSE, secrets, lambda name: postgres.address(names[name]), ports)
    redis_port, simulator_port, port = ports.values()
    wanted = shutil.ignore_patterns("example_[ipo]*", "*xcom.py")
    dags = shutil.copytree(ROOT / "dags", tmp_path / "dags", ignore=wanted)
    airflow = LocalAirflow(tmp_path / "main", dags, services["init"]["environment"], port)
    airflow.passwords["admin"] = secrets["ADMIN_PASSWORD"]
    redis = [
        program("redis-server"),
        *services["redis"]["command"][1:],
        "--bind",
        "127.0.0.1",
        "--port",
        str(redis_port),
    ]
    simulator = [*services["simulator"]["entrypoint"], "--port", str(simulator_port)]
    with ExitStack() as stack:
        stack.enter_context(serving(redis, redis_port, cwd=tmp_path))
        stack.enter_context(serving(simulator, simulator_port, env=airflow.environment))
        stack.enter_context(airflow)
        (airflow.home / "config").mkdir()
        (airflow.home / "config/airflow_local_settings.py").write_text(ROUTING)
        subprocess.run(services["init"]["command"], env=airflow.environment, check=True)
        for name in ("api-server", "dag-processor"):
            airflow.spawn(name, *services[name]["command"])
        airflow.spawn("triggerer", *services["triggerer"]["command"], "--skip-serve-logs")
        for name in ("worker-1", "worker-2"):
            own = {"AIRFLOW_HOME": str(tmp_path / name), "AIRFLOW__CORE__DAGS_FOLDER": str(tmp_path / name / "dags")}
            shutil.copytree(dags, tmp_path / name / "dags")
            options = ["--skip-serve-logs", "-H", name, "-q", f"default,{name}"]
            airflow.spawn(name, *services[name]["command"], *options, **own)
        airflow.wait_for_dags({"example_read_store", "patterncache__pump_weather"})
        logs = [airflow.home / f"logs/worker-{number}.log" for number in (1, 2)]
        airflow.wait_for("the workers", lambda: all(" ready." in log.read_text() for log in logs))
        airflow.spawn("scheduler", *services["scheduler"]["command"], "--skip-serve-logs")

        read = rest.result(airflow, rest.finished(airflow, "example_read_store"), "count_pumps")
        assert read["matches"] == 3000
        slices = [
            list(tmp_path.glob(f"worker-{number}/logs/dag_id=patterncache__pump_weather/*/task_id=build/map_index=*"))
            for number in (1, 2)
        ]
        assert sorted(map(len, slices)) == [1, 2]
        assert not list(tmp_path.glob("*/patterncache.db"))
