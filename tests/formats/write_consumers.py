"""
Write a store with consumers in it, by whichever release is imported: ``python -m tests.formats.write_consumers 0001``.

It uses only public names, so that it runs with a release's package first on ``PYTHONPATH``.
"""

import json
import os
import sqlite3
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

from airflow_provider_patterncache import Pattern, TimeFramePattern
from airflow_provider_patterncache.simulator import Simulator, generate_plant

RUN = datetime(2027, 1, 4, 12, tzinfo=UTC)
PUMP = r"North\Site 001\Pump Hall\Pump 0001"
PUMPS = Pattern(
    name="pumps", database=r"\\AF01\Water", roles={"pump": {"template": "Pump", "attributes": {"flow": "Flow"}}}
)
BATCHES = TimeFramePattern(name="batches", database=PUMPS.database, frames={"name": "Batch*"})
CONSUMERS = {
    "values": {"pattern": PUMPS},
    "frames": {"pattern": BATCHES},
    "pairs": {"pattern": PUMPS, "frames": BATCHES, "referencing": "pump"},
}


def scene():
    """Two pumps, and frames on the first: one closed, and three open of which one is older than the look-back."""
    plant = generate_plant(1, 2)
    frames = {}
    for name, hours in (("closed", 5), ("open", 4), ("late", 3), ("old", 20 * 24)):
        start = RUN - timedelta(hours=hours)
        end = start + timedelta(hours=1) if name == "closed" else None
        frames[name] = plant.add_event_frame(f"Batch {name}", start, end, elements=[PUMP])
    return plant, frames


def windows_of_run(consumer, time):
    from airflow_provider_patterncache import ForEachMatchOperator

    seen = []
    task = ForEachMatchOperator(
        task_id="t",
        consumer=consumer,
        start="30 days",
        python_callable=lambda window: seen.append(window),
        **CONSUMERS[consumer],
    )
    no_interval = {"data_interval_start": None, "data_interval_end": None}
    task.execute({"dag_run": SimpleNamespace(run_after=time, run_type="scheduled", clear_number=0, **no_interval)})
    return seen


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, Simulator(scene()[0]) as simulator:
        os.environ["AIRFLOW_HOME"] = home
        os.environ["AIRFLOW_CONN_PIWEBAPI_DEFAULT"] = json.dumps({"conn_type": "piwebapi", "host": simulator.url})
        for name in CONSUMERS:
            windows_of_run(name, RUN)
        with closing(sqlite3.connect(f"{home}/patterncache.db")) as database:
            dump = Path(__file__).parent / "consumers" / f"{sys.argv[1]}.sql"
            dump.write_text("\n".join(database.iterdump()) + "\n")
