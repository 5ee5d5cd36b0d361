"""Interpolations, summaries and time in state, against values worked out by hand."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

from airflow_provider_patterncache import Interpolated, MatchesFailedError, Recorded, Summary, TimeInState, Window
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.simulator import VARIANTS, Behaviour, Point, State
from tests.support.consumers import flows, yard
from tests.support.patterns import MONDAY

ON, OFF = State("On", 1), State("Off", 0)
END = MONDAY + timedelta(minutes=20)
BERLIN = ZoneInfo("Europe/Berlin")


def at(minutes):
    return MONDAY + timedelta(minutes=minutes)


@pytest.fixture
def flow(sim):
    """Gives the one pump's flow these values, by minute."""

    def record(values, point=None):
        plant, (pump,) = yard(sim, 1, point or Point("m3/h"))
        for minute, value in values.items():
            plant.record(pump, "Flow", at(minute) if isinstance(minute, int) else minute, value)
        return plant, pump

    return record


def read(hook, way, start=MONDAY, end=END, pattern=None):
    pattern = pattern or flows()
    return hook.values(pattern, [Window(start, end, match) for match in hook.matches(pattern)], read=way)


def by_measure(values):
    found = {}
    for record in values:
        found.setdefault(record.attribute.removeprefix("pump__flow__"), []).append(record.value)
    return found


@pytest.mark.parametrize("variant", ["default", *sorted(name for name in VARIANTS if "summar" in name)])
def test_each_measure_of_a_ramp_and_a_plateau(hook, sim, flow, variant):
    sim.behaviour = VARIANTS.get(variant, Behaviour())
    flow({0: 0.0, 10: 60.0, 15: 60.0, 20: 60.0, 30: 0.0})
    way = Summary(["average", "minimum", "maximum", "range", "stddev", "count", "total"], "10 minutes")
    assert by_measure(read(hook, way)) == {
        "average": pytest.approx([30, 60]),
        "minimum": [0, 60],
        "maximum": [60, 60],
        "range": [60, 0],
        "stddev": pytest.approx([60 / 12**0.5, 0], abs=1e-6),
        "count": [1, 2],
        "total": pytest.approx([5, 10]),  # m3, from m3/h for a sixth of an hour
        "percent_good": pytest.approx([100, 100]),
    }


def test_event_weighting_and_one_result_for_the_whole_window(hook, flow):
    flow({0: 0.0, 1: 10.0, 2: 50.0, 20: 99.0})
    found = by_measure(read(hook, Summary(["average", "total", "count"], weighting="event")))
    assert found == {"average": [20], "total": [60], "count": [3], "percent_good": [100]}


def test_a_bad_stretch_shows_in_percent_good(hook, flow):
    plant, pump = flow({0: 10.0, 15: 30.0, 20: 30.0}, Point("m3/h", step=True))
    plant.record(pump, "Flow", at(10), State("Shutdown", 254, system=True), good=False)
    found = by_measure(read(hook, Summary("average", "20 minutes")))
    assert found == {"average": [pytest.approx((10 * 10 + 30 * 5) / 15)], "percent_good": [pytest.approx(75)]}


@pytest.mark.parametrize(
    ("day", "hours"), [("2026-03-28", [24, 23, 24]), ("2026-10-24", [24, 25, 24]), ("2026-03-07", [24, 24, 24])]
)
def test_days_follow_the_users_clock_changes_and_not_the_servers(hook, flow, day, hours):
    start = datetime.fromisoformat(day).replace(tzinfo=BERLIN)
    end, midnights = start + timedelta(days=3), [start + timedelta(days=days) for days in range(3)]
    flow({start: 10.0, end: 10.0 + sum(hours)})  # it rises by one each hour
    passed = [0, hours[0], hours[0] + hours[1]]
    totals = read(hook, Summary("total", "1 day", "Europe/Berlin"), start, end).wide()
    assert totals["time"].to_pylist() == midnights
    by_hand = [(10 + before + length / 2) * length for before, length in zip(passed, hours, strict=True)]
    assert totals["pump__flow__total"].to_pylist() == pytest.approx(by_hand)
    levels = [(record.time, record.value) for record in read(hook, Interpolated("1 day", "Europe/Berlin"), start, end)]
    assert levels == [(time, pytest.approx(10 + before)) for time, before in zip(midnights, passed, strict=True)]
    assert len(read(hook, Interpolated("1 hour", "Europe/Berlin"), start, end)) == sum(hours)
    flow({start - timedelta(days=9): ON, end: OFF}, Point(type="EnumerationValue", step=True))
    states = read(hook, TimeInState("1 day", "Europe/Berlin"), start, end)
    assert [record.value for record in states] == [length * 3600 for length in hours]


@pytest.mark.parametrize(("step", "expected"), [(False, [15, 30, 45, 60]), (True, [0, 0, 0, 60])])
def test_interpolated_values_are_at_the_start_of_each_step_and_not_at_the_end(hook, flow, step, expected):
    flow({-5: 0.0, 15: 60.0, 20: 1.0}, Point(step=step))
    found = [(record.time, record.value) for record in read(hook, Interpolated("5 minutes"))]
    assert found == [(at(5 * number), pytest.approx(value)) for number, value in enumerate(expected)]


