"""The Airflow DAGs of the acceptance tests."""

from datetime import timedelta
from pathlib import Path

from airflow.sdk import DAG, task

from airflow_provider_patterncache import (
    CachedMatchesSensor,
    ExportMatchesOperator,
    Pattern,
    PatternCacheBuildOperator,
    build_cache_dags,
    build_cache_group,
    cache_asset,
    load_patterns,
)

patterns = load_patterns(Path(__file__).with_name("patterns"))
dags = build_cache_dags(patterns, retries=0)
dags["patterncache__fan_out"].access_control = {"Outsider": {"can_read"}}
globals().update(dags)


def own(name, /, **role):
    cache = {"mode": "backfill", "starts": "2099-01-01"}
    return Pattern(name=name, database=r"\\AF01\Water", roles={"element": role}, cache=cache)


globals().update(build_cache_dags([own("timed_out", name="Slow*")], dagrun_timeout=timedelta(seconds=30)))

with DAG("own_builds", schedule="@once"):
    alone = PatternCacheBuildOperator(task_id="alone", pattern=own("alone", template="Site"))
    ExportMatchesOperator(task_id="export", pattern=alone.output, conn_id="warehouse", table="sites")
    build_cache_group(own("grouped", template="Region"))


class OwnOperator(PatternCacheBuildOperator):
    pass


with DAG("own_operator", schedule="@once"):
    OwnOperator(task_id="build", pattern=own("subclassed", template="Region"))

with DAG("on_change", schedule=cache_asset("pumps")):

    @task.for_each_match("pumps", consumer="lake", start="1 hour", lag="0 s")
    def load(match, window, ti):
        print(ti.task_id, match.key, window.end)

    load()

with DAG("by_hand", schedule=None):

    @task.for_each_match("uncached", consumer="audit", start="1 hour", retries=1, retry_delay=timedelta(0))
    def flaky(match, ti, name):
        if match["pump"].name == name and ti.try_number == 1:
            raise RuntimeError("not this time")

    @task
    def choose(name):
        return name

    flaky(name=choose(r"{{ macros.patterncache.lookup('when_needed', site='North\\Site 001')[2]['pump'].name }}"))

with DAG("deferred", schedule="@once"):
    CachedMatchesSensor(task_id="wait", pattern="gated", deferrable=True, poke_interval=1)

with DAG("rescheduled", schedule="@once"):
    CachedMatchesSensor(task_id="wait", pattern="gated", mode="reschedule", poke_interval=3600)

with DAG("sensing", schedule=None):
    CachedMatchesSensor(task_id="wait", pattern="pumps", poke_interval=1)
