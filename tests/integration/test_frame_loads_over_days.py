"""Changes of event frames, and of the values within them, that a load's table must follow."""

from collections import Counter
from contextlib import suppress

import pytest

from airflow_provider_patterncache import TimeFramePattern
from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.consuming.context import Occasion
from airflow_provider_patterncache.consuming.load_job import LoadJob
from airflow_provider_patterncache.environment.loads import open_loader
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.simulator import Point
from tests.support.consumers import Table, flows, with_station, yard
from tests.support.loads import AVERAGE, BATCHES, BOTH, HOURLY, at, column, failing_runs, load, runs
from tests.support.patterns import DATABASE, MONDAY
from tests.support.sinks import only

pytestmark = only("sqlite")


def test_a_reopened_frame_loses_its_summary(hook, sim, frozen, destination):
    plant, _ = yard(sim, 1)
    frame = plant.add_event_frame("Batch", at(hours=1), at(hours=2))
    pattern = flows(loads=load(destination, read=AVERAGE, frames="batches"))
    runs(hook, frozen, pattern, hours=3)
    plant.edit_event_frame(frame, end=None)
    runs(hook, frozen, pattern, 3, days=1)
    assert destination.read() == []
    plant.close_event_frame(frame, at(hours=5))
    runs(hook, frozen, pattern, minutes=5)
    assert [row["frame__end"] for row in destination.read()] == [at(hours=5)]


def test_a_frame_whose_start_moves_earlier_gets_those_values(hook, sim, frozen, destination):
    plant, _ = yard(sim, 1)
    frame = plant.add_event_frame("Batch", at(hours=1), at(hours=2))
    pattern = flows(loads=load(destination, frames="batches"))
    runs(hook, frozen, pattern, hours=3)
    plant.edit_event_frame(frame, start=at(minutes=30))
    runs(hook, frozen, pattern, 9, days=1)
    assert len(destination.read()) == 90


@pytest.mark.parametrize("read", [AVERAGE, {"kind": "recorded"}], ids=["summary", "recorded"])
def test_a_frame_within_a_long_stall(hook, sim, frozen, destination, read):
    plant, (pump,) = yard(sim, 1, Point())
    plant.record(pump, "Flow", MONDAY, 1.0)
    plant.stall(pump, "Flow", at(minutes=1))
    for minutes in (30, 90, 150):
        plant.record(pump, "Flow", at(minutes=minutes), 50.0)
    plant.add_event_frame("Batch", at(hours=1), at(hours=2))
    pattern = flows(loads=load(destination, read=read, frames="batches"))
    runs(hook, frozen, pattern, 5, days=2)
    plant.resume(pump, "Flow")
    runs(hook, frozen, pattern, 2, minutes=5)
    assert [row.get("value") or row["pump__flow__average"] for row in destination.read()] == [50]


def test_a_new_attribute_is_filled_in_for_old_frames(hook, sim, frozen, destination):
    plant, _ = yard(sim, 1)
    plant.add_event_frame("Batch", at(hours=1), at(hours=2))
    loads = load(destination, frames="batches")
    runs(hook, frozen, flows(loads=loads), 5, days=2)
    runs(hook, frozen, flows(loads=loads, flow="Flow", head="Head"), 3, days=1)
    assert sum(row["attribute"] == "pump__head" for row in destination.read()) == 60


def test_a_repointed_attribute_revises_old_frames(hook, sim, frozen, destination):
    plant, (pump,) = yard(sim, 1)
    plant.add_event_frame("Batch", at(hours=1), at(hours=2))
    pattern = flows(loads=load(destination, read=AVERAGE, frames="batches"))
    runs(hook, frozen, pattern, 5, days=2)
    plant.set_attribute(pump, "Flow", Point(tag="right one"))
    plant.record(pump, "Flow", MONDAY, 7.0)
    runs(hook, frozen, pattern, 3, days=1)
    assert [row["pump__flow__average"] for row in destination.read()] == [7]


