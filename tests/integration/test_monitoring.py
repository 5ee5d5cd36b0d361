"""What is known of each consumer: its state, its runs, its failing matches and its silent streams."""

import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from airflow.sdk import DAG, CronTriggerTimetable, MultipleCronTriggerTimetable
from airflow.sdk.execution_time.context import set_current_context
from airflow.sdk.log import mask_secret
from dateutil.relativedelta import relativedelta
from pendulum import FixedTimezone

from airflow_provider_patterncache import CachedMatchesSensor, PatternCacheError, TimeFramePattern
from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.caching.state import Runs
from airflow_provider_patterncache.consuming.context import Occasion
from airflow_provider_patterncache.consuming.pin import pin
from airflow_provider_patterncache.consuming.state import DagFacts
from airflow_provider_patterncache.consuming.status import consumer_statuses
from airflow_provider_patterncache.definitions.job import Job
from airflow_provider_patterncache.exceptions import MatchesFailedError
from airflow_provider_patterncache.simulator import Fault, Point
from airflow_provider_patterncache.store import runs
from airflow_provider_patterncache.store.consumer_tables import IN_WRITTEN_ORDER, watermarks
from tests.support.consumers import LAG, Table, consume_slice, flows, held, pin_now, with_station, yard
from tests.support.patterns import DATABASE, MONDAY, pumps

HOURLY = {"every": "1 hour"}


def status(store, dags=None, **arguments):
    (found,) = consumer_statuses(store, None, lambda _: dags or {}, **arguments)
    return found


def run(hook, pattern, function=lambda: None, **settings):
    with suppress(MatchesFailedError):
        hook.for_each(pattern, function, **{"consumer": "lake", "start": "1 hour", **settings})


def in_task(schedule=None, run_id="now", **conf):
    task = SimpleNamespace(dag_id="d", run_id=run_id, task_id="t", map_index=-1, xcom_push=lambda *_: None)
    dag_run = SimpleNamespace(conf=conf, run_after=clock.now())
    return set_current_context({"ti": task, "dag": DAG("d", schedule=schedule), "dag_run": dag_run})


def broken(match):
    raise RuntimeError(f"no room for {match['pump'].name}")


def test_failing_on_every_match_shows_with_which_and_why_until_it_is_mended(both_stores, hook, store, sim, frozen):
    yard(sim, 78)
    run(hook, flows())
    assert (status(store).state, status(store).lag_seconds, status(store).matches_behind) == ("On time", 60, 0)
    first_failure = frozen(minutes=5)
    for _ in range(2):
        run(hook, flows(), broken)
        frozen(minutes=5)
    found, failing = status(store), store.consumer("yard", "lake").runs.failing()
    assert (found.state, found.matches_behind, found.last_run.failing, found.lag_seconds) == ("Failing", 78, 78, 960)
    assert (len(failing), {each.since for each in failing}) == (78, {first_failure})
    assert failing[7][1:4] == (
        rf"pump {DATABASE}\Site\Pump 0007",
        "function failed",
        "RuntimeError: no room for Pump 0007",
    )
    run(hook, flows())
    assert (status(store).state, status(store).matches_behind) == ("On time", 0)
    assert store.consumer("yard", "lake").runs.failing() == []


def test_matches_that_a_build_adds_count_until_they_are_read(both_stores, hook, store, sim, frozen):
    plant, (first, _) = yard(sim)
    hook.build(flows(HOURLY))
    run(hook, flows(HOURLY))
    plant.delete(first)
    for number in range(13):
        plant.add_element(rf"Site\New {number}", "Pump")
    frozen(hours=1)
    hook.build(flows(HOURLY))
    assert status(store).lag[1:] == (0, 13)
    run(hook, flows(HOURLY))
    assert status(store).matches_behind == 0


def test_an_uncached_patterns_deleted_asset_is_neither_behind_nor_failing(hook, store, sim, frozen):
    plant, (doomed, _) = yard(sim)
    run(hook, flows(), lambda match: match["pump"].id == doomed.id and broken(match))
    assert (status(store).matches_behind, status(store).lag_seconds) == (1, 3660)
    plant.delete(doomed)
    frozen(days=9)
    run(hook, flows())
    assert (status(store).state, status(store).matches_behind, status(store).lag_seconds) == ("On time", 0, 60)
    assert store.consumer("yard", "lake").runs.failing() == []


