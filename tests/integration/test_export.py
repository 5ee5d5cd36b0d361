"""Flat rows in files and tables."""

import csv
import json

import pyarrow.parquet
import pytest
import sqlalchemy as sa

from airflow_provider_patterncache.environment.connections import find_connection, sql_engine
from airflow_provider_patterncache.exceptions import ConfigurationError, UnavailableError
from airflow_provider_patterncache.simulator import Fault
from tests.support.patterns import pump, pumps

NASTY = "=1+1), (2 -- %s :x"
STORED = {"rating": {"path": "Rating", "value": True}, "maker": {"path": "Manufacturer", "value": True}}
WANTED = pumps(attributes=STORED)


@pytest.fixture
def rows(hook, plant):
    plant.rename(pump(1), NASTY)
    plant.set_attribute(pump(2), "Manufacturer", 'O\'Neill; "Ünal"\nDROP TABLE pumps')
    plant.set_attribute(pump(3), "Rating", -5.5)
    plant.delete_attribute(pump(4), "Rating")
    return list(hook.matches(WANTED).rows())


@pytest.fixture(params=["sqlite", "postgresql"])
def warehouse(request, tmp_path, monkeypatch):
    on_disk = {"conn_type": "sqlite", "host": str(tmp_path / "warehouse.db")}
    connection = on_disk if request.param == "sqlite" else request.getfixturevalue("postgres_database")
    monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", json.dumps(connection))

    def query(sql):
        with sql_engine(find_connection("warehouse")).begin() as database:
            result = database.exec_driver_sql(sql)
            return [dict(row) for row in result.mappings()] if result.returns_rows else None

    return query


def test_json_lines_and_parquet_hold_the_exact_rows(hook, rows, tmp_path):
    assert hook.export(WANTED, path=str(tmp_path / "new/rows.jsonl")) == 20
    assert list(map(json.loads, (tmp_path / "new/rows.jsonl").read_text().splitlines())) == rows
    hook.export(WANTED, path=str(tmp_path / "rows.PARQUET"))
    assert pyarrow.parquet.read_table(tmp_path / "rows.PARQUET").to_pylist() == rows


def test_in_csv_text_is_never_a_formula_and_numbers_stay_numbers(hook, rows, tmp_path):
    hook.export(WANTED, path=str(tmp_path / "rows.csv"))
    with (tmp_path / "rows.csv").open(newline="", encoding="utf-8") as file:
        found = list(csv.DictReader(file))
    assert found[0]["pump__name"] == f"'{NASTY}"
    assert found[1]["pump__maker__value"] == rows[1]["pump__maker__value"]
    assert [row["pump__rating__value"] for row in found[2:4]] == ["-5.5", ""]


def test_a_failed_export_leaves_the_file_as_it_was(hook, sim, tmp_path):
    (target := tmp_path / "rows.csv").write_text("before")
    sim.inject(Fault("status", path="streamsets", skip=2, times=None))
    with pytest.raises(UnavailableError):
        hook.export(WANTED, path=str(target))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["before"]


def test_a_table_is_replaced_whole_and_keeps_its_views(hook, plant, rows, warehouse):
    hook.export(WANTED, conn_id="warehouse", table="Pumps; --")
    assert warehouse('SELECT * FROM "Pumps; --"') == rows
    warehouse('CREATE VIEW model AS SELECT key FROM "Pumps; --"')
    plant.delete(pump(5))
    hook.export(WANTED, conn_id="warehouse", table="Pumps; --")
    assert len(warehouse("SELECT * FROM model")) == 19


def test_a_table_follows_new_columns_and_mixed_values_become_text(hook, plant, warehouse):
    hook.export(pumps(), conn_id="warehouse", table="pumps")
    plant.set_attribute(pump(1), "Manufacturer", 7)
    hook.export(WANTED, conn_id="warehouse", table="pumps")
    assert [row["pump__maker__value"] for row in warehouse("SELECT * FROM pumps")[:2]] == ["7", "Acme"]


def test_a_failure_while_writing_a_table_leaves_it_as_it_was(hook, warehouse, mocker):
    hook.export(pumps(), conn_id="warehouse", table="pumps")
    before = warehouse("SELECT * FROM pumps")
    real = sa.insert
    mocker.patch.object(sa, "insert", lambda table: 1 / 0 if table.name == "pumps" else real(table))
    with pytest.raises(ZeroDivisionError):
        hook.export(WANTED, conn_id="warehouse", table="pumps")
    assert warehouse("SELECT * FROM pumps") == before


def test_someone_elses_table_is_not_replaced(hook, warehouse):
    warehouse("CREATE TABLE customers (key text)")
    with pytest.raises(ConfigurationError, match="something other than an export"):
        hook.export(WANTED, conn_id="warehouse", table="customers")
