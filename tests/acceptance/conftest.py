"""One real Airflow, under a path prefix and with FAB's per-DAG rights, for the scheduler's and the page's tests."""

import json
import os
import shutil
import subprocess
import sys
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from airflow_provider_patterncache.demo.airflow import LocalAirflow, free_port
from airflow_provider_patterncache.simulator import Simulator, generate_plant

PASSWORD = "simulator-password"
MARKUP = "<img src=x onerror=document.title=1337>"

# In one process, since each command takes seconds to start.
RUN_COMMANDS = """
import json, sys
from airflow.cli.cli_parser import get_parser
for command in json.loads(sys.argv[1]):
    arguments = get_parser().parse_args(command)
    arguments.func(arguments)
"""


@dataclass
class Site:
    airflow: LocalAirflow
    simulator: Simulator
    connections: dict
    gates: dict = field(default_factory=lambda: defaultdict(threading.Event))
    """A search for 'Gate*' or 'Slow*' waits until the gate of that name is set."""

    def hold(self, request):
        if (name := request.query.get("nameFilter", [""])[0]) in ("Gate*", "Slow*"):
            self.gates[name].wait(600)


@pytest.fixture(scope="session")
def site(tmp_path_factory, request):
    """Its store is SQLite, or with PATTERNCACHE_SITE_STORE=postgresql that."""
    home, plant = tmp_path_factory.mktemp("airflow"), generate_plant(1, 1025)
    dags = shutil.copytree(Path(__file__).with_name("dags"), home / "dags")
    for name in ("Gate 1", "Slow 1", f"Valve {MARKUP}", *(f"Valve {number}" for number in range(60))):
        plant.add_element(name)
    settings = {
        "AIRFLOW__CORE__AUTH_MANAGER": "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager",
        "AIRFLOW__FAB__AUTH_RATE_LIMITED": "false",
        "AIRFLOW__PATTERNCACHE__STORE_CONN_ID": "store",
        "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "20",
    }
    with (
        Simulator(plant, login=("user", PASSWORD)) as simulator,
        LocalAirflow(home, dags, settings, free_port(), prefix="/af") as airflow,
    ):
        pi = {"conn_type": "piwebapi", "host": simulator.url, "login": "user", "extra": {"timeout": 600}}
        connections = {
            "piwebapi_default": {**pi, "password": PASSWORD},
            "wrong_login": {**pi, "password": f"not-{PASSWORD}"},
            "nobody_home": {**pi, "host": f"http://127.0.0.1:{free_port()}", "extra": {"retries": 0}},
            "store": {"conn_type": "sqlite", "host": str(home / "store.db")},
            "warehouse": {"conn_type": "sqlite", "host": str(home / "warehouse.db")},
        }
        if os.environ.get("PATTERNCACHE_SITE_STORE") == "postgresql":
            connections["store"] = request.getfixturevalue("postgres").new_database()
        found = Site(airflow, simulator, connections)
        simulator.before_request = found.hold
        airflow.passwords["outsider"] = "outsider-password"
        airflow.run("db", "migrate")
        _set_up(airflow, connections)
        airflow.start({"on_change"})
        yield found
        for gate in list(found.gates.values()):
            gate.set()


def _set_up(airflow, connections):
    """The connections go in Airflow's database. The outsider may read one DAG."""
    commands = [["connections", "add", name, "--conn-json", json.dumps(fields)] for name, fields in connections.items()]
    commands += [["sync-perm"], ["roles", "create", "Outsider"]]
    commands += [["roles", "add-perms", "Outsider", "-a", "can_read", "-r", "Website", "Plugins"]]
    commands += [["roles", "add-perms", "Viewer", "-a", "can_read", "-r", "Plugins"]]
    for user, role in (("admin", "Admin"), ("viewer", "Viewer"), ("outsider", "Outsider")):
        names = ["-u", user, "-f", user, "-l", "account", "-e", f"{user}@example.invalid"]
        commands.append(["users", "create", *names, "-r", role, f"--password={airflow.passwords[user]}"])
    subprocess.run([sys.executable, "-c", RUN_COMMANDS, json.dumps(commands)], env=airflow.environment, check=True)


@pytest.fixture
def airflow(site):
    return site.airflow


@pytest.fixture
def hook(site, monkeypatch):
    """In this process, with the site's connections, store and definitions."""
    from airflow_provider_patterncache import PatternCacheHook

    for name, fields in site.connections.items():
        monkeypatch.setenv(f"AIRFLOW_CONN_{name.upper()}", json.dumps(fields))
    monkeypatch.setenv("AIRFLOW__PATTERNCACHE__STORE_CONN_ID", "store")
    monkeypatch.setenv("AIRFLOW__PATTERNCACHE__DEFINITIONS", str(site.airflow.home / "dags/patterns"))
    return PatternCacheHook()