def test_each_run_is_on_record_with_its_values_and_revisions_up_to_a_limit(hook, store, sim, frozen, monkeypatch):
    monkeypatch.setattr(runs, "HISTORY", 3)
    plant, both = yard(sim)
    table, record = Table(), store.consumer("yard", "lake").runs
    table.run(hook, flows())
    hook.replay(flows(), "lake", MONDAY - timedelta(minutes=30), MONDAY - timedelta(minutes=20))
    frozen(minutes=5)
    table.run(hook, flows())
    assert [(each.windows, each.value_count, each.revisions) for each in record.history()][1] == (2, 120, 0)
    again = [window for window in table.windows if window.revised]
    revised = sum(len(held(plant, pump, "Flow", *again[0][:2])) for pump in both)
    assert record.history()[0][6:9] == (4, 10 + revised, 2)
    for _ in range(3):
        run(hook, flows(), lambda: frozen(seconds=2), lag="0 s")
    assert [each.seconds for each in record.history()] == [4, 4, 4]


def test_a_run_is_finished_by_its_last_slice_and_mended_by_a_retry(both_stores, hook, store, sim, frozen):
    yard(sim, 4)
    job = Job.of(flows(), consumer="lake", start="1 hour", chunk_size=2)
    first, second = pin_now(hook, job, 2)
    with suppress(MatchesFailedError):
        consume_slice(hook, job, first, lambda match: match["pump"].name == "Pump 0001" and broken(match))
    assert status(store).state == "Running"
    consume_slice(hook, job, second, lambda: None)
    assert (status(store).state, status(store).last_run.windows, status(store).matches_behind) == ("Failing", 3, 1)
    consume_slice(hook, job, first, lambda: None)
    assert (status(store).state, status(store).last_run.windows, status(store).matches_behind) == ("On time", 4, 0)
    assert store.consumer("yard", "lake").runs.failing() == []


def test_an_old_run_that_is_cleared_does_not_hide_a_failure(hook, store, sim, frozen):
    yard(sim)
    run(hook, flows())
    frozen(hours=1)
    run(hook, flows(), broken)
    job, record = Job.of(flows(), consumer="lake", start="1 hour"), store.consumer("yard", "lake").runs
    (run_slice,) = pin(hook.get_conn(), job, Occasion(MONDAY), 1, None)
    assert consume_slice(hook, job, run_slice, broken).up_to_date == 2
    assert (status(store).state, len(record.failing()), record.history()[0].is_of_past) == ("Failing", 2, True)


def test_a_stream_that_cannot_be_read_is_named(hook, store, sim, frozen):
    plant, _ = yard(sim)
    plant.add_element(r"Site\Odd", "Pump", attributes={"Flow": 3.0})
    run(hook, flows(), lambda values: None)
    (failing,) = store.consumer("yard", "lake").runs.failing()
    assert (failing.place, failing.cause) == (rf"pump {DATABASE}\Site\Odd", "stream unreadable")
    assert failing.detail.startswith("pump__flow could not be read: it is a constant")
    assert "leave it out of 'attributes'" in status(store).failure.advice


@pytest.mark.parametrize("cache", [None, HOURLY], ids=["at the start", "in a slice"])
def test_a_refused_login_leaves_every_match_behind(hook, store, sim, frozen, cache):
    yard(sim)
    if cache:
        hook.build(flows(cache))
    Table().run(hook, flows(cache))
    frozen(minutes=10)
    sim.inject(Fault("status", status=401, times=None))
    with pytest.raises(PatternCacheError):
        Table().run(hook, flows(cache))
    found = status(store)
    assert (found.state, found.failure.cause, found.matches_behind) == ("Failing", "login refused", 2)
    assert found.lag_seconds == 660


def test_a_load_whose_connection_is_missing_is_failing(hook, store, sim):
    yard(sim)
    pattern = flows(loads={"raw": {**HOURLY, "start": "1 hour", "to": {"table": "raw", "conn_id": "nowhere"}}})
    with pytest.raises(PatternCacheError):
        hook.load(pattern, "raw")
    found = status(store).row()
    assert (found["state"], found["target"], found["cadence"]) == ("Failing", "raw", "every hour")
    assert "nowhere" in found["error"]


