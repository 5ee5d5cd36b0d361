"""Each command as a process, start-up included, and parsing many definitions."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import yaml

from airflow_provider_patterncache.simulator import generate_plant
from benchmarks.builds import WANTED
from benchmarks.harness import HOOK, duration, measure, row, serving, table
from benchmarks.million import PUMP

PARSE = """
import sys, time
from airflow.sdk import DAG, BaseOperator, task
with DAG("airflows_own_start_up"):
    BaseOperator.partial(task_id="any")
started = time.perf_counter()
from airflow_provider_patterncache import build_cache_dags, load_patterns
assert len(build_cache_dags(load_patterns(sys.argv[1]))) == 200
print(time.perf_counter() - started)
"""
COMMANDS = [
    ["--help"],
    ["validate"],
    ["schema"],
    ["build", "bench"],
    ["preview", "bench"],
    ["matches", "bench"],
    ["matches", "bench", "-o", "jsonl"],
    ["matches", "bench", "-o", "csv"],
    ["export", "bench", "rows.parquet"],
    ["export", "bench", "--table", "rows", "--conn-id", "store"],
    ["changes", "bench", "--consumer", "erp", "-o", "jsonl"],
    ["watermarks", "bench", "-o", "jsonl"],
    ["status"],
    ["why", "bench", PUMP],
    ["diff", "bench"],
    ["explain", "bench"],
    ["doctor"],
    ["purge"],
    ["db", "upgrade"],
    ["browse"],
    ["init"],
]


def write_definitions(path: Path, names: list[str], **settings: object) -> Path:
    definition = WANTED.model_dump(mode="json", exclude_defaults=True, exclude={"name"}) | settings
    path.write_text(
        "".join(
            [
                "patterns:\n",
                *(
                    f"  {name}: {yaml.safe_dump(definition, default_flow_style=True, sort_keys=False, width=999)}"
                    for name in names
                ),
            ]
        )
    )
    return path


def _time(arguments: list[str], folder: Path) -> str:
    command = [sys.executable, "-m", "airflow_provider_patterncache", *arguments, "-d", "bench.yaml"]
    started = time.perf_counter()
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return duration(time.perf_counter() - started)


def run(scale: int) -> None:
    home, sizes, results = Path(os.environ["AIRFLOW_HOME"]), (1, 100 // scale), []
    for sites in sizes:
        (folder := home / f"commands-{sites}").mkdir()
        write_definitions(folder / "bench.yaml", ["bench"])
        with serving(partial(generate_plant, sites, 1000)) as server:
            server.warm(lambda: HOOK.for_each(WANTED, lambda: None, consumer="lake", start="1h"))
            results.append([_time(arguments, folder) for arguments in COMMANDS])
    table("Commands, start-up included", "Command", *(f"{sites * 1000:,} matches" for sites in sizes))
    for arguments, *cells in zip(COMMANDS, *results, strict=True):
        row(f"`{' '.join(arguments).replace(PUMP, 'ELEMENT')}`", *cells)
    started = measure(
        lambda: subprocess.run([sys.executable, "-c", "import airflow.sdk.bases.hook"], check=True).returncode
    )
    row("Importing Airflow alone", duration(started.seconds), "")

    file = write_definitions(home / "many.yaml", [f"cache_{number}" for number in range(200)])
    spans = sorted(float(subprocess.check_output([sys.executable, "-c", PARSE, file])) for _ in range(5))
    row("Parsing 200 cache definitions into DAGs, beyond that", duration(spans[2]), "")
