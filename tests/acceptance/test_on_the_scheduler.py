"""Cache DAGs and consumers on a real scheduler."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.acceptance.conftest import PASSWORD
from tests.support import rest
from tests.support.patterns import pump

pytestmark = pytest.mark.xdist_group("site")

PUMPS = "patterncache__pumps"


def link(airflow, run, task_id):
    return airflow.api(f"{rest.route(run)}/taskInstances/{task_id}/links")["extra_links"]["Asset Pattern Cache"]


def events(airflow):
    return airflow.api(f"assets/events?source_dag_id={PUMPS}&order_by=timestamp")["asset_events"]


def clear(airflow, run, **what):
    airflow.api(
        f"dags/{run['dag_id']}/clearTaskInstances",
        "POST",
        dry_run=False,
        only_failed=False,
        dag_run_id=run["dag_run_id"],
        **what,
    )


def test_a_cache_builds_at_once_in_labelled_slices(airflow, hook):
    run = rest.finished(airflow, PUMPS)
    assert [task["rendered_map_index"] for task in rest.tasks(airflow, run, "build")] == ["matches 1-5", "matches 6-9"]
    assert rest.result(airflow, run, "publish")["matches"] == 9
    assert list(hook.matches("pumps", "read")) == list(hook.matches("pumps", "live"))
    assert rest.runs(airflow, "patterncache__nightly") == []


@pytest.mark.parametrize(("name", "matches"), [("fan_out", 1025), ("empty", 0)])
def test_a_wide_build_and_an_empty_one_are_green(airflow, hook, name, matches):
    run = rest.finished(airflow, f"patterncache__{name}")
    assert {task["state"] for task in rest.tasks(airflow, run)} == {"success"}
    assert len(list(hook.matches(name, "read"))) == matches


def test_a_bad_definition_shows_with_file_and_line_and_takes_no_other_dag_away(airflow):
    dag_id, said = "patterncache_error__misspelt", "plant.yaml:18: unknown key 'templte'"
    run = rest.finished(airflow, dag_id)
    assert run["state"] == "failed"
    assert said in airflow.api(f"dags/{dag_id}")["description"]
    assert "plant.yaml:18" in rest.log(airflow, run, "definition_error")
    assert not airflow.api(f"dags/{PUMPS}")["is_stale"]


def test_a_refused_login_has_its_link_and_leaks_no_secret(airflow):
    run = rest.finished(airflow, "patterncache__locked_out")
    assert link(airflow, run, "plan") == "dags/patterncache__locked_out/plugin/patterncache-dag"
    assert "the login was refused" in rest.log(airflow, run, "plan")
    assert not [file for file in (airflow.home / "logs").rglob("*.log") if PASSWORD in file.read_text()]


def test_the_operator_alone_and_the_group_in_ones_own_dag(airflow, site):
    run = rest.finished(airflow, "own_builds")
    assert (run["state"], rest.result(airflow, run, "build_grouped.publish")["matches"]) == ("success", 2)
    with closing(sqlite3.connect(site.connections["warehouse"]["host"])) as warehouse:
        assert warehouse.execute("SELECT element__name FROM sites").fetchall() == [("Site 001",)]


def test_an_asset_event_comes_only_when_the_matches_change_and_triggers_a_consumer(airflow, site):
    rest.finished(airflow, PUMPS)
    assert rest.result(airflow, rest.finished(airflow, "on_change"), "load.process", 0)["windows"] == 9
    assert rest.finished(airflow, PUMPS, rest.trigger(airflow, PUMPS))["state"] == "success"
    assert len(events(airflow)) == 1
    site.simulator.plant.set_attribute(pump(1), "Flow|High", 1.5)
    run = rest.finished(airflow, PUMPS, rest.trigger(airflow, PUMPS))
    assert events(airflow)[1]["extra"] == {
        **rest.result(airflow, run, "publish"),
        "added": 0,
        "removed": 0,
        "changed": 1,
    }
    assert "pattern [pumps] cached run [" in rest.log(airflow, rest.finished(airflow, "on_change", 1), "load.pin")


def test_a_manual_run_with_a_macro_and_a_retry_that_does_only_what_is_left(airflow):
    run = rest.finished(airflow, "by_hand", rest.trigger(airflow, "by_hand"))
    assert rest.result(airflow, run, "choose") == "Pump 0003"
    assert rest.result(airflow, run, "flaky.process", 0) == {"windows": 1, "up_to_date": 8}
    assert "no cached run; resolving against AF now" in rest.log(airflow, run, "flaky.pin")


def test_clearing_a_slice_or_a_whole_run(airflow, hook):
    run, before = rest.finished(airflow, "patterncache__fan_out"), hook.matches("fan_out", "read").build
    clear(airflow, run, task_ids=[["build", 1]])
    assert rest.finished(airflow, run["dag_id"])["state"] == "success"
    assert hook.matches("fan_out", "read").build == before
    clear(airflow, run)
    assert rest.finished(airflow, run["dag_id"])["state"] == "success"
    after = hook.matches("fan_out", "read")
    assert (after.build.id != before.id, len(list(after))) == (True, 1025)


def stopped(airflow, store, name):
    return airflow.wait_for(
        f"{name} to stop", lambda: [build.cause for build in store.builds.history(name) if build.cause]
    )


def test_a_run_that_times_out_is_recorded_as_abandoned_and_blocks_no_other(airflow, site, hook, store):
    dag_id = "patterncache__timed_out"
    assert rest.finished(airflow, dag_id, rest.trigger(airflow, dag_id))["state"] == "failed"
    assert stopped(airflow, store, "timed_out") == ["abandoned"]
    site.gates["Slow*"].set()
    assert hook.build(store.builds.history("timed_out")[0].built_from).matches == 1


def test_the_link_while_running_a_run_marked_failed_and_a_deferred_sensor(airflow, site, store):
    dag_id = "patterncache__gated"
    airflow.wait_for("the search", lambda: store.builds.history("gated"))
    (run,), (waiting,) = rest.runs(airflow, dag_id), rest.runs(airflow, "deferred")
    assert (rest.tasks(airflow, run, "plan")[0]["state"], link(airflow, run, "plan")[:5]) == ("running", "dags/")
    airflow.api(rest.route(run), "PATCH", state="failed")
    assert stopped(airflow, store, "gated") == ["abandoned"]
    airflow.wait_for("the sensor to defer", lambda: rest.tasks(airflow, waiting)[0]["state"] == "deferred")
    (resting,) = rest.runs(airflow, "rescheduled")
    airflow.wait_for("a reschedule", lambda: rest.tasks(airflow, resting)[0]["state"] == "up_for_reschedule")
    site.gates["Gate*"].set()
    built = rest.result(airflow, rest.finished(airflow, dag_id, rest.trigger(airflow, dag_id)), "publish")
    assert rest.result(airflow, rest.finished(airflow, "deferred"), "wait") == built
    clear(airflow, resting)  # in place of an hour's wait
    assert rest.result(airflow, rest.finished(airflow, "rescheduled"), "wait") == built


def test_airflows_own_command_finds_connections_and_paused_dags_in_its_database(airflow):
    airflow.api("dags/patterncache__nightly?update_mask=is_paused", "PATCH", is_paused=True)
    assert json.loads(airflow.run("patterncache", "status", "nightly", "-o", "json"))[0]["state"] == "Paused"
    airflow.api("dags/patterncache__nightly?update_mask=is_paused", "PATCH", is_paused=False)


def test_a_cache_that_a_subclass_builds_is_known_by_its_dag(airflow):
    assert rest.finished(airflow, "own_operator")["state"] == "success"
    (status,) = json.loads(airflow.run("patterncache", "status", "subclassed", "-o", "json"))
    assert (status["dag_id"], status["matches"]) == ("own_operator", 2)


def test_a_backfill_delivers_its_days_as_revisions_and_moves_no_watermark(airflow, hook):
    airflow.wait_for_dags({"daily"})
    days = {"from_date": "2026-01-02T00:00:00Z", "to_date": "2026-01-03T00:00:00Z"}
    airflow.api("backfills", "POST", dag_id="daily", run_backwards=True, max_active_runs=1, **days)
    assert [rest.finished(airflow, "daily", index)["state"] for index in (0, 1)] == ["success"] * 2
    noted = set((airflow.home / "daily.txt").read_text().splitlines())
    assert noted == {"2026-01-02 2026-01-03 True", "2026-01-03 2026-01-04 True"}
    assert hook.watermarks("uncached", "daily").get() == {}
