"""Throw-away servers from the installed binaries, on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import pytest

from airflow_provider_patterncache.demo.airflow import free_port


def unavailable(what):
    """Skip, except where everything is meant to be installed."""
    if os.environ.get("PATTERNCACHE_REQUIRE_ALL"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed")


def program(name, *folders):
    return shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]])) or unavailable(name)


def eventually(look, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(command, port, **options):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    try:
        eventually(lambda: is_listening(port))
        yield process
    finally:
        process.terminate()
        process.wait()


class Postgres:
    def __enter__(self):
        initdb = program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
        self._bin = Path(initdb).resolve().parent
        self._folder = Path(tempfile.mkdtemp(prefix="patterncache-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        self.port, self.password = free_port(), "p@ss:/%" + secrets.token_hex(8)
        (self._folder / "password").write_text(self.password)
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-D", "data", "-U", "tester", "--pwfile=password", "-A", "md5", "-E", "UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"
        self._run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "start")

    def stop(self):
        """Like a crash."""
        self._run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    def new_database(self):
        """As the fields of an Airflow connection."""
        name = f"test_{secrets.token_hex(4)}"
        self._administer(f"CREATE DATABASE {name}")
        address = {"host": "127.0.0.1", "port": self.port, "schema": name}
        return {"conn_type": "postgres", "login": "tester", "password": self.password, **address}

    def drop_database(self, name):
        self._administer(f"DROP DATABASE {name} WITH (FORCE)")

    def address(self, database):
        """What follows the scheme in its URL."""
        return f"tester:{quote(self.password, safe='')}@127.0.0.1:{self.port}/{database}"

    def _administer(self, statement):
        import psycopg

        with psycopg.connect(f"postgresql://{self.address('postgres')}", autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, name, *arguments):
        command = [self._bin / name, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)
