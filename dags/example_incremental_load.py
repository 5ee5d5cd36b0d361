"""Every five minutes, each match's new values go into a SQL table."""

import os
import sqlite3
from contextlib import closing
from datetime import timedelta

from airflow.sdk import DAG

from airflow_provider_patterncache import Values, for_each_match

TABLE = "CREATE TABLE IF NOT EXISTS readings (key, attribute, time_ns, value, UNIQUE (key, attribute, time_ns))"

with DAG("example_incremental_load", schedule=timedelta(minutes=5), max_active_runs=1, tags=["example"]):

    @for_each_match("pump_weather", consumer="lake", start="10 minutes", per="chunk", retries=2)
    def load(values: Values) -> None:
        rows = [(record.key, record.attribute, record.time_ns, record.value) for record in values]
        with closing(sqlite3.connect(os.path.expandvars("$AIRFLOW_HOME/lake.db"), 60)) as lake, lake:
            lake.execute(TABLE)
            lake.executemany("INSERT OR REPLACE INTO readings VALUES (?, ?, ?, ?)", rows)

    load()
