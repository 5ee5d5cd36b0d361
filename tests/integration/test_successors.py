"""Where a match starts: when it is new, when its partner changes, and when ``start`` is edited."""

from collections import Counter
from datetime import timedelta

import pytest

from airflow_provider_patterncache import MatchesFailedError
from airflow_provider_patterncache.exceptions import UnavailableError
from airflow_provider_patterncache.simulator import Fault, Point
from tests.support.consumers import LAG, Table, flows, held, with_station, yard
from tests.support.patterns import MONDAY, pattern

pytestmark = pytest.mark.usefixtures("frozen", "both_stores")

CACHED = {"every": "6 hours", "max_removed": "100%"}
HOURLY = Point(around=80, every=3600)
START = MONDAY - timedelta(days=1)


def is_each_moment_fresh_once(windows, pump):
    own = sorted((w.start, w.end) for w in windows if w.match["pump"].id == pump.id and not w.revised)
    return [end for _, end in own[:-1]] == [start for start, _ in own[1:]]


def test_a_new_asset_loses_nothing_to_the_caches_cadence(hook, sim, frozen):
    (plant, _), table = yard(sim, 1), Table()
    hook.build(flows(CACHED))
    table.run(hook, flows(CACHED), start="10 minutes")
    meter = plant.add_element(r"Site\Meter", "Pump", attributes={"Flow": Point()})
    frozen(minutes=55)
    for minute in range(300):
        plant.record(meter, "Flow", frozen(minutes=1), float(minute))
    table.run(hook, flows(CACHED), start="10 minutes")
    frozen(minutes=5)
    hook.build(flows(CACHED))
    table.run(hook, flows(CACHED), start="10 minutes")
    assert len(table.stream(meter)) == 300


def test_a_station_that_is_absent_for_three_days_and_then_replaced_loses_no_flow(hook, sim, frozen):
    (plant, pumps), table, wanted = yard(sim, 3, HOURLY), Table(), with_station(CACHED)
    for day in range(6):
        if day == 2:
            plant.delete(r"Site\Station")
        if day == 5:
            plant.add_element(r"Site\New Station", "Station")
        hook.build(wanted)
        table.run(hook, wanted, start="1 day")
        frozen(days=1)
    for pump in pumps:
        assert table.stream(pump) == held(plant, pump, "Flow", START - LAG, MONDAY + timedelta(days=5) - LAG)
        assert is_each_moment_fresh_once(table.windows, pump)


@pytest.mark.parametrize("key", [None, ["pump"]])
def test_a_new_partner_is_read_from_the_build_before_and_the_match_goes_on(hook, sim, frozen, key):
    (plant, pumps), table, wanted = yard(sim), Table(), with_station(CACHED, key=key)
    built = frozen(days=2)
    hook.build(wanted)
    frozen(hours=5)
    old, _ = table.run(hook, wanted, start=START)
    plant.delete(r"Site\Station")
    station = plant.add_element(r"Site\New Station", "Station")
    frozen(hours=1)
    hook.build(wanted)
    fresh, _, revision, _ = table.run(hook, wanted, start=START)
    assert (fresh.start, fresh.revised, revision.start, revision.revised) == (old.end, False, built, True)
    assert fresh.took_over == (None if key else (old.key, built, ()))
    assert table.stream(station, "station__temp") == held(plant, station, "Temperature", built)
    plant.edit(pumps[0], "Flow", MONDAY + timedelta(days=1), -1.0)  # from before the handover
    frozen(days=3)
    table.run(hook, wanted, start=START)
    assert table.stream(pumps[0]) == held(plant, pumps[0], "Flow", START)


def test_a_motor_that_is_fitted_and_removed_repeats_nothing(hook, sim, frozen):
    (plant, (pump, _)), table = yard(sim, flow=HOURLY), Table()
    motor = {"child_of": "pump", "template": "Motor", "presence": "optional", "attributes": {"amps": "Current"}}
    wanted = pattern({"pump": {"template": "Pump", "attributes": {"flow": "Flow"}}, "motor": motor})
    for change in (
        None,
        lambda: plant.add_element(rf"Site\{pump.name}\Motor", "Motor"),
        None,
        lambda: plant.delete(rf"Site\{pump.name}\Motor"),
        None,
    ):
        if change:
            change()
        frozen(days=1)
        table.run(hook, wanted, start=START)
    keys = [window.key for window in table.windows if window.match["pump"].id == pump.id]
    assert (keys[0] == keys[-1], len(set(keys))) == (True, 2)
    assert is_each_moment_fresh_once(table.windows, pump)


def test_a_pump_that_moves_to_another_site_goes_on(hook, sim, frozen):
    (plant, (pump, _)), table = yard(sim, flow=HOURLY), Table()
    plant.add_element("Other", "Site")
    plant.add_element(r"Other\Station", "Station")
    table.run(hook, with_station(), start=START)
    plant.move(pump, "Other")
    frozen(hours=1)
    table.run(hook, with_station(), start=START)
    assert is_each_moment_fresh_once(table.windows, pump)


def test_a_pump_that_comes_as_another_goes_is_no_successor(hook, sim, frozen):
    (plant, (old, *_)), table = yard(sim, 3, HOURLY), Table()
    table.run(hook, with_station(), start=START)
    plant.delete(old)
    new = plant.add_element(r"Site\New", "Pump")
    frozen(hours=1)
    table.run(hook, with_station(), start=START)
    assert table.stream(new) == held(plant, new, "Flow", START)


def test_where_it_is_not_plain_who_follows_no_value_is_skipped(hook, sim, frozen):
    (plant, pumps), table = yard(sim, flow=HOURLY), Table()
    table.run(hook, with_station())
    plant.delete(r"Site\Station")
    for _ in range(2):
        frozen(days=2)
        table.run(hook, with_station())
    for name in ("East", "West"):
        plant.add_element(rf"Site\{name}", "Station")
    assert Counter(window.start for window in table.run(hook, with_station())) == {MONDAY - LAG: 4}
    assert table.stream(pumps[0]) == held(plant, pumps[0], "Flow", MONDAY - timedelta(minutes=61))


def test_the_days_that_af_was_down_at_first_are_read(hook, sim, frozen, connect):
    (_, (pump,)), table = yard(sim, 1, HOURLY), Table()
    connect(retries=0)
    sim.inject(Fault("status", status=503, times=None))
    with pytest.raises(UnavailableError):
        table.run(hook, flows())
    sim.clear_faults()
    frozen(days=5)
    table.run(hook, flows())
    assert len(table.stream(pump)) == 5 * 24 + 1


def test_an_edit_of_start_applies_to_unread_matches_and_the_log_says_what_to_run_for_the_rest(hook, sim, logs):
    (_, (_, broken)), starts = yard(sim), {}

    def note(window):
        starts[window.match["pump"].id] = window.start
        assert window.match["pump"].id != broken.id

    for start in ("30 days", "1 hour"):
        with pytest.raises(MatchesFailedError):
            hook.for_each(flows(), note, consumer="lake", start=start)
    assert starts[broken.id] == MONDAY - timedelta(minutes=61)
    assert "patterncache watermarks yard --consumer lake --reset all --to 2026-05-31T22:59:00+00:00" in logs.text
    hook.for_each(flows(), lambda: None, consumer="lake", start="2026-01-01T00:00Z")
    assert (
        "patterncache replay yard --consumer lake --from 2026-01-01T00:00:00+00:00 --to 2026-05-31T22:59" in logs.text
    )
