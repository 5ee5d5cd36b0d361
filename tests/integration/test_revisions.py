"""Values that come late, or change, reach a consumer with default settings."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
from airflow.sdk.exceptions import AirflowFailException

from airflow_provider_patterncache import ForEachMatchOperator, MatchesFailedError
from airflow_provider_patterncache.environment import resources
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.simulator import Behaviour, Formula, Point, Simulator, State
from tests.support.consumers import LAG, Table, flows, held, with_station, yard
from tests.support.patterns import MONDAY

pytestmark = pytest.mark.usefixtures("frozen")

START = MONDAY - timedelta(hours=1)


def at(**offset):
    return MONDAY + timedelta(**offset)


def revised(windows):
    return [window for window in windows if window.revised]


@pytest.fixture
def table():
    return Table()


@pytest.fixture
def run(hook, table, frozen):
    """Moves the clock and runs, ``times`` over. Returns the windows."""

    def run(pattern, times=1, settings=None, **step):
        windows = []
        for _ in range(times):
            frozen(**step)
            windows += table.run(hook, pattern, **{"start": START, **(settings or {})})
        return windows

    return run


def test_a_stall_of_three_hours_is_delivered_by_the_next_run(both_stores, hook, sim, table, run):
    plant, (stalled, other) = yard(sim)
    run(flows())
    plant.stall(stalled, "Flow", MONDAY)
    run(flows(), 6, minutes=30)
    assert table.stream(other) == held(plant, other, "Flow", START)
    plant.resume(stalled, "Flow")
    *fresh, revision = run(flows(), minutes=5)
    assert [window.revised for window in fresh] == [False, False]
    assert (revision.revised, revision.match["pump"].id) == (True, stalled.id)
    assert (revision.start, revision.end) == (at(minutes=1), at(minutes=178, microseconds=1))
    assert table.stream(stalled) == held(plant, stalled, "Flow", START)
    assert set(hook.watermarks(flows(), "lake").get().values()) == {at(minutes=184)}
    assert revised(run(flows(), 16, hours=12)) == []


def test_a_stall_longer_than_the_look_back_is_delivered_too(sim, table, run):
    plant, (stalled,) = yard(sim, 1, Point(around=80, every=3600))
    run(flows())
    plant.stall(stalled, "Flow", MONDAY)
    run(flows(), 5, days=4)
    plant.resume(stalled, "Flow")
    run(flows(), minutes=5)
    assert table.stream(stalled) == held(plant, stalled, "Flow", START)


def test_a_lab_value_entered_five_hours_late_revises_only_around_itself(sim, table, run):
    plant, (lab,) = yard(sim, 1, Point())
    plant.record(lab, "Flow", at(minutes=-30), 1.0)
    run(with_station(), 3, days=10)
    plant.record(lab, "Flow", at(days=30, hours=-5), 2.0)
    (revision,) = revised(run(with_station(), minutes=5))
    assert revision.start <= at(days=30, hours=-5) < revision.end <= revision.start + timedelta(hours=1)
    assert [value for _, value in table.stream(lab)] == [1.0, 2.0]


def test_a_link_that_is_always_four_minutes_late_is_one_run_behind(sim, table, run, frozen):
    plant, (slow, _) = yard(sim)
    plant.delay(slow, "Flow", timedelta(minutes=4))
    for _ in range(15):
        windows = run(flows(), minutes=5)
        assert table.stream(slow) == held(plant, slow, "Flow", START)
    (revision,) = revised(windows)
    assert revision.end - revision.start <= timedelta(minutes=5)


@pytest.mark.parametrize(
    ("age", "found_by"), [(timedelta(hours=2), 4), (timedelta(days=2), 3 * 24 + 6), (timedelta(days=6.9), 7 * 24 + 6)]
)
@pytest.mark.parametrize("change", ["insert", "edit", "erase"])
def test_a_change_behind_the_newest_value_is_revised_the_sooner_the_younger(sim, table, run, change, age, found_by):
    plant, (pump,) = yard(sim, 1, Point(around=80, every=600))
    run(flows(), 2, seconds=age.total_seconds() / 2)
    if change == "insert":
        plant.record(pump, "Flow", at(seconds=1), 0.0)
    elif change == "edit":
        plant.edit(pump, "Flow", MONDAY, 80.001)
    else:
        plant.erase(pump, "Flow", MONDAY)
    left = timedelta(hours=found_by) + LAG - age
    (revision,) = revised(run(flows(), 3, seconds=left.total_seconds() / 3))
    assert revision.end - revision.start <= timedelta(hours=6)
    assert table.stream(pump) == held(plant, pump, "Flow", START)


def test_a_gap_that_is_backfilled_two_days_later(sim, table, run):
    plant, (pump,) = yard(sim, 1, Point())
    for hour in (-1, 12):
        plant.record(pump, "Flow", at(hours=hour), 1.0)
    run(flows(), 2, days=1)
    for minute in range(0, 600, 10):
        plant.record(pump, "Flow", at(minutes=minute), 2.0)
    (first, *_) = revised(run(flows(), 4, hours=12))
    assert (first.start, len(table.stream(pump))) == (MONDAY, 62)


@pytest.mark.parametrize(
    ("kind", "old", "new"), [("EnumerationValue", State("On", 1), State("Off", 0)), ("String", "batch 1", "batch 2")]
)
def test_an_edit_that_no_count_shows_is_found_by_the_last_check(sim, table, run, kind, old, new):
    plant, (pump,) = yard(sim, 1, Point(type=kind))
    for minute in (-30, -20):
        plant.record(pump, "Flow", at(minutes=minute), old)
    run(flows())
    plant.edit(pump, "Flow", at(minutes=-30), new)
    assert len(revised(run(flows(), 8, days=1))) == 1
    assert table.stream(pump) == held(plant, pump, "Flow", START)


@pytest.mark.parametrize("summarised", [True, False])
def test_a_formula_follows_an_edit_of_its_input(sim, table, run, summarised):
    sim.behaviour = Behaviour(formula_summaries=summarised, unsupported_summary="conflict")
    plant, (pump, _) = yard(sim)
    plant.set_attribute(pump, "Flow", Formula(inputs=("Head",), compute=lambda head: head * 2))
    run(flows(), hours=1)
    plant.edit(pump, "Head", MONDAY, 100.0)
    assert len(revised(run(flows(), 2, hours=2))) == 1
    assert dict(table.stream(pump))[int(MONDAY.timestamp()) * 10**9] == 200


def test_a_snapshot_that_compression_drops_causes_no_revision(sim, table, run, frozen):
    plant, (pump,) = yard(sim, 1, Point())
    windows = []
    for number in range(24):
        plant.record(pump, "Flow", frozen(minutes=10), float(number), compressible=number % 4 > 0)
        windows += run(flows(), minutes=10)
    windows += run(flows(), 8, days=1)
    assert revised(windows) == []
    assert [value for _, value in table.stream(pump)] == list(range(24))


def test_the_newest_value_is_followed_when_it_is_edited_or_deleted(sim, table, run):
    plant, (pump,) = yard(sim, 1, Point())
    for minute in (-30, -20):
        plant.record(pump, "Flow", at(minutes=minute), 1.0)
    run(flows())
    plant.edit(pump, "Flow", at(minutes=-20), 2.0)
    run(flows(), minutes=5)
    assert [value for _, value in table.stream(pump)] == [1.0, 2.0]
    plant.erase(pump, "Flow", at(minutes=-20))
    run(flows(), minutes=5)
    assert [value for _, value in table.stream(pump)] == [1.0]


def test_with_no_look_back_nothing_comes_twice(sim, table, run):
    plant, (pump,) = yard(sim, 1)
    plant.stall(pump, "Flow", MONDAY)
    forward = {"look_back": None}
    run(flows(), 2, forward, hours=1)
    plant.resume(pump, "Flow")
    sim.reset_stats()
    assert revised(run(flows(flow="Flow", head="Head"), 8, forward, days=1)) == []
    assert sim.stats.summaries_sent == 0


def test_an_added_attribute_gets_its_history_from_the_start(both_stores, sim, table, run):
    plant, pumps = yard(sim)
    run(flows(), 2, {"start": "1 hour"}, days=1)
    windows = run(flows(flow="Flow", head="Head"), 1, {"start": "1 hour"}, minutes=5)
    assert [window.revised for window in windows] == [False, False, True, True]
    for pump in pumps:
        assert table.stream(pump, "pump__head") == held(plant, pump, "Head", at(hours=23, minutes=-1))
    assert len(table.stream(pumps[0], "pump__head")) == 25 * 60 + 5


@pytest.mark.parametrize("cache", [None, {"every": "6 hours"}])
def test_an_attribute_that_reads_another_point_gets_that_points_history(hook, sim, table, run, cache):
    plant, (pump, _) = yard(sim)
    hook.build(flows(cache))
    run(flows(cache), days=10)
    plant.set_attribute(pump, "Flow", Point("m3/h", around=5, tag="other"))
    hook.build(flows(cache))
    assert {window.match["pump"].id for window in revised(run(flows(cache), minutes=5))} == {pump.id}
    assert table.stream(pump) == held(plant, pump, "Flow", START)


def test_the_same_guids_on_another_server_are_read_from_the_start(sim, connect, table, run, logs):
    yard(sim, 1)
    run(flows(), days=10)
    with Simulator(sim.plant) as other:
        other.clock = sim.clock
        plant, (twin,) = yard(other, 1, Point(around=7))
        connect(host=other.url)
        run(flows(), minutes=5)
        assert table.stream(twin) == held(plant, twin, "Flow", START)
    assert "everything is read again from there" in logs.text


def test_a_revision_that_fails_stays_owed_and_holds_up_no_fresh_data(hook, sim, table, run, frozen):
    plant, (pump,) = yard(sim, 1)
    run(flows(), hours=1)
    plant.edit(pump, "Flow", MONDAY, -1.0)

    def refuse_revisions(window, values):
        assert not window.revised
        table.write(window, values)

    for _ in range(3):
        now = frozen(days=4)
        with pytest.raises(MatchesFailedError):
            hook.for_each(flows(), refuse_revisions, consumer="lake", start=START)
        assert list(hook.watermarks(flows(), "lake").get().values()) == [now - LAG]
    run(flows())
    assert table.stream(pump) == held(plant, pump, "Flow", START)


def test_a_replay_comes_once_for_the_matches_named_and_moves_no_watermark(both_stores, hook, sim, table, run):
    plant, (pump, _) = yard(sim, flow=Point(around=80, every=3600))
    run(flows(), days=30)
    plant.edit(pump, "Flow", at(days=2), -1.0)
    marks = hook.watermarks(flows(), "lake").get()
    assert hook.replay(flows(), "lake", at(days=-5), at(days=3), pump=pump.id) == 1
    assert [(w.start, w.end, w.revised) for w in run(flows())] == [(at(days=-5), at(days=3), True)]
    assert table.stream(pump) == held(plant, pump, "Flow", at(days=-5))
    assert (run(flows()), hook.watermarks(flows(), "lake").get()) == ([], marks)
    assert hook.replay(flows(), "lake", at(days=29), at(days=99)) == 2
    assert {window.end for window in run(flows())} == {at(days=30) - LAG}
    assert revised(run(flows(), 8, days=1)) == []


def test_a_replay_during_a_run_is_not_lost(both_stores, hook, sim):
    yard(sim, 1)
    seen, settings = [], {"consumer": "lake", "start": START}
    hook.for_each(flows(), lambda: None, **settings)
    hook.replay(flows(), "lake", at(days=-9), at(days=-8))
    hook.for_each(flows(), lambda: hook.replay(flows(), "lake", at(days=-9), at(days=-7)), **settings)
    hook.for_each(flows(), lambda window: seen.append((window.start, window.end)), **settings)
    assert seen == [(at(days=-9), at(days=-7))]


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"consumer": "laek"}, "did you mean 'lake'"),
        ({"end": at(days=-2)}, "give the start first"),
        ({"start": START.replace(tzinfo=None)}, "time zone"),
        ({"pump": "Nowhere"}, "no match"),
    ],
)
def test_a_replay_that_would_do_nothing_is_refused(hook, sim, run, given, said):
    yard(sim)
    run(flows())
    with pytest.raises(ConfigurationError, match=said):
        hook.replay(flows(), **{"consumer": "lake", "start": START, "end": MONDAY, **given})


def run_task(table, run_type, day, *, cleared=0, hours=24):
    interval = {"data_interval_start": at(days=day), "data_interval_end": at(days=day, hours=hours)}
    dag_run = SimpleNamespace(run_type=run_type, run_after=at(days=day + 1), clear_number=cleared, **interval)
    task = ForEachMatchOperator(
        task_id="t", pattern=flows(), consumer="lake", start="1 hour", python_callable=table.write
    )
    before = len(table.windows)
    task.execute({"dag_run": dag_run})
    return [(window.start, window.end, window.revised) for window in table.windows[before:]]


def test_an_airflow_backfill_delivers_its_days_in_any_order_and_moves_no_watermark(hook, sim, table):
    plant, (pump,) = yard(sim, 1)
    assert run_task(table, "backfill", -4) == [(at(days=-4), at(days=-3), True)]
    assert hook.watermarks(flows(), "lake").get() == {}
    assert run_task(table, "scheduled", -1) == [(START - LAG, MONDAY - LAG, False)]
    marks = hook.watermarks(flows(), "lake").get()
    for day in (-2, -3):
        assert run_task(table, "backfill", day) == [(at(days=day), at(days=day + 1), True)]
    assert hook.watermarks(flows(), "lake").get() == marks
    assert table.stream(pump)[: 3 * 1440] == held(plant, pump, "Flow", at(days=-4), at(days=-1))
    with pytest.raises(AirflowFailException, match=r"no data interval.*patterncache replay"):
        run_task(table, "backfill", -9, hours=0)


def test_an_old_run_that_is_cleared_revises_its_day_and_gives_a_new_match_no_long_window(hook, sim, table, frozen):
    plant, _ = yard(sim, 1, Point(around=80, every=3600))
    run_task(table, "scheduled", -1)
    frozen(days=30)
    run_task(table, "scheduled", 29)
    plant.add_element(r"Site\New", "Pump")
    day = (MONDAY, at(days=1) - LAG, True)
    assert run_task(table, "scheduled", 0, cleared=1) == [day, day]
    frozen(days=1)
    assert {start for start, _, _ in run_task(table, "scheduled", 30)} == {
        at(days=30) - LAG,
        at(days=30, hours=-1) - LAG,
    }


def test_a_second_job_with_the_same_consumer_name_is_refused_until_it_is_released(hook, sim, table, mocker, frozen):
    yard(sim, 1)

    def run_as(dag_id):
        running = SimpleNamespace(dag_id=dag_id, run_id="r", task_id="load.pin", map_index=-1)
        mocker.patch.object(resources, "get_current_context", return_value={"ti": running if dag_id else None})
        frozen(minutes=5)
        return table.run(hook, flows())

    run_as(None)
    (first,) = run_as("first")
    for other in ("second", None):
        with pytest.raises(ConfigurationError, match=r"task 'load' of DAG 'first'.*yard --consumer lake --release"):
            run_as(other)
    hook.watermarks(flows(), "lake").release()
    assert [window.start for window in run_as("second")] == [first.end]
