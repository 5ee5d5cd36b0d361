"""The provider, the factory, the operators and the sensor, without a scheduler."""

import asyncio
import json
import subprocess
import sys
from datetime import timedelta
from types import SimpleNamespace

import pendulum
import pytest
from airflow.sdk import DAG, Asset, Connection, task
from airflow.sdk.exceptions import (
    AirflowFailException,
    AirflowSensorTimeout,
    AirflowSkipException,
    AirflowTaskTimeout,
    TaskDeferred,
)
from airflow.serialization.encoders import coerce_to_core_timetable
from airflow.timetables.base import TimeRestriction

import airflow_provider_patterncache
from airflow_provider_patterncache import (
    CachedMatchesSensor,
    ExportMatchesOperator,
    ForEachMatchOperator,
    PatternCacheBuildOperator,
    build_cache_dags,
    build_cache_group,
    lookup_macro,
)
from airflow_provider_patterncache.basics.slices import SLICES_AT_ONCE, cut
from airflow_provider_patterncache.exceptions import ConfigurationError, NoConnectionError, UnavailableError
from airflow_provider_patterncache.operators.base import TaskStopped
from airflow_provider_patterncache.simulator import Fault
from tests.support.patterns import pump, pump_weather, pumps


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.splitlines()[
        -1
    ]


def test_airflow_lists_the_provider_and_its_parts():
    from airflow import plugins_manager
    from airflow.configuration import conf
    from airflow.providers_manager import ProvidersManager

    manager = ProvidersManager()
    assert "airflow-provider-patterncache" in manager.providers
    assert Connection(conn_id="c", conn_type="piwebapi").get_hook().hook_name == "PI Web API"
    assert "extra__piwebapi__ca_bundle" in manager.connection_form_widgets
    assert any(name.endswith("PatternCacheLink") for name in manager.extra_links_class_names)
    assert "patterncache" in dict(manager.provider_configs)["airflow-provider-patterncache"]
    assert "patterncache" in [plugin["name"] for plugin in plugins_manager.get_plugin_info()]
    assert conf.get("patterncache", "store_conn_id", fallback=None) is None


def test_every_public_name_loads_and_is_at_its_usual_path():
    from airflow_provider_patterncache.hooks import AssetFrameworkHook
    from airflow_provider_patterncache.hooks.asset_framework import AssetFrameworkHook as Same

    assert AssetFrameworkHook is Same
    assert all(getattr(airflow_provider_patterncache, name) for name in dir(airflow_provider_patterncache))


PARSE_EXAMPLES = """
import glob, os, runpy, socket, sqlite3, sys, airflow.sdk
os.environ["AIRFLOW__PATTERNCACHE__DEFINITIONS"] = "dags/patterns"
touched = []
socket.socket.connect = sqlite3.connect = sqlite3.dbapi2.connect = lambda *arguments, **_: touched.append(arguments)
from airflow.sdk.definitions._internal.contextmanager import DagContext
DagContext.current_autoregister_module_name = "sys"
for file in glob.glob("dags/*.py"):
    runpy.run_path(file)
dags = sorted((dag for dag, _ in DagContext.autoregistered_dags), key=lambda dag: dag.dag_id)
"""


def test_parsing_touches_no_network_and_no_database_and_loads_neither_client_nor_store():
    heavy = "[m for m in sys.modules if m == 'alembic' or 'patterncache.store' in m or 'patterncache.piwebapi' in m]"
    assert python(f"{PARSE_EXAMPLES}print(len(dags), touched, {heavy})") == "11 [] []"


def test_each_parse_gives_the_same_dags_so_airflow_makes_no_new_versions():
    code = f"""{PARSE_EXAMPLES}
from airflow.serialization.serialized_objects import LazyDeserializedDAG
print([LazyDeserializedDAG.from_dag(dag).hash for dag in dags])"""
    assert python(code) == python(code)


def dag_of(cache, **arguments):
    return build_cache_dags([pumps(cache)], **arguments)["patterncache__pumps"]


