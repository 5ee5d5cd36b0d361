"""The demo, as installed, on the real scheduler."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path


def test_demo_check_runs_every_example_to_the_end(tmp_path):
    command = [Path(sys.executable).with_name("patterncache"), "demo", "--check", "--port", "0", "-o", "json"]
    command += ["--home", tmp_path / "home"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    examples, loads = [3000, 3, 10, 10, 3000, 3000, 27, 3000, 24], [3003 * 10, 3000 * 6, 27]
    assert [count["found"] for count in json.loads(done.stdout)] == [*examples, *loads]
    with closing(sqlite3.connect(tmp_path / "home/airflow.db")) as airflow:
        announced = {uri for (uri,) in airflow.execute("SELECT uri FROM asset JOIN asset_event ON asset_id = asset.id")}
    assert announced >= {f"patterncache://load/pump_weather/{load}" for load in ("raw", "ten_minutes", "runs")}
    with closing(sqlite3.connect(tmp_path / "home/lake.db")) as lake:
        assert lake.execute("SELECT count(DISTINCT key) FROM readings").fetchone() == (3000,)
    with closing(sqlite3.connect(tmp_path / "home/patterncache.db")) as store:
        found = store.execute("SELECT consumer, silent_streams, max_lag_seconds FROM patterncache_consumer_status")
        assert {("current", 3, 960), ("lake", 0, 960), ("run_report", 0, 2760)} < set(found)