def test_a_job_that_is_refused_the_name_leaves_no_mark_on_its_owner(hook, store, sim):
    yard(sim)
    with in_task():
        run(hook, flows())
    with pytest.raises(PatternCacheError, match="belongs to"):
        run(hook, flows())
    assert (status(store).state, len(store.consumer("yard", "lake").runs.history())) == ("On time", 1)


def test_a_killed_run_is_failing_once_airflow_has_given_it_up(hook, store, sim, frozen):
    yard(sim)
    with in_task():
        pin_now(hook, Job.of(flows(), consumer="lake", start="1 hour"), 1)

    def state(**ids):
        return status(store, {"d": DagFacts(False, None, Runs(**ids))}).state

    assert (state(running=frozenset({"now"})), state(failed=frozenset({"now"}))) == ("Running", "Failing")
    frozen(hours=5)
    assert (state(running=frozenset({"now"})), state()) == ("Running", "Failing")


def test_a_functions_error_is_kept_without_secrets(both_stores, hook, store, sim):
    def leak():
        raise RuntimeError("postgres://u:hunter2-secret@db \0 " + "x" * 5000)

    yard(sim, 1)
    mask_secret("hunter2-secret")
    run(hook, flows(), leak)
    message = status(store).failure.message
    assert (message[:36], len(message)) == ("RuntimeError: postgres://u:***@db   ", 1000)


@pytest.mark.parametrize("read", [{}, {"kind": "summary", "of": ["average"], "step": "10 min"}], ids=["raw", "summary"])
def test_a_stalled_stream_is_silent_from_its_last_value_until_it_is_back(hook, store, sim, frozen, read):
    plant, _ = yard(sim, 3)
    record = store.consumer("yard", "lake").runs

    def silent_after(**time):
        frozen(**time)
        run(hook, with_station(), lambda values: None, read=read)
        assert status(store).last_run.silent == len(record.silent())
        return [(each.place, each.detail, each.since) for each in record.silent()]

    assert silent_after(minutes=0) == silent_after(minutes=10) == []
    stalled_at = clock.now()
    plant.stall(r"Site\Station", "Temperature", stalled_at)
    assert silent_after(minutes=50) == []
    assert (
        silent_after(minutes=30) == silent_after(days=2) == [(rf"{DATABASE}\Site\Station", "station__temp", stalled_at)]
    )
    assert status(store).state == "On time"
    plant.resume(r"Site\Station", "Temperature")
    assert silent_after(minutes=10) == []
    plant.stall(r"Site\Station", "Temperature", clock.now())
    assert len(silent_after(minutes=80)) == 1


def test_a_slow_stream_is_silent_only_after_three_of_its_own_waits(hook, store, sim, frozen):
    plant, (pump,) = yard(sim, 1, flow=Point(around=80, every=8 * 3600))
    silent = []
    for step in range(16):
        if step == 8:
            plant.stall(pump, "Flow", clock.now())
        run(hook, flows(), lambda values: None)
        silent.append(status(store).last_run.silent)
        frozen(hours=4)
    assert silent == [0] * 14 + [1] * 2


@pytest.mark.parametrize(
    ("schedule", "day", "allowed"),
    [
        (timedelta(minutes=5), 0, timedelta(minutes=15)),
        ("@hourly", 0, timedelta(hours=3)),
        ("0 3 * * 1-5", 4, timedelta(days=5)),
        (relativedelta(months=1), 0, timedelta(days=90)),
        (CronTriggerTimetable("0 3 * * *", timezone=FixedTimezone(7200)), 0, timedelta(days=3)),
        (MultipleCronTriggerTimetable("0 * * * *", "30 8 * * *", timezone="UTC"), 0, timedelta(hours=3)),
        ("0 0 30 2 *", 0, timedelta(days=3)),
        (None, 0, timedelta(days=3)),
    ],
)
def test_a_consumer_is_behind_after_three_of_its_intervals(hook, store, sim, frozen, schedule, day, allowed):
    yard(sim)
    frozen(days=day)
    with in_task(schedule):
        run(hook, flows())
    frozen(seconds=allowed.total_seconds())
    assert (status(store).state, status(store, max_lag=LAG).state) == ("On time", "Behind")
    frozen(seconds=1)
    assert (status(store).state, status(store, max_lag=timedelta(days=99)).state) == ("Behind", "On time")
    paused = status(store, {"d": DagFacts(True, None, Runs())})
    assert (paused.state, paused.needs_attention) == ("Paused", True)


