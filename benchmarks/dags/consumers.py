"""Airflow DAGs that hand every match to a later task: through the store, and (d) through XCom."""

import os

from airflow.sdk import DAG, task

from airflow_provider_patterncache import CachedMatchesSensor, ExportMatchesOperator, PatternCacheHook, for_each_match

with DAG("through_the_store", schedule=None):

    @task
    def read_by_reference(reference: dict) -> int:
        return sum(1 for match in PatternCacheHook().matches(reference) if match["pump"].id)

    @for_each_match("bench", consumer="lake", start="1h", per="chunk")
    def each(matches: list) -> None:
        pass

    export = ExportMatchesOperator(task_id="export", pattern="bench", path=f"{os.environ['AIRFLOW_HOME']}/rows.parquet")
    read_by_reference(CachedMatchesSensor(task_id="sensor", pattern="bench").output) >> export >> each()

with DAG("through_xcom", schedule=None):

    @task
    def push_rows_to_xcom() -> list:
        return list(PatternCacheHook().matches("bench").rows())

    @task
    def pull_rows_from_xcom(rows: list) -> int:
        return sum(1 for row in rows if row["pump__id"])

    pull_rows_from_xcom(push_rows_to_xcom())