@pytest.mark.parametrize(
    ("cache", "first"),
    [
        ({"every": "6h"}, None),
        ({"cron": "0 3 1 1 *"}, None),
        ({"mode": "backfill"}, None),
        ({"every": "6h", "starts": "2020-01-01"}, None),
        ({"every": "6h", "starts": "2099-06-01 08:00", "timezone": "Europe/Berlin"}, "2099-06-01T06:00Z"),
        ({"mode": "backfill", "starts": "2099-06-01T08:00Z"}, "2099-06-01T08:00Z"),
        ({"cron": "0 3 * * *", "starts": "2099-01-10 08:00", "timezone": "America/New_York"}, "2099-01-11T08:00Z"),
    ],
)
def test_the_first_build_comes_at_once_or_when_asked(cache, first):
    dag = dag_of(cache)
    restriction = TimeRestriction(dag.start_date, None, dag.catchup)
    timetable = coerce_to_core_timetable(dag.timetable)
    due = timetable.next_dagrun_info(last_automated_data_interval=None, restriction=restriction).run_after
    assert due == pendulum.parse(first) if first else due <= pendulum.now()
    if first:
        assert pumps(cache).cache.build_after(None, pendulum.now()) == due


def test_a_cache_dag_and_the_arguments_that_pass_through():
    dag = dag_of(
        {"every": "6h"}, owner="plant", pool="af", queue="q", tags=["water"], on_failure_callback=print, retries=5
    )
    assert (dag.is_paused_upon_creation, dag.max_active_runs, dag.catchup) == (False, 1, False)
    assert (dag.tags, dag.on_failure_callback) == ({"patterncache", "continuous", "water"}, print)
    assert "every 6 hours" in dag.description
    assert dag.params["accept_removals"] is False
    assert [each.task_id for each in dag.topological_sort()] == ["plan", "build", "publish"]
    assert {(t.owner, t.pool, t.queue, t.retries, bool(t.execution_timeout)) for t in dag.tasks} == {
        ("plant", "af", "q", 5, True)
    }
    assert build_cache_dags([pumps(None), pump_weather({"mode": "on_demand"})]) == {}
    for wrong, said in (({"onwer": "x"}, "did you mean 'owner'"), ({"schedule": None}, "'cache' block")):
        with pytest.raises(ConfigurationError, match=said):
            dag_of({"every": "6h"}, **wrong)


@pytest.mark.parametrize("limit", [1, 2, 3, 4, 9])
@pytest.mark.parametrize(
    ("size", "step", "tasks"), [(0, 5, 4), (1, 5, 4), (1025, 1, 1024), (3001, 1000, 3), (99, 10, 7)]
)
def test_slices_cover_everything_within_the_limits_on_tasks_and_requests(size, step, tasks, limit):
    slices = cut("b", size, step, tasks, limit)
    assert [index for each in slices for index in range(each["start"], each["stop"])] == list(range(size))
    assert 1 <= len(slices) <= tasks
    assert all(each["start"] % step == 0 and each["max_requests"] for each in slices)
    assert sum(each["max_requests"] for each in slices[:SLICES_AT_ONCE]) <= limit


def test_the_task_group_and_the_decorator_fit_into_a_dag():
    with DAG("own") as dag:
        maker = task(lambda: "x", task_id="maker")()

        @task.for_each_match(pumps(), consumer="lake", start="1h", retries=3)
        def load(match, table): ...

        build_cache_group(pumps(), pool="af") >> load(table=maker)
    assert dag.get_task("load.pin").upstream_task_ids == {"build_pumps.publish"}
    assert dag.get_task("load.process").upstream_task_ids == {"load.pin", "maker"}
    assert (dag.get_task("load.process").retries, dag.get_task("build_pumps.build").pool) == (3, "af")


def test_the_operators_alone(hook, tmp_path):
    reference = PatternCacheBuildOperator(task_id="b", pattern=pumps()).execute({})
    assert (reference["matches"], len(json.dumps(reference)) < 200) == (20, True)
    assert ExportMatchesOperator(task_id="e", pattern=reference, path=str(tmp_path / "x.csv")).execute({}) == 20
    seen = []
    each = ForEachMatchOperator(
        task_id="f",
        pattern=pumps(),
        consumer="c",
        start="1h",
        python_callable=lambda n, ds: seen.append((n, ds)),
        op_kwargs={"n": 1},
    )
    assert each.execute({"ds": "today"}) == {"windows": 20, "up_to_date": 0}
    assert set(seen) == {(1, "today")}


