"""Runs when a build changes the matches, and applies only what changed."""

from collections import Counter

from airflow.sdk import DAG, task

from airflow_provider_patterncache import PatternCacheHook, cache_asset

with DAG("example_on_change", schedule=cache_asset("pump_weather"), max_active_runs=1, tags=["example"]):

    @task
    def apply_changes() -> dict:
        applied = Counter()
        while True:
            page = PatternCacheHook().changes("pump_weather", consumer="register")
            applied.update(change.kind for change in page)  # your own upserts and deletes go here
            page.acknowledge()
            if not page.more:
                return dict(applied)

    apply_changes()
