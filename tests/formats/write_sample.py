"""Write the stored sample of the current format: ``python -m tests.formats.write_sample``."""

import json
import os
import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from airflow_provider_patterncache.piwebapi.endpoint import Endpoint
from airflow_provider_patterncache.simulator import Simulator, generate_plant
from airflow_provider_patterncache.store.schema import VERSION
from tests.support.patterns import pump, pump_weather

with tempfile.TemporaryDirectory() as home, Simulator(plant := generate_plant(1, 8)) as simulator:
    os.environ["AIRFLOW_HOME"] = home
    os.environ["AIRFLOW_CONN_PIWEBAPI_DEFAULT"] = json.dumps({"conn_type": "piwebapi", "host": simulator.url})
    from airflow_provider_patterncache import PatternCacheHook

    hook = PatternCacheHook()
    hook.build(pump_weather())
    hook.changes(pump_weather(), "erp").acknowledge()
    plant.delete(pump(1))
    hook.build(pump_weather())
    rows = list(hook.matches(pump_weather()).rows())
    hook.watermarks(pump_weather(), "lake").advance({rows[0]["key"]: datetime(2027, 1, 1, tzinfo=UTC)})
    Path(__file__).with_name(f"{VERSION}.json").write_text(json.dumps(rows, indent=1) + "\n")
    with closing(sqlite3.connect(f"{home}/patterncache.db")) as database:
        # The simulator's port differs each time, so the sample is said to come from a fixed address.
        database.execute(
            "UPDATE patterncache_builds SET endpoint = ?", [Endpoint(url="http://127.0.0.1:1/piwebapi").identity]
        )
        Path(__file__).with_name(f"{VERSION}.sql").write_text("\n".join(database.iterdump()) + "\n")
