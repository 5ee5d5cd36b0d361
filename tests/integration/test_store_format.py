"""The store's format: how it is made, chosen and kept."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from airflow_provider_patterncache.environment.connections import store_url
from airflow_provider_patterncache.exceptions import ConfigurationError, StoreVersionError
from airflow_provider_patterncache.store import schema, tables
from airflow_provider_patterncache.store.sql import Sql
from airflow_provider_patterncache.store.store import Store
from tests.formats.write_consumers import PUMPS, RUN, scene, windows_of_run
from tests.support.consumers import Table
from tests.support.patterns import MONDAY, pump, pump_weather, pumps
from tests.support.processes import in_process

FORMATS = Path(__file__).parents[1] / "formats"
MIGRATIONS = str(Path(schema.__file__).with_name("migrations"))


def test_the_migrations_make_exactly_the_declared_tables(both_stores, store):
    with store.sql.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": tables.VERSION_TABLE})
        assert compare_metadata(context, tables.metadata) == []
    assert ScriptDirectory(MIGRATIONS).get_heads() == [schema.VERSION]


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


def restore(dump):
    """Put a sample, which is a SQLite dump, into the configured store in its own format, and upgrade that."""
    sample, sql = sa.create_engine("sqlite://"), Sql(store_url())
    with sample.connect() as source, sql.write() as connection:
        source.connection.executescript(dump.read_text())
        source.exec_driver_sql("UPDATE patterncache_bookmarks SET seen_at = datetime('now')")  # it may be any age
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", MIGRATIONS)
        command.upgrade(config, dump.stem)
        old, new = sa.MetaData(), sa.MetaData()
        old.reflect(source)
        new.reflect(connection)
        if not sql.is_sqlite:
            connection.exec_driver_sql("SET LOCAL TIME ZONE 'UTC'")
        for table in (table for table in new.sorted_tables if table.name != tables.VERSION_TABLE):
            if rows := source.execute(old.tables[table.name].select()).mappings().all():
                connection.execute(table.insert(), rows)
            if rows and not sql.is_sqlite and (serial := table.autoincrement_column) is not None:
                sequence = sa.func.pg_get_serial_sequence(table.name, serial.name)
                connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(serial))))
    sample.dispose()
    assert schema.upgrade(sql) == dump.stem


def test_there_is_a_stored_sample_of_this_format():
    assert (FORMATS / f"{schema.VERSION}.sql").exists()


@pytest.mark.parametrize("dump", sorted(FORMATS.glob("consumers/*.sql")), ids=lambda dump: dump.stem)
def test_the_consumers_of_each_format_go_on_where_they_were(both_stores, hook, sim, frozen, dump):
    restore(dump)
    sim.plant, frames = scene()
    read_to, now = RUN - timedelta(minutes=1), frozen(seconds=(RUN - MONDAY).total_seconds() + 600)
    until = now - timedelta(minutes=1)
    assert list(hook.watermarks(PUMPS, "values").get().values()) == [read_to] * 2
    sim.plant.close_event_frame(frames["late"], RUN - timedelta(hours=2))
    sim.plant.close_event_frame(frames["old"], RUN)
    for consumer in ("frames", "pairs"):
        assert {w.frame.name: (w.start, w.end, w.closing) for w in windows_of_run(consumer, now)} == {
            "Batch open": (read_to, until, False),
            "Batch old": (read_to, RUN, False),
            "Batch late": (RUN - timedelta(hours=2), RUN - timedelta(hours=2), True),
        }
        assert windows_of_run(consumer, now) == []

    table = Table()
    sim.reset_stats()
    for _ in range(9):
        table.run(hook, PUMPS, consumer="values", start="30 days")
        frozen(days=1)
    assert (table.windows[0].start, any(window.revised for window in table.windows)) == (read_to, False)
    assert sim.stats.values_sent < 2 * 8.1 * 1440
    assert [window.frame.name for window in windows_of_run("frames", frozen())] == ["Batch open"]


@pytest.mark.parametrize("dump", sorted(FORMATS.glob("*.sql")), ids=lambda dump: dump.stem)
def test_a_store_of_each_format_opens_whole(both_stores, hook, connect, dump):
    """Each sample holds two builds of the small plant, one pump apart, with a watermark and a bookmark."""
    restore(dump)
    connect(host="http://127.0.0.1:1/piwebapi")
    rows = list(hook.matches(pump_weather(), "read").rows())
    assert rows == json.loads(dump.with_suffix(".json").read_text())
    assert [match.row() for match in hook.lookup(pump_weather(), "read", pump=pump(2))] == rows[:1]
    assert hook.watermarks(pump_weather(), "lake").get() == {rows[0]["key"]: datetime(2027, 1, 1, tzinfo=UTC)}
    assert [change.kind for change in hook.changes(pump_weather(), "erp")] == ["removed"]
