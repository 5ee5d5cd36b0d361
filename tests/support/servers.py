"""Throw-away servers from the installed binaries, on loopback."""

import getpass
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import quote

import pytest
import requests
import sqlalchemy as sa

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


@contextmanager
def frozen_at(words):
    """Stop the PostgreSQL backend that is first sent a statement with these words, until the block ends."""
    stopped = []

    def freeze(connection, cursor, statement, *_):
        if words in statement and not stopped:
            stopped.append(cursor.connection.info.backend_pid)
            os.kill(stopped[0], signal.SIGSTOP)

    sa.event.listen(sa.Engine, "before_cursor_execute", freeze)
    try:
        yield
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", freeze)
        for backend in stopped:
            os.kill(backend, signal.SIGCONT)


class MariaDb:
    def __enter__(self):
        server = program("mariadbd", "/usr/sbin")
        self._stack = ExitStack()
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="patterncache-mariadb-")))
        self.port, self.password = free_port(), "p@ss:/%" + secrets.token_hex(8)
        options = ["--no-defaults", f"--datadir={folder / 'data'}", f"--user={getpass.getuser()}"]
        options += ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0", "--debug-no-sync"]
        install = [program("mariadb-install-db"), *options, "--skip-test-db"]
        subprocess.run(install, check=True, capture_output=True)
        (folder / "login.sql").write_text(f"GRANT ALL ON *.* TO tester@'127.0.0.1' IDENTIFIED BY '{self.password}';")
        options += [f"--port={self.port}", "--bind-address=127.0.0.1", f"--socket={folder / 'socket'}"]
        self._stack.enter_context(serving([server, *options, f"--init-file={folder / 'login.sql'}"], self.port))
        return self

    def __exit__(self, *_):
        self._stack.close()

    def new_database(self):
        """As the fields of an Airflow connection."""
        import MySQLdb

        name = f"test_{secrets.token_hex(4)}"
        with MySQLdb.connect(host="127.0.0.1", port=self.port, user="tester", password=self.password) as connection:
            connection.cursor().execute(f"CREATE DATABASE {name}")
        address = {"host": "127.0.0.1", "port": self.port, "schema": name}
        return {"conn_type": "mysql", "login": "tester", "password": self.password, **address}


class S3:
    """moto's server, with the bucket ``lake``."""

    def __enter__(self):
        self._stack, port = ExitStack(), free_port()
        self.url = f"http://127.0.0.1:{port}"
        command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
        self._stack.enter_context(serving(command, port))
        self.key, self.secret = "tester", secrets.token_hex(20)
        self.client().create_bucket(Bucket="lake")
        return self

    def __exit__(self, *_):
        self._stack.close()

    @contextmanager
    def checking_keys(self):
        """Otherwise it takes any key. It knows none, so it then refuses them all."""
        requests.post(f"{self.url}/moto-api/reset-auth", data=b"0").raise_for_status()
        try:
            yield
        finally:
            requests.post(f"{self.url}/moto-api/reset-auth", data=b"inf").raise_for_status()

    def client(self):
        import boto3

        keys = {"aws_access_key_id": self.key, "aws_secret_access_key": self.secret}
        return boto3.client("s3", endpoint_url=self.url, region_name="us-east-1", **keys)

    def connection(self):
        """As the fields of an Airflow connection."""
        return {"conn_type": "aws", "login": self.key, "password": self.secret, "extra": {"endpoint_url": self.url}}
