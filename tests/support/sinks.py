"""
A table of each kind, for tests of whatever writes to one.

Every test has these fixtures. ``destination`` runs a test on each kind, and ``only("sqlite", "delta")`` narrows that.
A process that has used Delta cannot use it in a fork.
"""

import json
import secrets
import shutil
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path

import pytest
import sqlalchemy as sa

from airflow_provider_patterncache.definitions.target import Target
from tests.support.servers import S3, MariaDb, unavailable

SQL_KINDS = ("sqlite", "postgresql", "mariadb")
KINDS = (*SQL_KINDS, "delta", "s3")


def only(*kinds):
    return pytest.mark.parametrize("destination", kinds, indirect=True)


class SqlTable:
    def __init__(self, kind, connection, table="readings"):
        self.kind, self.connection = kind, connection
        self.target = Target(table=table, conn_id="warehouse")

    def named(self, table):
        """Another table on the same server."""
        return SqlTable(self.kind, self.connection, table)

    def run(self, work):
        """Call ``work`` with a connection, and commit."""
        from airflow_provider_patterncache.environment.connections import find_connection, sql_engine

        engine = sql_engine(find_connection("warehouse"))
        try:
            with engine.begin() as connection:
                return work(connection)
        finally:
            engine.dispose()

    def query(self, statement):
        def work(connection):
            result = connection.exec_driver_sql(statement)
            return [dict(row) for row in result.mappings()] if result.returns_rows else None

        return self.run(work)

    def read(self):
        """Its rows as dicts, in no set order, with aware times and true Booleans on every server."""

        def plain(cell, column):
            if isinstance(cell, datetime):
                return cell.astimezone(UTC) if cell.tzinfo else cell.replace(tzinfo=UTC)
            return bool(cell) if cell is not None and getattr(column.type, "display_width", None) == 1 else cell

        def work(connection):
            table = self._reflect(connection)
            rows = connection.execute(sa.select(table))
            return [{c.name: plain(cell, c) for c, cell in zip(table.c, row, strict=True)} for row in rows]

        return self.run(work)

    def drop(self):
        self.run(lambda connection: self._reflect(connection).drop(connection))

    def _reflect(self, connection):
        def as_floats(inspector, table, column):
            if isinstance(column["type"], sa.Float):
                column["type"].asdecimal = False

        schema, _, name = self.target.table.rpartition(".")
        listeners = [("column_reflect", as_floats)]
        return sa.Table(name, sa.MetaData(), schema=schema or None, autoload_with=connection, listeners=listeners)


class DeltaFolder:
    def __init__(self, location, server=None):
        self.kind, self._server = "s3" if server else "delta", server
        self.connection = server and server.connection()
        self.target = Target(delta=location, conn_id="warehouse" if server else None)

    def named(self, table):
        return DeltaFolder(f"{self.target.delta.rpartition('/')[0]}/{table}", self._server)

    def open(self):
        from deltalake import DeltaTable

        options = self._server and {
            "aws_endpoint_url": self._server.url,
            "aws_access_key_id": self._server.key,
            "aws_secret_access_key": self._server.secret,
            "aws_region": "us-east-1",
            "allow_http": "true",
        }
        return DeltaTable(self.target.delta, storage_options=options)

    def read(self):
        """Its rows as dicts, in no set order, without the column that partitions it."""
        import pyarrow as pa

        table = self.open()
        return pa.table(table.scan()).drop_columns(table.metadata().partition_columns).to_pylist()

    def files(self, ending="", within=""):
        """Every file that is stored, whether or not the table's latest version has it."""
        if self._server:
            listing = self._server.client().list_objects_v2(Bucket="lake", Prefix=self.target.delta.split("/", 3)[3])
            names = [found["Key"] for found in listing["Contents"]]
        else:
            names = map(str, Path(self.target.delta).rglob("*"))
        return [name for name in names if name.endswith(ending) and within in name]

    def drop(self):
        if self._server:
            self._server.client().delete_objects(Bucket="lake", Delete={"Objects": [{"Key": k} for k in self.files()]})
        else:
            shutil.rmtree(self.target.delta)


@pytest.fixture(scope="session")
def mariadb():
    if not find_spec("airflow.providers.mysql"):
        unavailable("Airflow's MySQL provider")
    with MariaDb() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    if not find_spec("moto"):
        unavailable("moto")
    with pytest.MonkeyPatch.context() as patch, S3() as server:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")  # so that no client looks beyond this server
        yield server


@pytest.fixture(params=KINDS)
def destination(request, sim, tmp_path, monkeypatch):
    """A table that does not exist yet: its ``target``, and ``read()`` and ``drop()`` for when it does."""
    kind, fixture = request.param, request.getfixturevalue
    if kind == "sqlite":
        table = SqlTable(kind, {"conn_type": "sqlite", "host": str(tmp_path / "warehouse.db")})
    elif kind == "postgresql":
        table = SqlTable(kind, fixture("postgres_database"))
    elif kind == "mariadb":
        table = SqlTable(kind, fixture("mariadb").new_database())
    elif kind == "delta":
        table = DeltaFolder(str(tmp_path / "lake/readings"))
    else:
        table = DeltaFolder(f"s3://lake/{secrets.token_hex(4)}/readings", fixture("s3"))
    if table.connection:
        monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", json.dumps(table.connection))
    return table


@pytest.fixture
def sink_for(hook):
    """Opens a destination's sink, and closes it after the test."""
    from airflow_provider_patterncache.environment.sinks import open_sink

    with ExitStack() as stack:
        yield lambda table: stack.enter_context(closing(open_sink(table.target, hook.get_conn())))


@pytest.fixture
def sink(destination, sink_for):
    return sink_for(destination)


@pytest.fixture
def export(hook):
    """Exports a pattern to a destination, or to wherever the keywords say."""

    def run(pattern, destination=None, **given):
        where = destination.target.model_dump() if destination else {}
        return hook.export(pattern, **{**where, **given})

    return run
