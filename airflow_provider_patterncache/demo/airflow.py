"""A whole Airflow as child processes, on loopback, with a home folder of its own."""

from __future__ import annotations

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import psutil
import requests

from airflow_provider_patterncache.exceptions import PatternCacheError

T = TypeVar("T")


class DemoError(PatternCacheError):
    """Airflow did not start, or an example did not finish."""


def free_port(preferred: int = 0) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", preferred))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class LocalAirflow:
    """
    Not ``airflow standalone``, whose log servers listen on every interface.

    :param settings: Environment variables. None of the caller's ``AIRFLOW*`` ones are passed on.
    :param prefix: A path for ``[api] base_url``, such as ``/airflow``.
    """

    def __init__(self, home: Path, dags: Path, settings: Mapping[str, str], port: int, prefix: str = "") -> None:
        self.home, self.url = home.absolute(), f"http://127.0.0.1:{port}{prefix}"
        self.passwords = {user: secrets.token_urlsafe(9) for user in ("admin", "viewer")}
        self.processes: dict[str, psutil.Popen] = {}
        self._http = requests.Session()
        self._http.trust_env = False
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.lstrip("_").startswith("AIRFLOW")},
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
            "no_proxy": "127.0.0.1,localhost",
            "AIRFLOW_HOME": str(self.home),
            "AIRFLOW__CORE__DAGS_FOLDER": str(dags),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__CORE__PARALLELISM": "6",
            "AIRFLOW__CORE__TEST_CONNECTION": "Enabled",
            "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin,viewer:viewer",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(self.home / "passwords.json"),
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{self.url}/execution/",
            "AIRFLOW__API__HOST": "127.0.0.1",
            "AIRFLOW__API__PORT": str(port),
            "AIRFLOW__API__BASE_URL": f"{self.url}/",
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_urlsafe(64),
            "AIRFLOW__DAG_PROCESSOR__REFRESH_INTERVAL": "5",
            "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.25",
            **settings,
        }

    def __enter__(self) -> Self:
        (self.home / "logs").mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.home / "passwords.json").touch(mode=0o600)
        (self.home / "passwords.json").write_text(json.dumps(self.passwords))
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(*self.processes)

    def start(self, dag_ids: set[str]) -> None:
        """The scheduler comes last, so that DAGs which wait for an Asset are known before its first event."""
        self.spawn("api-server", "api-server")
        self.spawn("dag-processor", "dag-processor")
        self.spawn("triggerer", "triggerer", "--skip-serve-logs")
        self.wait_for_dags(dag_ids)
        self.spawn("scheduler", "scheduler", "--skip-serve-logs")

    def wait_for_dags(self, dag_ids: set[str]) -> None:
        self.wait_for("the API server", self._log_in)
        self.wait_for("the DAGs", lambda: self._has_dags(dag_ids))

    def run(self, *arguments: str) -> str:
        """Run an ``airflow`` command to its end, and return what it printed."""
        command = [sys.executable, "-m", "airflow", *arguments]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True, check=False)
        if done.returncode:
            raise DemoError(f"'airflow {' '.join(arguments)}' failed:\n{(done.stdout + done.stderr)[-3000:]}")
        return done.stdout

    def spawn(self, name: str, *arguments: str, **settings: str) -> None:
        with (self.home / "logs" / f"{name}.log").open("ab") as log:
            # In a session of its own, so that Ctrl-C reaches only this process, which then stops them in order.
            self.processes[name] = psutil.Popen(
                [sys.executable, "-m", "airflow", *arguments],
                env={**self.environment, **settings},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def stop(self, *names: str) -> None:
        family: list[psutil.Process] = []
        own = [self.processes.pop(name) for name in names]
        for process in own:
            with suppress(psutil.NoSuchProcess):
                family += [process, *process.children(recursive=True)]
                process.terminate()
        try:
            psutil.wait_procs(family, timeout=5)
        finally:
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            for process in own:
                process.wait()

    def api(self, route: str, method: str = "GET", **body: Any) -> Any:
        """Call the REST API as the admin."""
        reply = self._http.request(method, f"{self.url}/api/v2/{route}", json=body or None, timeout=60)
        if not reply.ok:
            raise DemoError(f"{method} {route} answered {reply.status_code}: {reply.text[:500]}")
        return reply.json() if reply.content else None

    def token(self, user: str) -> str:
        login = {"username": user, "password": self.passwords[user]}
        reply = self._http.post(f"{self.url}/auth/token", json=login, timeout=60)
        reply.raise_for_status()
        return str(reply.json()["access_token"])

    def wait_for(self, what: str, look: Callable[[], T | None], seconds: float = 240) -> T:
        """The first true result of ``look``. Fails early if a part of Airflow has stopped."""
        deadline = time.monotonic() + seconds
        while not (found := look()):
            for name, process in self.processes.items():
                if process.poll() is not None:
                    log = (self.home / "logs" / f"{name}.log").read_text(errors="replace")
                    raise DemoError(f"Airflow's {name} stopped:\n{log[-3000:]}")
            if time.monotonic() > deadline:
                raise DemoError(f"waited {seconds:g} seconds for {what}; the logs are in {self.home / 'logs'}")
            time.sleep(0.4)
        return found

    def _log_in(self) -> bool:
        with suppress(requests.RequestException):
            self._http.headers["Authorization"] = f"Bearer {self.token('admin')}"
            return True
        return False

    def _has_dags(self, dag_ids: set[str]) -> bool:
        for error in self.api("importErrors")["import_errors"]:
            raise DemoError(f"{error['filename']} did not load:\n{error['stack_trace']}")
        return dag_ids <= {dag["dag_id"] for dag in self.api("dags?limit=100")["dags"]}
