"""Changes of values, assets and definitions that a load's table must follow."""

from collections import Counter
from contextlib import suppress

import pytest

from airflow_provider_patterncache import Pattern
from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.consuming.context import Occasion
from airflow_provider_patterncache.consuming.load_job import LoadJob
from airflow_provider_patterncache.environment.loads import open_loader
from airflow_provider_patterncache.simulator import Point, State
from tests.support.consumers import flows, with_station, yard
from tests.support.loads import AVERAGE, BOTH, HOURLY, at, column, failing_runs, load, runs
from tests.support.patterns import DATABASE, MONDAY
from tests.support.sinks import only

pytestmark = only("sqlite")


def test_a_change_of_unit_does_not_mix_units_in_a_column(hook, sim, frozen, destination):
    plant, (pump,) = yard(sim, 1, Point("m3/h"))
    plant.record(pump, "Flow", MONDAY, 36.0)
    loads = load(destination, read=HOURLY)
    runs(hook, frozen, flows(loads=loads), hours=2.5)
    runs(hook, frozen, flows(loads=loads, flow={"path": "Flow", "unit": "L/s"}), 9, days=1)
    assert {round(each, 6) for each in column(destination, "pump__flow")} == {10.0}


def test_a_bad_value_corrected_to_zero(hook, sim, frozen, destination):
    plant, (pump,) = yard(sim, 1, Point())
    for minutes, value in (
        (10, 5.0),
        (20, State("I/O Timeout", 246, True)),
        (30, 6.0),
        (31, 0.0),
        (32, 0.0),
        (70, 7.0),
    ):
        plant.record(pump, "Flow", at(minutes=minutes), value, good=minutes != 20)
    pattern = flows(loads=load(destination))
    runs(hook, frozen, pattern, hours=2)
    plant.edit(pump, "Flow", at(minutes=20), 0.0)
    runs(hook, frozen, pattern, 9, days=1)
    assert column(destination, "value") == [5, 0, 6, 0, 0, 7]


def test_a_lab_value_whose_time_is_corrected(hook, sim, frozen, destination):
    plant, (pump,) = yard(sim, 1, Point())
    for minutes, value in ((10, 5.0), (20, 9.0), (70, 7.0), (80, 7.5)):
        plant.record(pump, "Flow", at(minutes=minutes), value)
    pattern = flows(loads=load(destination))
    runs(hook, frozen, pattern, hours=2)
    plant.erase(pump, "Flow", at(minutes=20))
    plant.record(pump, "Flow", at(minutes=50), 9.0)
    runs(hook, frozen, pattern, 9, days=1)
    assert column(destination, "time") == [at(minutes=each) for each in (10, 50, 70, 80)]


def test_a_small_edit_of_a_large_single(hook, sim, frozen, destination):
    plant, (pump,) = yard(sim, 1, Point(type="Single"))
    for minutes in range(110):
        plant.record(pump, "Flow", at(minutes=minutes), 1_000_000.0 + minutes)
    pattern = flows(loads=load(destination))
    runs(hook, frozen, pattern, hours=2)
    plant.edit(pump, "Flow", at(minutes=20), 1_000_025.0)
    runs(hook, frozen, pattern, 9, days=1)
    assert column(destination, "value")[20] == 1_000_025


def test_an_edit_of_a_sparse_stream_revises_the_steps_that_lead_up_to_it(hook, sim, frozen, destination):
    plant, (pump,) = yard(sim, 1, Point())
    for days in (0, 6, 7, 8):
        plant.record(pump, "Flow", at(days=days), 0.0)
    pattern = flows(loads=load(destination, read={"kind": "interpolated", "step": "1 day"}))
    runs(hook, frozen, pattern, 10, days=1.01)
    plant.edit(pump, "Flow", at(days=6), 60.0)  # four days old
    runs(hook, frozen, pattern, 9, days=1)
    assert column(destination, "pump__flow")[:7] == [0, 10, 20, 30, 40, 50, 60]