@pytest.mark.parametrize(("status", "error"), [(401, AirflowFailException), (503, UnavailableError)])
def test_only_an_error_that_may_pass_is_left_to_airflows_retries(sim, status, error):
    sim.inject(Fault("status", status=status, times=None))
    with pytest.raises(error):
        PatternCacheBuildOperator(task_id="b", pattern=pumps()).execute({})


def test_a_stopped_task_records_its_build_as_abandoned(store, mocker):
    operator = PatternCacheBuildOperator(task_id="b", pattern=pumps())
    mocker.patch("airflow_provider_patterncache.caching.live.finish", side_effect=lambda *_: operator.on_kill())
    with pytest.raises(TaskStopped):
        operator.execute({})
    assert store.builds.history("pumps")[0].cause == "abandoned"


def test_a_timeout_stays_a_timeout():
    try:
        raise AirflowTaskTimeout
    except AirflowTaskTimeout:  # where Airflow calls it
        assert PatternCacheBuildOperator(task_id="b", pattern=pumps()).on_kill() is None


def test_a_connection_that_could_not_be_fetched_is_left_to_airflows_retries(sim, monkeypatch):
    monkeypatch.delenv("AIRFLOW_CONN_PIWEBAPI_DEFAULT")
    with pytest.raises(NoConnectionError):
        PatternCacheBuildOperator(task_id="b", pattern=pumps()).execute({})


def test_an_event_counts_as_sent_only_once_its_task_has_succeeded(sim):
    def events(succeeds):
        operator, sent = PatternCacheBuildOperator(task_id="b", pattern=pumps()), []
        outlet = SimpleNamespace(add=lambda asset, extra: sent.append(extra["added"]))
        operator.execute({"outlet_events": {operator.outlets[0]: outlet}})
        for callback in operator.on_success_callback if succeeds else ():
            callback({})
        return sent

    assert [events(succeeds) for succeeds in (False, True, True)] == [[20], [20], []]


@pytest.mark.parametrize(
    "add_group",
    [
        lambda **given: build_cache_group(pumps(), **given),
        lambda **given: task.for_each_match(pumps(), consumer="c", start="1h", **given)(print)(),
    ],
)
def test_a_groups_arguments_go_to_the_stage_that_they_are_about(add_group):
    done = Asset("done")
    with DAG("own", default_args={"max_active_tis_per_dagrun": 1, "do_xcom_push": False}) as dag:
        add_group(outlets=[done], trigger_rule="all_done")
    first, mapped, _ = stages = dag.topological_sort()
    assert [done in stage.outlets for stage in stages] == [False, False, True]
    assert [stage.trigger_rule for stage in stages] == ["all_done", "all_success", "all_success"]
    assert (first.do_xcom_push, mapped.max_active_tis_per_dagrun) == (True, 1)


def test_default_args_meant_for_other_operators_do_not_break_an_export(sim, tmp_path):
    with DAG("own", default_args={"mode": "reschedule", "conn_id": "warehouse"}):
        export = ExportMatchesOperator(task_id="e", pattern=pumps(), path=str(tmp_path / "x.csv"))
    assert export.execute({}) == 20


