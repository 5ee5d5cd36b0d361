"""A consumer on a schedule with data intervals, for Airflow to backfill."""

import os
from datetime import UTC, datetime
from pathlib import Path

from airflow.sdk import DAG, CronDataIntervalTimetable

from airflow_provider_patterncache import ForEachMatchOperator


def note(window):
    with Path(os.environ["AIRFLOW_HOME"], "daily.txt").open("a") as file:
        print(window.start.date(), window.end.date(), window.revised, file=file)


past = {"start_date": datetime(2026, 1, 1, tzinfo=UTC), "end_date": datetime(2026, 1, 9, tzinfo=UTC)}
with DAG("daily", schedule=CronDataIntervalTimetable("@daily", "UTC"), catchup=False, **past):
    ForEachMatchOperator(task_id="note", pattern="uncached", consumer="daily", start="1 hour", python_callable=note)