def test_a_daily_lab_value_is_deleted(hook, sim, frozen, destination):
    plant, (pump,) = yard(sim, 1, Point())
    for days in range(4):
        plant.record(pump, "Flow", at(days=days, hours=8), float(days))
    pattern = flows(loads=load(destination))
    runs(hook, frozen, pattern, days=4)
    plant.erase(pump, "Flow", at(days=1, hours=8))
    runs(hook, frozen, pattern, 9, days=1)
    assert column(destination, "value") == [0, 2, 3]


def test_a_stream_repointed_to_an_empty_point(hook, sim, frozen, destination):
    plant, (pump,) = yard(sim, 1)
    pattern = flows(loads=load(destination))
    runs(hook, frozen, pattern, hours=2)
    plant.set_attribute(pump, "Flow", Point(tag="new"))
    runs(hook, frozen, pattern, 9, days=1)
    assert len(destination.read()) == 0


def test_a_measure_that_is_taken_out_and_put_back(hook, sim, frozen, destination):
    yard(sim, 1, Point(around=5, every=3600))
    for of, days in ((["average", "maximum"], 2), (["average"], 10), (["average", "maximum"], 9)):
        runs(hook, frozen, flows(loads=load(destination, read={**AVERAGE, "of": of, "step": "1 day"})), days, days=1)
    assert None not in column(destination, "pump__flow__maximum")


def test_a_stream_added_between_steps_while_it_stalls(hook, sim, frozen, destination):
    plant, (pump,) = yard(sim, 1, Point(around=5, every=3600))
    plant.set_attribute(pump, "Head", Point(step=True))
    plant.record(pump, "Head", MONDAY, 1.0)
    plant.stall(pump, "Head", at(hours=1))
    plant.record(pump, "Head", at(hours=2), 9.0)
    loads = load(destination, read={"kind": "interpolated", "step": "1 day"})
    runs(hook, frozen, flows(loads=loads), days=12, hours=1)
    both = flows(loads=loads, flow="Flow", head="Head")
    runs(hook, frozen, both, hours=1)
    plant.resume(pump, "Head")
    runs(hook, frozen, both, 9, days=1)
    assert column(destination, "pump__head")[:12] == [1] + [9] * 11


@pytest.mark.parametrize("read", [{"kind": "recorded"}, HOURLY], ids=["recorded", "steps"])
@pytest.mark.parametrize("how", ["role", "renamed role"])
def test_a_role_with_attributes_is_added(hook, sim, frozen, destination, read, how):
    yard(sim, 1, Point(around=5, every=3600), Point(around=5, every=3600))
    loads = load(destination, read=read)
    pump = {"child_of": "site", "template": "Pump", "attributes": {"flow": "Flow"}}
    station = {"child_of": "site", "template": "Station", "attributes": {"temp": "Temperature"}}
    before = {"site": {"template": "Site"}, "pump": pump}
    after = before | {"station": station}
    if how == "renamed role":
        before = before | {"weather": station}
    runs(hook, frozen, Pattern(name="y", database=DATABASE, roles=before, loads=loads), 2, hours=12.25)
    runs(hook, frozen, Pattern(name="y", database=DATABASE, roles=after, loads=loads), 2, minutes=5)
    rows = destination.read()
    assert sum(row.get("attribute") == "station__temp" or row.get("station__temp") is not None for row in rows) >= 24


def test_a_new_attribute_with_no_look_back(hook, sim, frozen, destination):
    yard(sim, 1)
    loads = load(destination, look_back="none", read=HOURLY)
    runs(hook, frozen, flows(loads=loads), hours=2.5)
    runs(hook, frozen, flows(loads=loads, flow="Flow", head="Head"), hours=2)
    assert None not in column(destination, "pump__head")


def test_a_cleared_task_of_a_run_before_a_partner_change_writes_no_step_twice(hook, sim, frozen, destination):
    plant, _ = yard(sim, 1)
    pattern = with_station(loads=load(destination, read=HOURLY))
    runs(hook, frozen, pattern, hours=2.5)
    frozen(hours=2)
    with open_loader(hook.get_conn(), LoadJob.named(pattern, "t", None)) as loader:
        (older,) = loader.pin(Occasion(clock.now()), 1)  # its task fails, and is cleared later
        plant.move(r"Site\Station", plant.add_element("Stores"))
        plant.add_element(r"Site\Station 2", "Station")
        runs(hook, frozen, pattern, minutes=5)
        loader.write(older)
    runs(hook, frozen, pattern, 9, days=1)
    assert max(Counter(column(destination, "time")).values()) == 1