def test_time_in_state_counts_the_state_that_was_held_at_the_start(hook, flow):
    plant, pump = flow({-600: ON, 4: OFF, 7: ON, 17: OFF}, Point(type="EnumerationValue", step=True))
    plant.record(pump, "Flow", at(19), State("I/O Timeout", 246, system=True), good=False)
    found = {(record.time, record.state): record.value / 60 for record in read(hook, TimeInState("10 minutes"))}
    assert found == {
        (at(0), "On"): 7,
        (at(0), "Off"): 3,
        (at(10), "On"): 7,
        (at(10), "Off"): 2,
        (at(10), "I/O Timeout"): 1,
    }


def test_previous_adds_the_last_value_before_the_window(hook, flow):
    flow({-9000: 1.0, -8000: 2.0, 5: 3.0, 20: 4.0})
    assert [record.value for record in read(hook, Recorded(previous=True))] == [2, 3]


@pytest.mark.parametrize(("unit", "per", "total"), [("kW", None, 10), ("l/s", None, 36_000), ("", "minute", 600)])
def test_a_total_is_in_the_rates_own_time_unit(hook, flow, unit, per, total):
    flow({0: 30.0, 20: 30.0}, Point(unit))
    assert by_measure(read(hook, Summary("total", per=per)))["total"] == [pytest.approx(total)]


def test_every_way_converts_to_the_patterns_unit(hook, flow):
    flow({0: 0.0, 20: 100.0}, Point("°C"))
    pattern = flows(flow={"path": "Flow", "unit": "°F"})
    assert [(each.value, each.unit) for each in read(hook, Recorded(), pattern=pattern)] == [(pytest.approx(32), "°F")]
    assert [each.value for each in read(hook, Interpolated("10 min"), pattern=pattern)] == pytest.approx([32, 122])
    found = by_measure(read(hook, Summary(["average", "range", "count"]), pattern=pattern))
    assert found == {
        "average": [pytest.approx(122)],
        "range": [pytest.approx(180)],
        "count": [1],
        "percent_good": [100],
    }


@pytest.mark.parametrize(
    ("point", "way", "said"),
    [
        (Point(type="String"), Summary("average"), "can only give a 'count'"),
        (Point(states=(ON, OFF)), Summary("maximum"), "read it as time in state"),
        (Point(), TimeInState(), "holds measurements"),
        (Point("bar"), Summary("total"), "its unit, bar, does not tell it; give it, as in per='hour'"),
    ],
)
def test_a_way_that_a_stream_does_not_support_is_that_matchs_error(hook, flow, point, way, said):
    flow({}, point)
    with pytest.raises(MatchesFailedError, match=f"pump__flow could not be read: .*{said}"):
        hook.for_each(flows(), lambda values: None, consumer="lake", start="1 hour", read=way)


def test_text_can_be_interpolated_and_counted(hook, flow):
    flow({-5: "a", 5: "b", 12: "c", 30: "d"}, Point(type="String", step=True))
    assert read(hook, Interpolated("10 min")).wide()["pump__flow"].to_pylist() == ["a", "b"]
    assert by_measure(read(hook, Summary("count", "10 min")))["count"] == [1, 1]


def test_wide_has_a_row_per_match_and_step_and_many_streams_share_a_request(hook, sim):
    yard(sim, 90)
    pattern = flows(flow="Flow", head="Head")
    matches = list(hook.matches(pattern))
    sim.reset_stats()
    wide = hook.values(
        pattern, [Window(MONDAY, at(60), match) for match in matches], read=Interpolated("10 min")
    ).wide()
    assert (len(wide), sim.stats.requests) == (90 * 6, 4)
    assert wide.column_names == ["key", "frame_id", "time", "pump__flow", "pump__head"]
    assert wide.schema.field("pump__head").type == pa.float64()


def test_a_step_that_was_computed_past_the_last_value_is_revised_when_the_next_arrives(hook, flow, frozen):
    plant, pump = flow({-10: 0.0, 0: 0.0})
    averages = {}

    def keep(values):
        averages.update((row["time"], row["pump__flow__average"]) for row in values.wide().to_pylist())

    def run():
        return hook.for_each(flows(), keep, consumer="lake", start=MONDAY, read=Summary("average", "10 min")).windows

    frozen(minutes=29)
    assert (run(), averages) == (1, {at(0): 0, at(10): 0})
    plant.record(pump, "Flow", frozen(minutes=1), 90.0)
    assert (run(), run()) == (1, 0)
    assert averages == {at(0): pytest.approx(15), at(10): pytest.approx(45)}


@pytest.mark.parametrize(
    ("read_as", "said"),
    [
        ({"kind": "summary", "of": "avg"}, "unknown value 'avg'"),
        ({"kind": "interpolated"}, "'step' is missing"),
        ({"kind": "interpolated", "step": "7 minutes"}, "does not fit"),
        ({"kind": "sumary"}, "did you mean 'summary'"),
        ({"kind": "interpolated", "step": "1 day", "timezone": "Berlin"}, "Europe/Berlin"),
    ],
)
def test_a_wrong_way_is_refused(hook, read_as, said):
    with pytest.raises(ConfigurationError, match=said):
        hook.values(flows(), [], read=read_as)