def test_a_daily_summary_is_not_behind_for_waiting_for_its_day_to_end(hook, store, sim, frozen):
    yard(sim)
    with in_task("@hourly"):
        run(hook, flows(), lambda values: None, start="2 days", read={"kind": "interpolated", "step": "1 day"})
    assert (status(store).state, status(store).lag_seconds) == ("On time", 60)


def test_watermarks_that_are_set_by_hand_count_for_present_matches(both_stores, hook, store, frozen):
    hook.build(pumps())
    keys = [match.key for match in hook.matches(pumps())]
    marks = hook.watermarks(pumps(), "lake")
    late = {keys[0]: MONDAY - timedelta(hours=2), "gone": MONDAY - timedelta(days=9)}
    marks.advance(dict.fromkeys(keys[:17], MONDAY) | late)
    assert status(store).lag == (MONDAY - timedelta(hours=2), 1, 3)
    run(hook, pumps())
    assert status(store).lag == (MONDAY - LAG, 0, 0)
    marks.reset(keys[:2], MONDAY - timedelta(days=10))
    assert (status(store).state, status(store).lag_seconds) == ("Behind", 864_000)


def test_finished_frames_do_not_count_as_behind(hook, store):
    run(hook, TimeFramePattern(name="runs", database=DATABASE, frames={"template": "Pump Run"}), start="1 day")
    assert (status(store).state, status(store).last_run.windows, status(store).matches_behind) == ("On time", 18, 0)


def test_a_triggered_run_replays_its_range_for_the_consumer_that_it_names(hook, sim, frozen):
    yard(sim, 1)
    tables = {"lake": Table(), "other": Table()}

    def revisions(**conf):
        with in_task(**conf):
            windows = {name: table.run(hook, flows(), consumer=name) for name, table in tables.items()}
        return {name: [(each.start, each.end) for each in own if each.revised] for name, own in windows.items()}

    assert revisions(replay_from=None, replay_to=None) == {"lake": [], "other": []}
    found = revisions(replay_from="30 min", replay_to="20 min", replay_consumer="yard/lake")
    ((start, end),) = found["lake"]
    assert (start <= MONDAY - timedelta(minutes=30), end >= MONDAY - timedelta(minutes=20)) == (True, True)
    assert found["other"] == []
    with pytest.raises(PatternCacheError, match=r"replay_from: .* needs a time zone"):
        revisions(replay_from="2027-01-01 10:00")


def test_the_view_and_the_metrics_say_the_same_as_the_page(both_stores, hook, store, sim, mocker):
    stats = mocker.patch("airflow_provider_patterncache.environment.resources.Stats")
    plant, (quiet, failing) = yard(sim)
    plant.stall(quiet, "Flow", clock.now() - timedelta(days=4))
    with in_task(timedelta(minutes=5)):
        run(hook, flows(), lambda match, values: match["pump"].id == failing.id and broken(match), consumer="the lake")
    with store.sql.read() as connection:
        row = connection.execute(sa.text("SELECT * FROM patterncache_consumer_status")).mappings().one()
    found = status(store).row()
    shared = ("pattern", "consumer", "dag_id", "max_lag_seconds", "failing_matches", "silent_streams", "cause", "error")
    assert {name: row[name] for name in shared} == {name: found[name] for name in shared}
    assert (row["failing_matches"], row["silent_streams"], row["max_lag_seconds"]) == (1, 1, 960)
    read_until = datetime.fromisoformat(str(row["read_until"]))
    assert read_until.replace(tzinfo=read_until.tzinfo or UTC) == found["read_until"].replace(microsecond=0)
    gauges = dict(call.args for call in stats.gauge.call_args_list)
    assert [row["lag_seconds"], gauges["patterncache.lag_seconds.yard.the_lake"]] == pytest.approx([3660] * 2, abs=30)
    levels = [
        gauges[f"patterncache.{name}.yard.the_lake"] for name in ("failing_matches", "silent_streams", "revisions")
    ]
    assert levels == [1, 1, 0]


