"""``values``, ``load`` and ``replay``, and what the other commands do with loads and event frames."""

import csv
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pyarrow.parquet as pq
import pytest

from tests.support.patterns import pump
from tests.support.sinks import DeltaFolder

DEFINITIONS = r"""patterns:
  pumps:
    database: \\AF01\Water
    root: North
    roles:
      pump: {template: Pump, attributes: {flow: Flow}}
    loads:
      raw:
        every: 5 min
        start: 10 minutes
        to: {delta: LAKE/raw}
      report:
        every: 1 hour
        start: 1 day
        frames: runs
        referencing: pump
        read: {kind: summary, of: average}
        to: {delta: LAKE/report}
  runs:
    database: \\AF01\Water
    frames: {template: Pump Run}
"""
AN_HOUR = ("--from", "2026-01-01T00:00Z", "--to", "2026-01-01T01:00Z")


@pytest.fixture(autouse=True)
def definitions(tmp_path, monkeypatch):
    (file := tmp_path / "water.yaml").write_text(DEFINITIONS.replace("LAKE", str(tmp_path)))
    monkeypatch.setenv("AIRFLOW__PATTERNCACHE__DEFINITIONS", str(file))
    return file


def test_values_to_the_terminal_and_to_files(cli, tmp_path):
    shown = cli("values", "pumps", *AN_HOUR, "--where", f"pump={pump(2)}").out
    assert (shown.count("Pump 0002"), "2026-01-01T00:59:00" in shown) == (60, True)
    for name in ("v.csv", "v.parquet"):
        assert cli("values", "pumps", tmp_path / name, *AN_HOUR).code == 0
    with (tmp_path / "v.csv").open(encoding="utf-8-sig") as file:
        assert [float(row["value"]) for row in csv.DictReader(file)] == pq.read_table(tmp_path / "v.parquet")[
            "value"
        ].to_pylist()
    assert len(pq.read_table(tmp_path / "v.parquet")) == 600


def test_values_in_other_ways(cli):
    rows = cli(
        "values", "pumps", *AN_HOUR, "--of", "minimum", "maximum", "--step", "30 min", "--wide", "-o", "json"
    ).json
    assert (len(rows), rows[0]["pump__flow__minimum"] < rows[0]["pump__flow__maximum"]) == (20, True)
    assert len(cli("values", "pumps", *AN_HOUR, "--read", "interpolated", "--step", "10m", "-o", "json").json) == 60


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (("--from", "2026-01-01 00:00"), "--from: "),
        (("--from", "1 hour", "--to", "2 hours"), "give the start first"),
        (("--from", "1 hour", "--read", "interpolated"), "'step' is missing"),
        (("--from", "1 hour", "--wide"), "--wide needs"),
        (("--from", "1 hour", "--attributes", "pump__flw"), "did you mean 'pump__flow'"),
    ],
)
def test_values_names_what_is_wrong(cli, given, said):
    result = cli("values", "pumps", *given)
    assert (result.code, result.out, said in result.err) == (1, "", True)


def test_a_dead_stream_fails_values_after_the_others_are_written(cli, plant, tmp_path):
    plant.break_point(pump(3), "Flow")
    result = cli("values", "pumps", tmp_path / "v.parquet", *AN_HOUR)
    assert (result.code, "Pump 0003" in result.err, len(pq.read_table(tmp_path / "v.parquet"))) == (1, True, 540)


def test_load_and_replay(cli, tmp_path):
    assert [cli("load", "pumps", name, "-o", "json").json[0]["rows"] for name in ("raw", "report")] == [100, 9]
    assert cli("replay", "pumps", "--consumer", "raw", *AN_HOUR, "--where", f"pump={pump(1)}").code == 0
    assert cli("replay", "pumps", "--consumer", "report", "--from", "1 day").code == 0
    assert cli("load", "pumps", "report", "-o", "json").json[0]["rows"] == 9
    cli("load", "pumps", "raw")
    times = [row["time"] for row in DeltaFolder(str(tmp_path / "raw")).read()]
    assert sum(time.date().isoformat() == "2026-01-01" for time in times) == 60
    assert "did you mean 'raw'" in cli("load", "pumps", "row").err


@pytest.mark.parametrize("command", [("load", "pumps", "raw"), ("values", "pumps", "v.csv", "--from", "1 hour")])
def test_a_progress_bar_on_a_terminal(sim, tmp_path, command):
    screen, terminal = pty.openpty()
    program, shown = [sys.executable, "-m", "airflow_provider_patterncache", *command], b""
    settings = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(program, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=terminal, env=settings) as process:
        os.close(terminal)
        with suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert (process.returncode, b"100%" in shown) == (0, True)


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("frames: runs", "frames: rnus", 15, "did you mean 'runs'"),
        ("frames: runs", "frames: pumps", 15, "needs a time frame pattern"),
        ("referencing: pump", "referencing: pmp", 16, "did you mean 'pump'"),
        ("referencing: pump", "attributes: [flow]", 16, "unknown attribute 'flow'"),
        ("/report", "/raw", 18, "load 'raw' of 'pumps' writes this table"),
        ("of: average", "of: mean", 17, "unknown value 'mean'"),
        ("start: 10 minutes", "start: 2027-01-01 00:00", 10, "zone"),
        ("every: 5 min", "evry: 5 min", 9, "did you mean 'every'"),
        (", attributes: {flow: Flow}", "", 8, "there are no values to read"),
    ],
)
def test_validate_gives_the_file_line_and_cause_of_a_loads_mistake(cli, definitions, old, new, line, said):
    assert cli("validate").code == 0
    definitions.write_text(definitions.read_text().replace(old, new))
    result = cli("validate")
    assert (result.code, "at least one entry" in result.err) == (1, False)
    assert any(f"water.yaml:{line}: " in text and said in text for text in result.err.splitlines()), result.err


def test_preview_and_export_list_event_frames(cli, hook, tmp_path):
    shown = cli("preview", "runs", "--limit", "2").out
    assert ("18 event frames" in shown, shown.count(" run 1")) == (True, 2)
    assert len(cli("preview", "runs", "--from", "2 hours", "-o", "json").json) == 6
    cli("export", "runs", tmp_path / "runs.parquet")
    exported = pq.read_table(tmp_path / "runs.parquet")
    assert (len(exported), exported.column_names) == (18, ["frame__id", "frame__name", "frame__start", "frame__end"])
    assert hook.export("runs", delta=str(tmp_path / "runs"), start="4 hours", end="2 hours") == 6
    assert len(DeltaFolder(str(tmp_path / "runs")).read()) == 6
    assert "only for event frames" in cli("export", "pumps", tmp_path / "p.csv", "--from", "1 day").err
