"""The store's format: how it is made, chosen and kept."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from airflow_provider_patterncache.environment.connections import store_url
from airflow_provider_patterncache.exceptions import ConfigurationError, StoreVersionError
from airflow_provider_patterncache.store import schema, tables
from airflow_provider_patterncache.store.sql import Sql
from airflow_provider_patterncache.store.store import Store
from tests.support.patterns import pump, pump_weather, pumps
from tests.support.processes import in_process

FORMATS = Path(__file__).parents[1] / "formats"


def test_the_migrations_make_exactly_the_declared_tables(both_stores, store):
    with store.sql.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": tables.VERSION_TABLE})
        assert compare_metadata(context, tables.metadata) == []
    assert ScriptDirectory(str(Path(schema.__file__).with_name("migrations"))).get_heads() == [schema.VERSION]


def test_upgrades_started_at_once_all_succeed(both_stores, hook):
    upgrades = [in_process(lambda: schema.upgrade(Sql(store_url()))) for _ in range(4)]
    assert [(upgrade.join(60), upgrade.exitcode)[1] for upgrade in upgrades] == [0] * 4
    assert hook.build(pumps()).matches == 20


@pytest.mark.parametrize(("version", "said"), [("9999", "newer release"), ("0000", "patterncache db upgrade")])
def test_another_format_is_refused(both_stores, store, version, said):
    with store.sql.write() as connection:
        connection.execute(sa.text(f"UPDATE {tables.VERSION_TABLE} SET version_num = '{version}'"))
    with pytest.raises(StoreVersionError, match=said):
        Store(store_url())


def test_the_default_store_is_a_file_in_airflow_home(monkeypatch, tmp_path):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    assert store_url().database == str(tmp_path / "patterncache.db")


@pytest.mark.parametrize(
    "setting",
    [
        ("AIRFLOW__CORE__EXECUTOR", "CeleryExecutor"),
        ("AIRFLOW__CORE__EXECUTOR", "LocalExecutor,k:some.package.KubernetesExecutor"),
        ("AIRFLOW_IS_K8S_EXECUTOR_POD", "True"),
        ("AIRFLOW_IS_EXECUTOR_CONTAINER", "true"),
    ],
)
def test_sqlite_is_refused_under_an_executor_with_several_machines(hook, monkeypatch, setting):
    monkeypatch.setenv(*setting)
    with pytest.raises(ConfigurationError, match="store_conn_id"):
        hook.build(pumps())


def test_a_store_connection_that_is_missing_is_an_error(hook, monkeypatch):
    monkeypatch.setenv("AIRFLOW__PATTERNCACHE__STORE_CONN_ID", "nowhere")
    with pytest.raises(ConfigurationError, match="'nowhere' is not defined"):
        hook.matches(pumps())


def test_there_is_a_stored_sample_of_this_format():
    assert (FORMATS / f"{schema.VERSION}.sql").exists()


@pytest.mark.parametrize("dump", sorted(FORMATS.glob("*.sql")), ids=lambda dump: dump.stem)
def test_a_store_of_each_format_opens_whole(hook, connect, dump):
    """Each sample holds two builds of the small plant, one pump apart, with a watermark and a bookmark."""
    with closing(sqlite3.connect(store_url().database)) as database:
        database.executescript(dump.read_text())
        with database:  # it may be any age by now
            database.execute("UPDATE patterncache_bookmarks SET seen_at = datetime('now')")
    schema.upgrade(Sql(store_url()))
    connect(host="http://127.0.0.1:1/piwebapi")
    rows = list(hook.matches(pump_weather(), "read").rows())
    assert rows == json.loads(dump.with_suffix(".json").read_text())
    assert [match.row() for match in hook.lookup(pump_weather(), "read", pump=pump(2))] == rows[:1]
    assert hook.watermarks(pump_weather(), "lake").get() == {rows[0]["key"]: datetime(2027, 1, 1, tzinfo=UTC)}
    assert [change.kind for change in hook.changes(pump_weather(), "erp")] == ["removed"]