@pytest.mark.parametrize("what", ["renamed", "deleted"])
def test_a_frame_has_one_row_after_partner_changes(hook, sim, frozen, destination, what):
    plant, _ = yard(sim, 1)
    frame, station = plant.add_event_frame("Batch", at(hours=1), at(hours=2)), r"Site\Station"
    pattern = with_station(loads=load(destination, read=AVERAGE, frames="batches"))
    runs(hook, frozen, pattern, 2, hours=3)
    for number in range(2):
        plant.delete(station)
        station = plant.add_element(rf"Site\Station {number}", "Station")
        runs(hook, frozen, pattern, 2, hours=3)
    plant.delete_event_frame(frame) if what == "deleted" else plant.edit_event_frame(frame, name="Batch 2")
    runs(hook, frozen, pattern, 2, hours=3)
    assert [row["frame__name"] for row in destination.read()] == ([] if what == "deleted" else ["Batch 2"])


@pytest.mark.parametrize("edit", ["filter", "alias"])
def test_an_edit_of_a_frame_pattern_reaches_old_frames(hook, sim, frozen, destination, edit):
    plant, _ = yard(sim, 1)
    for name in ("Batch", "Trip"):
        plant.add_event_frame(name, at(hours=1), at(hours=2), attributes={"Cause": "a", "Reason": "b"})

    def pattern(name, path):
        wanted = {"name": name, "attributes": {"why": path}}
        return TimeFramePattern(name="f", database=DATABASE, frames=wanted, loads=load(destination))

    runs(hook, frozen, pattern("Batch", "Cause"), 10, days=1)
    runs(hook, frozen, pattern("*", "Cause") if edit == "filter" else pattern("Batch", "Reason"), 2, days=1)
    assert [row["frame__why"] for row in destination.read()] == (["a", "a"] if edit == "filter" else ["b"])


def test_a_failed_run_after_a_pause_does_not_lose_a_frames_checks(hook, sim, frozen, destination):
    plant, (pump,) = yard(sim, 1)
    plant.add_event_frame("Batch", at(hours=1), at(hours=2))
    pattern = flows(loads=load(destination, frames="batches"))
    runs(hook, frozen, pattern, hours=3)
    plant.edit(pump, "Flow", at(minutes=70), 999.0)
    frozen(days=10)
    with open_loader(hook.get_conn(), LoadJob.named(pattern, "t", lambda _: BATCHES)) as loader:
        for _ in range(2):
            loader.pin(Occasion(frozen(minutes=5)), 1)  # and its task is killed
    runs(hook, frozen, pattern, 2, hours=1)
    assert 999 in column(destination, "value")


def test_a_frame_that_is_an_instant_has_its_row(hook, sim, frozen, destination):
    plant, _ = yard(sim, 1)
    plant.add_event_frame("Batch", at(hours=1), at(hours=1))
    runs(hook, frozen, flows(loads=load(destination, read=AVERAGE, frames="batches")), hours=3)
    assert [row["frame__end"] for row in destination.read()] == [at(hours=1)]


def test_a_frames_attribute_that_no_longer_fits_its_column_is_refused(hook, sim, frozen, destination):
    plant, _ = yard(sim, 1)
    wanted = {"attributes": {"lost": "Lost"}}
    pattern = TimeFramePattern(name="f", database=DATABASE, frames=wanted, loads=load(destination))
    plant.add_event_frame("A", at(hours=1), at(hours=2), attributes={"Lost": 5})
    runs(hook, frozen, pattern, hours=5)
    plant.add_event_frame("B", at(hours=3), at(hours=4), attributes={"Lost": 62.5})
    with pytest.raises(ConfigurationError, match="'frame__lost' is integer, but its values are now floating-point"):
        runs(hook, frozen, pattern, hours=1)


def test_another_pairing_is_refused(hook, sim, frozen, destination):
    yard(sim, 1)
    settings = {"read": AVERAGE, "frames": "batches"}
    runs(hook, frozen, flows(loads=load(destination, **settings)), hours=1)
    with pytest.raises(ConfigurationError, match="referencing was 'not set' and is now 'pump'"):
        runs(hook, frozen, flows(loads=load(destination, **settings, referencing="pump")), hours=1)


