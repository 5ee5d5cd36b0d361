"""A short list of matches through XCom, with a mapped task for each."""

from airflow.sdk import DAG, task

from airflow_provider_patterncache import CachedMatchesSensor

with DAG("example_read_xcom", schedule="@once", tags=["example"]):
    rows = CachedMatchesSensor(task_id="wait", pattern="critical_pumps", return_rows=True, poke_interval=2)

    @task
    def inspect(row: dict) -> None:
        print(row["pump__path"], "has a motor" if row["motor__id"] else "has no motor")

    inspect.expand(row=rows.output)