@pytest.mark.parametrize("order", ["ABC", "ABA"])
def test_two_partner_changes_with_a_killed_run_between_leave_no_step_twice(hook, sim, frozen, destination, order):
    plant, _ = yard(sim, 1)
    stations = {"A": plant.element(r"Site\Station")} | {n: plant.add_element(rf"Site\{n}", "Station") for n in "BC"}
    pattern = with_station(loads=load(destination, read=HOURLY))

    def fit(name):
        for each, station in stations.items():
            (plant.show if each == name else plant.hide)(station)

    def kill(rows, share):
        raise KeyboardInterrupt

    fit(order[0])
    runs(hook, frozen, pattern, hours=2.5)
    fit(order[1])
    frozen(hours=2)
    with open_loader(hook.get_conn(), LoadJob.named(pattern, "t", None)) as loader, suppress(KeyboardInterrupt):
        loader.write(*loader.pin(Occasion(clock.now()), 1), kill)  # after its write, before its watermark
    fit(order[2])
    runs(hook, frozen, pattern, 9, days=1)
    assert max(Counter(column(destination, "time")).values()) == 1


def test_a_dead_stream_does_not_hold_up_the_backlog_of_its_match(hook, sim, frozen, destination):
    plant, (pump,) = yard(sim, 1)
    plant.break_point(pump, "Head")
    failing_runs(hook, frozen, flows(loads=load(destination, max_window="1 hour"), **BOTH), hours=5, minutes=1)
    assert len(destination.read()) == 300


def test_a_revision_keeps_what_a_dead_stream_had_delivered(hook, sim, frozen, destination):
    plant, (pump,) = yard(sim, 1)
    pattern = flows(loads=load(destination, read=HOURLY), **BOTH)
    runs(hook, frozen, pattern, hours=3.5)
    before = column(destination, "pump__head")
    plant.break_point(pump, "Head")
    plant.set_attribute(pump, "Flow", Point(tag="other", around=3))
    failing_runs(hook, frozen, pattern, minutes=5)
    assert column(destination, "pump__head") == before


@pytest.mark.parametrize("how", ["advance", "reset"])
def test_a_gap_outlives_a_watermark_moved_by_hand(hook, sim, frozen, destination, how):
    plant, (pump,) = yard(sim, 1)
    pattern = flows(loads=load(destination, read=HOURLY), **BOTH)
    plant.break_point(pump, "Head")
    failing_runs(hook, frozen, pattern, hours=5.5)
    plant.archive.broken.clear()
    frozen(hours=1)
    marks = hook.watermarks(pattern, "t")
    if how == "reset":
        marks.reset(to=at(hours=4))
    else:
        marks.advance(dict.fromkeys(marks.get(), at(hours=6)))
    runs(hook, frozen, pattern, hours=1)
    assert None not in column(destination, "pump__head")


@pytest.mark.parametrize("to", [None, at(hours=1)], ids=["afresh", "to a time"])
def test_a_reset_after_a_partner_change_leaves_no_step_twice(hook, sim, frozen, destination, to):
    plant, _ = yard(sim, 1)
    pattern = with_station(loads=load(destination, read=HOURLY))
    runs(hook, frozen, pattern, hours=3.5)
    plant.delete(r"Site\Station")
    plant.add_element(r"Site\Station 2", "Station")
    runs(hook, frozen, pattern, hours=2)
    hook.watermarks(pattern, "t").reset(to=to)
    runs(hook, frozen, pattern, hours=1)
    assert max(Counter(column(destination, "time")).values()) == 1


def test_a_reset_to_a_time_does_not_shorten_a_new_attributes_history(hook, sim, frozen, destination):
    yard(sim, 1)
    loads = load(destination, read=HOURLY)
    runs(hook, frozen, flows(loads=loads), hours=5.5)
    hook.watermarks(flows(), "t").reset(to=at(hours=4))
    runs(hook, frozen, flows(loads=loads), hours=1)
    runs(hook, frozen, flows(loads=loads, **BOTH), 2, hours=1)
    assert None not in column(destination, "pump__head")
