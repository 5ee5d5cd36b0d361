"""The command line."""

import csv
import io
import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import requests

from airflow_provider_patterncache import load_patterns
from airflow_provider_patterncache.simulator import Fault, generate_plant
from tests.support.patterns import HALL, pump
from tests.support.swagger import shared_data

PROGRAM = [sys.executable, "-m", "airflow_provider_patterncache"]
DEFINITIONS = r"""patterns:
  pumps:
    database: \\AF01\Water
    root: North
    roles:
      site: {template: Site, where: {Tariff: {exists: true}}}
      pump: {under: site, template: Pump, where: {Manufacturer: Acme}, attributes: {flow: Flow}}
    cache: {every: 6 hours, chunk_size: 3}
  driven:
    database: \\AF01\Water
    roles:
      pump: {template: Pump, name: {not: Pump 0008}}
      motor: {child_of: pump, template: Motor}
      relay: {child_of: pump, name: Relay, presence: absent}
  runs:
    database: \\AF01\Water
    frames: {template: Pump Run}
"""


@pytest.fixture(autouse=True)
def definitions(tmp_path, monkeypatch):
    (file := tmp_path / "water.yaml").write_text(DEFINITIONS)
    monkeypatch.setenv("AIRFLOW__PATTERNCACHE__DEFINITIONS", str(file))
    return file


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize(
    "program", [PROGRAM, [sys.executable, "-m", "airflow", "patterncache"]], ids=["own", "airflow"]
)
def test_only_data_goes_to_standard_output_and_a_failure_has_no_traceback(sim, definitions, program):
    done = subprocess.run([*program, "matches", "pumps", "-o", "json"], capture_output=True, text=True, check=True)
    assert len(json.loads(done.stdout)) == 7
    assert "resolving against AF now" in done.stderr
    failed = subprocess.run([*program, "build", "pmups"], capture_output=True, text=True, check=False)
    assert (failed.returncode, failed.stdout) == (1, "")
    assert failed.stderr.endswith("error: unknown pattern 'pmups'; did you mean 'pumps'?\n")
    assert "Traceback" not in failed.stderr


@pytest.mark.parametrize("arguments", [["--help"], ["validate"], ["schema"]])
def test_some_commands_do_not_wait_for_airflow(definitions, arguments):
    done = subprocess.run(
        [PROGRAM[0], "-Ximporttime", *PROGRAM[1:], *arguments], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"airflow", "sqlalchemy", "requests"}


def test_build_shows_a_progress_bar_on_a_terminal(sim, definitions):
    reader, writer = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen([*PROGRAM, "build", "pumps"], stdout=subprocess.DEVNULL, stderr=writer, env=environment):
        os.close(writer)
        shown = b""
        with suppress(OSError):  # how a terminal says that the program has ended
            while True:
                shown += os.read(reader, 65_536)
    assert b"100%" in shown