def test_a_dead_stream_does_not_hold_up_the_revisions_of_a_closed_frame(hook, sim, frozen, destination):
    plant, (pump,) = yard(sim, 1)
    plant.add_event_frame("Batch", at(hours=1), at(hours=2))
    pattern = flows(loads=load(destination, frames="batches"), **BOTH)
    runs(hook, frozen, pattern, hours=3)
    plant.break_point(pump, "Head")
    plant.edit(pump, "Flow", at(minutes=70), 99999.0)
    failing_runs(hook, frozen, pattern, 3, days=1)
    assert 99999 in column(destination, "value")


@pytest.mark.parametrize("read", [AVERAGE, HOURLY], ids=["summary", "steps"])
def test_an_old_frame_has_one_row_after_a_partner_change_and_a_revision(hook, sim, frozen, destination, read):
    plant, (pump,) = yard(sim, 1)
    plant.add_event_frame("Batch", at(hours=1), at(hours=2))
    pattern = with_station(loads=load(destination, read=read, frames="batches"))
    runs(hook, frozen, pattern, 5, days=2)
    plant.delete(r"Site\Station")
    plant.add_element(r"Site\Station 2", "Station")
    runs(hook, frozen, pattern, hours=1)
    plant.set_attribute(pump, "Flow", Point(tag="other", around=3))
    runs(hook, frozen, pattern, 3, hours=1)
    assert len(destination.read()) == 1


def test_a_late_value_before_an_old_frame_revises_it(hook, sim, frozen, destination):
    plant, (pump,) = yard(sim, 1, Point(step=True))
    plant.record(pump, "Flow", MONDAY, 1.0)
    plant.stall(pump, "Flow", at(minutes=1))
    plant.record(pump, "Flow", at(minutes=30), 50.0)
    plant.add_event_frame("Batch", at(hours=1), at(hours=2))
    pattern = flows(loads=load(destination, read=AVERAGE, frames="batches"))
    runs(hook, frozen, pattern, 5, days=2)
    plant.resume(pump, "Flow")
    runs(hook, frozen, pattern, 3, days=1)
    fresh = destination.named("fresh")
    hook.load(flows(loads={"u": load(fresh, read=AVERAGE, frames="batches")["t"]}), "u", frames=BATCHES)
    assert [r["pump__flow__average"] for r in destination.read()] == [r["pump__flow__average"] for r in fresh.read()]


def test_a_pump_that_starts_again_revises_no_old_frame(hook, sim, frozen, destination):
    plant, (pump,) = yard(sim, 1, Point())
    plant.record(pump, "Flow", MONDAY, 0.0)
    plant.add_event_frame("Batch", at(hours=1), at(hours=2))
    table = Table()

    def run(**apart):
        frozen(**apart)
        table.run(hook, flows(), frames=BATCHES, start=MONDAY)

    for _ in range(5):
        run(days=2)
    for _ in range(2):
        plant.record(pump, "Flow", frozen(minutes=1), 80.0)
    for _ in range(2):
        run(minutes=5)
    assert [window.span for window in table.windows if window.revised] == []


def test_old_frames_get_an_attribute_added_after_a_killed_first_run(hook, sim, frozen, destination):
    plant, _ = yard(sim, 1)
    for day in range(2):
        plant.add_event_frame(f"Batch {day}", at(days=day, hours=1), at(days=day, hours=2))
    loads, writes = load(destination, frames="batches"), []

    def kill_at_the_second(rows, share):
        writes.append(rows)
        if len(writes) == 2:
            raise KeyboardInterrupt

    frozen(days=20)
    job = LoadJob.named(flows(loads=loads), "t", lambda _: BATCHES).model_copy(update={"chunk_size": 1})
    with open_loader(hook.get_conn(), job) as loader, suppress(KeyboardInterrupt):
        loader.write(*loader.pin(Occasion(clock.now()), 1), kill_at_the_second)
    runs(hook, frozen, flows(loads=loads, **BOTH), 3, hours=1)
    assert Counter(row["attribute"] for row in destination.read()) == {"pump__flow": 120, "pump__head": 120}
