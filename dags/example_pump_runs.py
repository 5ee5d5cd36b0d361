"""Each pump run with the pump that it references, and the flow recorded during it."""

from datetime import timedelta
from statistics import fmean

from airflow.sdk import DAG

from airflow_provider_patterncache import Frame, Match, Values, for_each_match

with DAG("example_pump_runs", schedule=timedelta(minutes=15), max_active_runs=1, tags=["example"]):

    @for_each_match(
        "pump_weather",
        frames="pump_runs",
        referencing="pump",
        attributes=["pump__flow"],
        consumer="run_report",
        start="1 day",
    )
    def mean_flow(frame: Frame, match: Match, values: Values) -> None:
        flows = [record.value for record in values if record.good]
        print(frame.name, match["pump"].path, fmean(flows) if flows else "no values")

    mean_flow()