def test_simulate_serves_until_it_is_stopped():
    command = [*PROGRAM, "simulate", "--port", "0", "--elements", "50", "--set", "max_items=5"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        url = process.stdout.readline().strip()
        database = requests.get(f"{url}/assetdatabases", {"path": r"\\AF01\Water"}, timeout=9).json()
        assert requests.get(database["Links"]["Elements"], {"maxCount": 6}, timeout=9).status_code == 400
        process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_validate(cli, definitions):
    assert [row["cadence"] for row in cli("-o", "json", "validate").json] == ["every 6 hours", "live", "event frames"]
    edit(definitions, "template: Motor", "templte: Motor")
    code, out, err = cli("validate", "-d", definitions)
    assert (code, "pumps" in out) == (1, True)
    assert "water.yaml:13: unknown key 'templte'" in err


def test_build_then_matches_in_each_style(cli, sim, plant):
    plant.rename(pump(1), "=Pump \x9b31m")
    assert cli("build", "pumps", "-o", "json").json[0]["matches"] == 7
    sim.reset_stats()
    rows = cli("matches", "pumps", "-o", "json").json
    assert list(map(json.loads, cli("matches", "pumps", "-o", "jsonl").out.splitlines())) == rows
    in_csv = list(csv.DictReader(io.StringIO(cli("matches", "pumps", "-o", "csv").out)))
    assert [row["key"] for row in in_csv] == [row["key"] for row in rows]
    table = cli("matches", "pumps", "--mode", "read").out
    assert (len(table.splitlines()), "\x9b" in table, sim.stats.requests) == (8, False, 0)
    assert cli("matches", "pumps", "--mode", "live", "-o", "json").json == rows


def test_preview_uses_the_cache_unless_told_otherwise(cli, plant):
    cli("build", "pumps")
    plant.delete(pump(1))
    assert cli("preview", "pumps", "--limit", 2).out.startswith("7 matches\n")
    live = cli("preview", "pumps", "--live", "--limit", 2, "-o", "json")
    assert (len(live.json), "6 matches" in live.err) == (2, True)


@pytest.fixture
def green_power(definitions):
    definitions.write_text(r"""patterns:
      meters:
        database: \\Any\Name
        cache: {every: 1h}
        roles:
          city: {template: City}
          meter: {child_of: city, template: MeterBasic, attributes: {energy: Energy Usage}}
    """)
    return shared_data("af-xml/green-power-company.xml")


def test_an_export_stands_in_for_the_server(cli, sim, green_power, tmp_path):
    assert cli("preview", "meters", "--from-xml", green_power).out.startswith("12 matches\n")
    assert "is matched" in cli("why", "meters", r"Meters\Meter001", "--from-xml", green_power).out
    assert sim.stats.requests == 0
    (tmp_path / "cut.xml").write_bytes(green_power.read_bytes()[:5000])
    assert "cut.xml" in cli("preview", "meters", "--from-xml", tmp_path / "cut.xml").err


def test_diff_from_an_export_goes_by_path_since_its_guids_are_not_the_servers(cli, sim, green_power, definitions):
    from airflow_provider_patterncache.simulator import load_export

    sim.plant = plant = load_export(green_power, "Any", "Name")
    plant.delete(r"Meters\Meter001")
    plant.add_reference(r"Geographical Locations\London", plant.add_element(r"Meters\Meter001", template="MeterBasic"))
    plant.delete(r"Meters\Meter002")
    cli("build", "meters")
    assert (
        cli("diff", "meters", "--from-xml", green_power)
        .out.splitlines()[-1]
        .startswith("1 added, 0 removed, 0 changed")
    )
    (base := definitions.with_name("base.yaml")).write_text(definitions.read_text())
    edit(definitions, "template: MeterBasic", "name: Meter00*")
    assert "0 added, 3 removed" in cli("diff", "meters", "--from-xml", green_power, "--base", base).out


def test_diff_counts_changes_and_watermarks_and_writes_nothing(cli, hook, plant, store, definitions):
    cli("build", "pumps")
    hook.for_each("pumps", lambda: None, consumer="lake", start="1h")
    plant.rename(pump(1), "Renamed")
    plant.delete(pump(2))
    edit(definitions, "Manufacturer: Acme", "Rating: {gt: 0}")
    summary = "3 added, 1 removed, 1 changed; 3 watermarks would start afresh, and 1 would be stranded\n"
    assert cli("diff", "pumps").out.endswith(summary)
    assert len(store.builds.history("pumps")) == 1


def test_explain_gives_urls_that_work(cli):
    rows = cli("explain", "pumps", "-o", "json").json
    assert {requests.get(row["url"], timeout=9).status_code for row in rows} == {200}
    assert [row["times"] for row in rows if row["phase"] == "write"] == [3]
    assert any("templateName=Pump" in row["url"] for row in rows)


def test_status_and_the_sql_view_agree_in_every_state(both_stores, cli, sim, store, definitions, travel):
    def seen():
        result = cli("status", "pumps", "--check", "-o", "json")
        with store.sql.read() as connection:
            view = connection.exec_driver_sql("SELECT * FROM patterncache_status").mappings().one()
        (row,) = result.json
        shared = (set(view) & set(row)) - {"last_built", "next_build"}
        assert {name: view[name] for name in shared} == {name: row[name] for name in shared}
        return row["state"], row["outdated"], row["matches"], result.code

    assert seen() == ("Scheduled", False, None, 1)
    cli("build", "pumps")
    assert seen() == ("Scheduled", False, 7, 0)
    travel(hours=7)
    assert seen() == ("Scheduled", False, 7, 1)
    edit(definitions, "every: 6 hours", "mode: backfill")
    assert seen() == ("Completed", False, 7, 0)
    edit(definitions, "Acme", "Borealis")
    assert seen() == ("Completed", True, 7, 0)
    assert "No build is coming" in cli("status").out
    edit(definitions, "backfill", "on_demand")
    assert seen() == ("On demand", True, 7, 0)
    sim.inject(Fault("status", status=401))
    assert cli("build", "pumps").code == 1
    assert seen() == ("Error", True, 7, 1)
    assert "Correct the connection's login" in cli("status", "pumps").out
    assert [row["outcome"] for row in cli("status", "pumps", "-o", "json").json[0]["history"]] == [
        "failed",
        "published",
    ]


def test_status_shows_a_broken_definition_as_an_error(cli, definitions):
    edit(definitions, "under:", "undr:")
    result = cli("status", "--check")
    assert (result.code, "water.yaml:7" in result.out) == (1, True)


def test_changes_move_the_bookmark_only_with_ack(cli, plant):
    cli("build", "pumps")
    feed = ("changes", "pumps", "--consumer", "erp", "-o", "json")
    assert [len(cli(*feed, *more).json) for more in ([], ["--ack", "--limit", 4], ["--ack"], [])] == [7, 4, 3, 0]
    plant.delete(pump(1))
    cli("build", "pumps")
    assert [(row["change"], row["pump__name"]) for row in cli(*feed).json] == [("removed", "Pump 0001")]


def test_watermarks_are_listed_reset_and_carried_over(cli, hook, plant):
    cli("build", "pumps")
    hook.for_each("pumps", lambda: None, consumer="lake", start="2h", lag="1h")
    rows = cli("watermarks", "pumps", "-o", "json").json
    assert [(row["lag_seconds"] // 60, row["match"][-4:]) for row in rows[:2]] == [(60, "0001"), (60, "0002")]
    plant.delete(pump(1))
    plant.add_element(pump(1), template="Pump", attributes={"Manufacturer": "Acme"})
    cli("build", "pumps")
    old, new, own = rows[0]["key"], next(hook.matches("pumps")).key, ("watermarks", "pumps", "--consumer", "lake")
    marks = hook.watermarks("pumps", "lake")
    assert cli(*own, "--carry", old, "typo").code == 1
    cli(*own, "--carry", old, new)
    assert marks.get()[new] == marks.get()[old]
    cli(*own, "--reset", new, "--to", "2020-01-01T00:00Z")
    assert (marks.get()[new].year, marks.get()[old].year > 2020) == (2020, True)
    assert cli("watermarks", "pumps", "--reset", "all").code == cli(*own, "--reset", "k1nothing").code == 1
    assert (cli(*own, "--reset", "all").code, marks.get()) == (0, {})


def test_export_purge_and_db(cli, hook, plant, travel, tmp_path):
    cli("build", "pumps")
    assert (cli("export", "pumps", tmp_path / "p.csv").code, len((tmp_path / "p.csv").read_text().splitlines())) == (
        0,
        8,
    )
    assert "choose from csv, jsonl, parquet" in cli("export", "pumps", tmp_path / "p.xyz").err
    reader = hook.matches("pumps")
    plant.delete(pump(1))
    cli("build", "pumps")
    assert cli("purge", "-o", "json").json[0]["builds"] == 0
    reader.close()
    assert cli("purge", "pumps", "-o", "json").json[0]["bytes"] > 0
    assert "already had it" in cli("db", "upgrade").err


def test_doctor(cli, sim, monkeypatch):
    def results():
        done = cli("doctor", "-o", "json")
        return done.code, {row["check"].split()[0]: row["result"] for row in done.json}

    fine = dict.fromkeys(
        ("definitions", "executor", "store", "connection", "login", "batch", "database", "value"), "ok"
    )
    assert results() == (0, {**fine, "TLS": "warning"})
    sim.login = ("user", "secret")
    monkeypatch.setenv("AIRFLOW__CORE__EXECUTOR", "CeleryExecutor")
    code, found = results()
    assert (code, found["executor"], found["login"]) == (1, "failed", "failed")


def test_browse(cli, sim):
    sim.plant = generate_plant(1, 25)
    assert "    Site 001  [Site]" in cli("browse").out
    assert "Pump 0020  [Booster Pump]  (and 5 more)" in cli("browse", HALL).out
    templates = {row["template"]: row for row in cli("browse", "--templates", "-o", "json").json}
    assert (templates["Booster Pump"]["base"], "Flow|High" in templates["Booster Pump"]["attributes"]) == ("Pump", True)
    attributes = cli("browse", pump(7), "--attributes", "-o", "json").json
    status = {"attribute": "Status", "type": "EnumerationValue", "unit": None, "value": "Standby"}
    assert status | {"source": None, "categories": ""} in attributes
    assert (attributes[0]["attribute"], attributes[0]["source"]) == ("Flow", "PI Point")


@pytest.mark.parametrize("export", [None, "wind-farm", "nugreen-af2.10", "weather-flat", "maximo-composition"])
def test_init_writes_a_definition_that_resolves(cli, tmp_path, export):
    source = ["--from-xml", shared_data(f"af-xml/{export}.xml")] if export else []
    assert cli("init", tmp_path / "dags", *source).code == 0
    (name,) = load_patterns(tmp_path / "dags/patterns")
    assert cli("preview", name, "-d", tmp_path / "dags/patterns", "-o", "json", *source).json
    assert (tmp_path / "dags/pattern_caches.py").read_text() == Path("dags/pattern_caches.py").read_text()
    assert "exists already" in cli("init", tmp_path / "dags", *source).err
