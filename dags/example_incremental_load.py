"""Every five minutes, a function gets each match's new and changed values. For a plain table, declare a load."""

import os
import sqlite3
from contextlib import closing
from datetime import timedelta

from airflow.sdk import DAG

from airflow_provider_patterncache import Values, Window, for_each_match

TABLE = """
CREATE TABLE IF NOT EXISTS readings (key, attribute, time_ns, value, state, good);
CREATE INDEX IF NOT EXISTS readings_by_match ON readings (key, time_ns);
"""

with DAG("example_incremental_load", schedule=timedelta(minutes=5), max_active_runs=1, tags=["example"]):

    @for_each_match("pump_weather", consumer="lake", start="10 minutes", per="chunk", retries=2)
    def load(windows: list[Window], values: Values) -> None:
        # Replacing each window makes a retry harmless, and takes in what PI has since added, edited or deleted.
        ranges = [(window.key, window.span.start, window.span.end) for window in windows]
        rows = [(each.key, each.attribute, each.time_ns, each.value, each.state, each.good) for each in values]
        with closing(sqlite3.connect(os.path.expandvars("$AIRFLOW_HOME/lake.db"), 60)) as lake, lake:
            lake.executescript(TABLE)
            lake.executemany("DELETE FROM readings WHERE key = ? AND time_ns >= ? AND time_ns < ?", ranges)
            lake.executemany("INSERT INTO readings VALUES (?, ?, ?, ?, ?, ?)", rows)

    load()
