"""Flat rows in files and tables."""

import csv
import json
import subprocess
import sys
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet
import pytest
import sqlalchemy as sa
from airflow.sdk.io import attach
from fsspec.implementations.arrow import ArrowFSWrapper

from airflow_provider_patterncache.exceptions import ConfigurationError, ExportError, UnavailableError
from airflow_provider_patterncache.simulator import Fault, Point
from airflow_provider_patterncache.sinks.files import write_tables
from tests.support.patterns import HALL, pump, pumps
from tests.support.readings import RAW
from tests.support.sinks import SQL_KINDS, only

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


def first_pump(**role):
    return pumps(settings={"root": HALL}, name="Pump 0001", **role)


def by_key(rows):
    return {row["key"]: row for row in rows}


def column(destination, name):
    return [row[name] for row in sorted(destination.read(), key=lambda row: row["pump__path"])]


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
    list(hook.matches(WANTED))
    sim.inject(Fault("status", status=503, skip=sim.stats.requests - 3, times=None))  # after the first rows
    with pytest.raises(UnavailableError):
        hook.export(WANTED, path=str(target))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["before"]


def test_a_file_goes_to_object_storage(hook, s3, tmp_path, monkeypatch):
    # What the Amazon provider would attach, which is too large to install for one test.
    storage = pa.fs.S3FileSystem(access_key=s3.key, secret_key=s3.secret, endpoint_override=s3.url, region="us-east-1")
    attach("s3", "lake", fs=ArrowFSWrapper(storage))
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", json.dumps(s3.connection()))
    monkeypatch.chdir(tmp_path)
    hook.export(pumps(), path="s3://lake/pumps.csv", conn_id="lake")
    assert len(s3.client().get_object(Bucket="lake", Key="pumps.csv")["Body"].read().splitlines()) == 21
    with pytest.raises(ExportError, match=r"s3://missing/pumps\.csv cannot be written: .*bucket"):
        hook.export(pumps(), path="s3://missing/pumps.csv", conn_id="lake")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"path": "gs://lake/pumps.csv"}, "needs Airflow's provider for that storage"),
        ({"path": "s3://key:hunter2@lake/pumps.csv"}, "^keep credentials"),
        ({"delta": "s3://key:hunter2@lake/pumps"}, "^delta: keep credentials.*connection$"),
        ({"path": "pumps.csv", "history": True}, "not in a file"),
        ({"path": "pumps.csv", "conn_id": "lake"}, "needs no connection"),
        ({"path": "pumps.csv", "delta": "pumps"}, "either a path"),
        ({"table": "pumps"}, "a table and its connection"),
        ({"table": "raw.", "conn_id": "lake"}, "should be 'name' or 'schema.name'"),
    ],
)
def test_a_bad_destination_is_refused_before_af_is_asked(export, sim, where, message):
    with pytest.raises(ConfigurationError, match=message):
        export(pumps(), **where)
    assert sim.stats.requests == 0


def test_arrow_tables_stream_into_one_file(tmp_path):
    times = pa.array([1_772_323_200_000_000_001, None], pa.timestamp("ns", "UTC"))
    table = pa.table({"time": times, "text": ["=1+1", None], "value": [-5.5, 0.1]})
    for name in ("values.csv", "values.parquet"):
        write_tables(tmp_path / name, None, table.schema, iter([table, table.slice(0, 0), table]))
    assert pyarrow.parquet.read_table(tmp_path / "values.parquet") == pa.concat_tables([table, table])
    lines = ["2026-03-01T00:00:00.000000001Z,'=1+1,-5.5", ",,0.1"]
    assert (tmp_path / "values.csv").read_text().splitlines() == ["time,text,value", *lines, *lines]


def test_arrow_is_not_loaded_until_it_is_needed():
    code = "import sys, airflow_provider_patterncache.environment.export; sys.exit('pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_table_holds_the_exact_rows_and_is_replaced_whole(export, plant, rows, destination):
    assert export(WANTED, destination) == 20
    assert by_key(destination.read()) == by_key(rows)
    plant.delete(pump(5))
    export(WANTED, destination)
    assert len(destination.read()) == 19


@only(*SQL_KINDS, "delta")
def test_types_are_afs_whatever_the_values(export, plant, destination):
    wanted = first_pump(attributes={**STORED, "serviced": {"path": "Serviced", "value": True}})
    plant.set_attribute(pump(1), "Rating", 200.0)
    plant.set_attribute(pump(1), "Serviced", serviced := datetime(2026, 3, 1, 6, tzinfo=UTC))
    export(wanted, destination)
    if destination.kind in SQL_KINDS:
        destination.query("CREATE VIEW model AS SELECT pump__rating__value FROM readings")
        destination.query("CREATE INDEX by_rating ON readings (pump__rating__value)")
    assert column(destination, "pump__serviced__value") == [serviced]
    for source, value in ((62.5, 62.5), (Point(), None)):
        plant.set_attribute(pump(1), "Rating", source)
        export(wanted, destination)
        assert column(destination, "pump__rating__value") == [value]
    plant.delete_attribute(pump(1), "Rating")
    export(wanted, destination)
    if destination.kind in SQL_KINDS:
        indexes = destination.run(lambda connection: sa.inspect(connection).get_indexes("readings"))
        assert ([index["name"] for index in indexes], len(destination.query("SELECT * FROM model"))) == (
            ["by_rating"],
            1,
        )


@only(*SQL_KINDS, "delta")
def test_a_table_follows_edits_of_the_pattern_and_of_afs_types(export, plant, destination):
    export(pumps(), destination)
    export(pumps(attributes={"rating": STORED["rating"]}), destination)
    plant.set_attribute(pump(1), "Rating", "high")
    export(WANTED, destination)
    assert column(destination, "pump__rating__value")[0] == "high"
    export(pumps(), destination)
    assert set(column(destination, "pump__rating__value")) == {None}


@pytest.mark.parametrize("has_view", [False, True])
@only("sqlite", "postgresql")
def test_a_table_with_an_exports_columns_and_no_label_is_taken_over(export, plant, destination, has_view):
    destination.query("CREATE TABLE readings (key text, pump__template text, pump__rating__value bigint)")
    destination.query("INSERT INTO readings VALUES ('k1', 'Pump', 200)")
    if has_view:
        destination.query("CREATE VIEW model AS SELECT pump__rating__value FROM readings")
    plant.set_attribute(pump(1), "Rating", rating := 200.0 if has_view else 62.5)
    assert export(first_pump(attributes=STORED), destination) == 1
    assert column(destination, "pump__rating__value") == [rating]


@only(*SQL_KINDS)
def test_a_failure_while_writing_a_table_leaves_it_as_it_was(export, destination):
    export(first_pump(), destination)
    before = destination.read()
    name = "pump__name(200)" if destination.kind == "mariadb" else "pump__name"
    destination.query(f"CREATE UNIQUE INDEX once ON readings ({name})")
    with pytest.raises(ExportError, match=r"(?i)unique|duplicate"):
        export(pumps(), destination)
    assert destination.read() == before


@only("sqlite", "postgresql")
def test_someone_elses_table_is_not_replaced(export, destination, sink_for):
    destination.query("CREATE TABLE readings (key text, pump__template text, remarks text)")
    with pytest.raises(ConfigurationError, match="lacks the 'patterncache' label"):
        export(pumps(), destination)
    sink_for(loaded := destination.named("loaded")).prepare(RAW)
    with pytest.raises(ConfigurationError, match="belongs to load pumps/raw, not to an export"):
        export(pumps(), loaded)
