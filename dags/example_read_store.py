"""A list of any size through the store. XCom carries only a reference to the build."""

from collections import Counter

from airflow.sdk import DAG, task

from airflow_provider_patterncache import CachedMatchesSensor, PatternCacheHook

with DAG("example_read_store", schedule="@once", tags=["example"]):
    build = CachedMatchesSensor(
        task_id="wait", pattern="pump_weather", max_age="1 day", deferrable=True, poke_interval=2
    )

    @task
    def count_pumps(reference: dict) -> dict:
        per_site = Counter(match["site"].name for match in PatternCacheHook().matches(reference))
        return {"matches": per_site.total(), **per_site}

    count_pumps(build.output)