@pytest.mark.parametrize("way", ["sensor", "matches", "lookup", "feed"])
def test_a_dag_that_reads_a_cache_is_known_as_its_reader(hook, store, way):
    hook.build(pumps())
    with in_task() as context:
        {
            "sensor": lambda: CachedMatchesSensor(task_id="wait", pattern=pumps()).execute(context),
            "matches": lambda: list(hook.matches(pumps())),
            "lookup": lambda: hook.lookup(pumps(), pump="nothing"),
            "feed": lambda: hook.changes(pumps(), "erp"),
        }[way]()
    assert store.overview.by_pattern()["pumps"].reader_dags == {"d"}


def test_a_bookmark_expires_when_it_is_said_to(both_stores, hook, store, sim, frozen):
    plant, _ = yard(sim)
    hook.build(flows(HOURLY))
    with in_task():
        hook.changes(flows(HOURLY), "erp").acknowledge()
    frozen(days=1)
    hook.build(flows(HOURLY))
    assert store.bookmarks.subscriptions() == [("yard", "erp", "d", MONDAY, False, MONDAY + timedelta(days=30))]
    plant.add_element(r"Site\New", "Pump")
    hook.build(flows(HOURLY))
    assert store.bookmarks.subscriptions() == [("yard", "erp", "d", MONDAY, True, MONDAY + timedelta(days=8))]
    frozen(days=7, seconds=1)
    store.purge("yard")
    with pytest.raises(PatternCacheError, match="has expired"):
        hook.changes(flows(HOURLY), "erp")


def test_the_migration_indexes_the_very_condition_that_lag_asks_for(store):
    wanted = sa.select(watermarks.c.mark).where(sa.text("consumer_id = 1"), IN_WRITTEN_ORDER)
    with store.sql.read() as connection:
        plan = connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {wanted}").one()
    assert "patterncache_watermarks_in_order" in plan.detail


def test_the_check_fails_for_a_consumer_that_is_behind_or_failing(hook, cli, sim, frozen, tmp_path, monkeypatch):
    yard(sim)
    load = {**HOURLY, "start": "1 hour", "to": {"table": "raw", "conn_id": "warehouse"}}
    definition = {"database": DATABASE, "roles": {"pump": {"template": "Pump"}}, "loads": {"raw": load}}
    (tmp_path / "yard.yaml").write_text(json.dumps({"patterns": {"yard": definition}}))
    monkeypatch.setenv("AIRFLOW__PATTERNCACHE__DEFINITIONS", str(tmp_path / "yard.yaml"))
    run(hook, "yard")
    listed = cli("status", "--check", "--consumers", "-o", "json")
    assert (listed.code, [row["state"] for row in listed.json]) == (0, ["On time", "Not run yet"])
    frozen(days=10)
    behind = cli("status", "--check")
    assert (behind.code, "failing or behind: yard/lake" in behind.err) == (1, True)
    assert "watermarks yard --consumer lake --forget" in behind.out
    assert [cli("status", "yard", "--check", "--max-lag", lag).code for lag in ("11 days", "9 days")] == [0, 1]
    run(hook, "yard", broken)
    failing = cli("status", "yard", "--consumer", "lake", "--check", "--max-lag", "11 days", "-o", "json")
    (row,) = failing.json
    assert (failing.code, [each["outcome"] for each in row["runs"]], len(row["failing"])) == (
        1,
        ["failed", "success"],
        2,
    )
    assert "no room for Pump 0001" in cli("status", "--consumer", "lake").out
    assert "did you mean 'lake'" in cli("status", "--consumer", "lkae").err
    assert cli("watermarks", "yard", "--consumer", "lake", "--forget").code == 0
    assert (cli("status", "--check").code, hook.watermarks("yard", "lake").get()) == (0, {})