def test_a_pattern_given_by_name_follows_edits_of_its_file(hook, tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW__PATTERNCACHE__DEFINITIONS", str(file := tmp_path / "p.yaml"))
    for template, matches in (("Pump", 20), ("Site", 2)):
        file.write_text(rf"patterns: {{p: {{database: \\AF01\Water, roles: {{r: {{template: {template}}}}}}}}}")
        assert len(hook.matches("p")) == matches


def sensor(pattern=None, **settings):
    return CachedMatchesSensor(task_id="s", pattern=pattern or pumps(), poke_interval=0.01, **settings)


def test_the_sensor_waits_for_a_fitting_build_of_the_current_definition(hook, travel):
    assert not sensor().poke({})
    hook.build(pumps())
    travel(hours=2)
    fitting = [sensor(), sensor(max_age="3h"), sensor(min_matches=20)]
    unfit = [sensor(pumps(name="*1")), sensor(max_age=timedelta(hours=1)), sensor(min_matches=21)]
    assert [bool(each.poke({})) for each in (*fitting, *unfit)] == [True] * 3 + [False] * 3


def test_the_sensors_reference_pins_its_build(hook, plant, travel):
    hook.build(pumps())
    reference = sensor().execute({})
    plant.delete(pump(1))
    travel(hours=23)
    hook.build(pumps())
    assert len(list(hook.matches(json.loads(json.dumps(reference))))) == 20
    assert len(hook.lookup(reference, pump=pump(1))) == 1


def test_the_sensor_returns_rows_only_if_they_fit_xcom(hook, monkeypatch):
    hook.build(pumps())
    assert sensor(return_rows=True).execute({}) == list(hook.matches(pumps()).rows())
    monkeypatch.setenv("AIRFLOW__CORE__MAX_MAP_LENGTH", "19")
    with pytest.raises(AirflowFailException, match=r"20 matches.*from the store"):
        sensor(return_rows=True).execute({})


def test_the_sensor_builds_an_on_demand_cache(hook):
    assert sensor(pumps({"mode": "on_demand"}), deferrable=True).execute({})["matches"] == 20


def test_a_deferred_sensor_honours_the_same_conditions(hook):
    waiting = sensor(deferrable=True, min_matches=20, return_rows=True)
    with pytest.raises(TaskDeferred) as deferred:
        waiting.execute({})
    trigger = type(deferred.value.trigger)(**json.loads(json.dumps(deferred.value.trigger.serialize()[1])))

    async def build_while_waiting():
        event = asyncio.ensure_future(anext(trigger.run()))
        await asyncio.sleep(0.2)
        assert not event.done()
        await asyncio.to_thread(hook.build, pumps())
        return (await event).payload

    event = asyncio.run(build_while_waiting())
    assert (
        len(waiting.resume_execution(deferred.value.method_name, {**deferred.value.kwargs, "event": event}, {})) == 20
    )


@pytest.mark.parametrize("deferrable", [False, True])
@pytest.mark.parametrize(("soft_fail", "error"), [(False, AirflowSensorTimeout), (True, AirflowSkipException)])
def test_polling_and_deferring_time_out_alike(sim, deferrable, soft_fail, error):
    with pytest.raises(error):
        sensor(timeout=0, deferrable=deferrable, soft_fail=soft_fail).execute({})


def test_never_fail_holds_after_a_deferral(sim, monkeypatch):
    monkeypatch.setenv("AIRFLOW__PATTERNCACHE__STORE_CONN_ID", "nowhere")
    with pytest.raises(AirflowSkipException):
        sensor(deferrable=True, never_fail=True).resume_execution("look", {"deadline": "2099-01-01T00:00Z"}, {})


def test_the_lookup_macro_knows_aliases_and_names_across_caches(hook):
    dag = DAG("own", user_defined_macros={"lookup": lookup_macro(p=pumps(), w=pump_weather())})
    template = "{{ lookup('p', pump=path)[0]['pump'].name }} {{ lookup('pump_weather', pump=path)[0].site.name }}"
    assert dag.get_template_env().from_string(template).render(path=pump(2)) == "Pump 0002 Site 001"


def test_a_task_that_finds_an_outdated_cache_says_when_its_dag_is_paused(hook, mocker, logs):
    running = SimpleNamespace(dag_id="own", run_id="r", task_id="t", map_index=-1)
    running.get_dag = lambda dag_id: SimpleNamespace(is_paused=True)
    mocker.patch(
        "airflow_provider_patterncache.environment.resources.get_current_context", return_value={"ti": running}
    )
    hook.build(pumps())
    hook.matches(pumps(name="*1"))
    assert "no build is coming while DAG own is paused" in logs.text


def test_builds_and_reads_go_to_airflows_metrics(hook, mocker):
    stats = mocker.patch("airflow_provider_patterncache.environment.resources.Stats")
    running = SimpleNamespace(dag_id="own", run_id="r", task_id="t", map_index=-1)
    mocker.patch(
        "airflow_provider_patterncache.environment.resources.get_current_context", return_value={"ti": running}
    )
    hook.matches(pumps())
    hook.build(pumps())
    hook.matches(pumps())
    assert [call.args[0].split(".")[1] for call in stats.method_calls] == [
        "live_reads", "build_seconds", "matches", "cached_reads", "age_seconds"
    ]  # fmt: skip
    stats.gauge.assert_any_call("patterncache.matches.pumps", 20)
