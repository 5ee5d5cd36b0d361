"""A load keeps its table equal to PI."""

import json
from collections import Counter
from datetime import timedelta
from types import SimpleNamespace

import pytest
from airflow.sdk.exceptions import AirflowFailException

from airflow_provider_patterncache import (
    MatchesFailedError,
    TimeFramePattern,
    build_cache_dags,
    load_asset,
    load_patterns,
)
from airflow_provider_patterncache.exceptions import ExportError, PatternCacheError
from airflow_provider_patterncache.simulator import Fault, Plant, Point, Simulator, State, load_export
from tests.support.consumers import flows, held, with_station, yard
from tests.support.patterns import DATABASE, MONDAY, pattern, pumps
from tests.support.sinks import only
from tests.support.swagger import shared_data

pytestmark = pytest.mark.usefixtures("frozen")

START = MONDAY - timedelta(hours=1)
AVERAGES = {"kind": "summary", "of": ["average"], "step": "20 minutes"}
ON, OFF = State("On", 1), State("Off", 0)


def at(minutes):
    return START + timedelta(minutes=minutes)


def load(destination, **settings):
    return {"it": {"every": "5 min", "start": START, "to": destination.target, **settings}}


def cells(destination, *columns):
    return sorted(tuple(row[name] for name in columns) for row in destination.read())


def stops(destination=None, **frames):
    loads = load(destination) if destination else {}
    return TimeFramePattern(name="stops", database=DATABASE, frames={"name": "Stop*", **frames}, loads=loads)


def test_a_raw_table_has_each_value_once_and_follows_pi(hook, sim, frozen, destination):
    plant, (first, second) = yard(sim, flow=Point("m3/h"), temperature=Point("°C"))
    station, wanted = plant.element(r"Site\Station"), with_station(loads=load(destination))
    plant.record(station, "Temperature", at(1), 15.0)
    plant.record(first, "Flow", "2026-05-31T23:02:00.0000001Z", 1.0, questionable=True)
    plant.record(first, "Flow", at(3), State("Shutdown", 254, system=True), good=False)
    assert hook.load(wanted, "it").windows == 2
    rows = sorted(destination.read(), key=lambda row: row["time_ns"])
    assert [(row["attribute"], row["value"], row["state"], row["good"]) for row in rows] == [
        ("station__temp", 15, None, True),
        ("pump__flow", 1, None, True),
        ("pump__flow", None, "Shutdown", False),
    ]
    assert rows[1] == {
        "element_id": first.id,
        "attribute": "pump__flow",
        "time": at(2),
        "time_ns": int(at(2).timestamp()) * 10**9 + 100,
        "value": 1,
        "text": None,
        "state": None,
        "good": True,
        "questionable": True,
        "substituted": False,
        "unit": "m3/h",
    }
    plant.erase(first, "Flow", at(3))
    plant.record(second, "Flow", at(4), 2.0)
    frozen(minutes=5)
    hook.load(wanted, "it")
    assert cells(destination, "time", "value") == [(at(1), 15), (at(2), 1), (at(4), 2)]


def test_a_wide_table_gains_and_fills_the_columns_of_a_new_attribute(hook, sim, frozen, destination):
    plant, (pump,) = yard(sim, 1, Point("m3/h"))
    plant.set_attribute(pump, "Rating", 50)
    for minute in (0, 60, 120):
        plant.record(pump, "Flow", at(minute), float(minute))
    loads = load(destination, read=AVERAGES)
    hook.load(flows(loads=loads), "it")
    columns = ("time", "pump__name", "pump__flow__average", "pump__flow__percent_good")
    assert cells(destination, *columns) == [(at(0), "Pump 0000", 10, 100), (at(20), "Pump 0000", 30, 100)]
    frozen(minutes=65)
    hook.load(flows(loads=loads, flow="Flow", head="Head", rating={"path": "Rating", "value": True}), "it")
    rows = cells(destination, "pump__flow__average", "pump__rating__value", "pump__head__percent_good")
    assert rows == [(pytest.approx(average), 50, 100) for average in range(10, 120, 20)]
    frozen(minutes=20)
    hook.load(flows(loads=loads, head="Head"), "it")
    assert Counter(row["pump__flow__average"] is None for row in destination.read()) == {False: 6, True: 1}


@only("postgresql", "delta")
def test_interpolated_columns_have_afs_types_whatever_the_data(hook, sim, frozen, destination):
    plant, (pump,) = yard(sim, 1, Point(type="Int32", step=True))
    plant.set_attribute(pump, "Head", Point(type="EnumerationValue", step=True))
    wanted = flows(loads=load(destination, read={"kind": "interpolated", "step": "1 hour"}), n="Flow", state="Head")
    frozen(minutes=5)
    hook.load(wanted, "it")
    plant.record(pump, "Flow", at(30), 7)
    plant.record(pump, "Head", at(30), ON)
    frozen(hours=1)
    hook.load(wanted, "it")
    assert (
        repr([row[1:] for row in cells(destination, "time", "pump__n", "pump__state")]) == "[(None, None), (7.0, 'On')]"
    )


@only("sqlite", "delta")
def test_time_in_state_loses_the_row_of_a_state_that_was_corrected_away(hook, sim, frozen, destination):
    plant, (pump,) = yard(sim, 1, Point(type="EnumerationValue", step=True))
    plant.record(pump, "Flow", at(-99), ON)
    plant.record(pump, "Flow", at(45), OFF)
    wanted = flows(loads=load(destination, read={"kind": "time_in_state", "step": "1 hour"}))
    frozen(minutes=5)
    hook.load(wanted, "it")
    columns = ("time", "attribute", "state", "seconds")
    assert cells(destination, *columns) == [(START, "pump__flow", "Off", 900), (START, "pump__flow", "On", 2700)]
    plant.erase(pump, "Flow", at(45))
    frozen(minutes=5)
    hook.load(wanted, "it")
    assert cells(destination, *columns) == [(START, "pump__flow", "On", 3600)]


@only("sqlite")
def test_a_successor_leaves_no_step_twice(hook, sim, frozen, destination):
    plant, _ = yard(sim, 1)
    wanted = with_station(loads=load(destination, read=AVERAGES))
    hook.load(wanted, "it")
    plant.delete(r"Site\Station")
    plant.add_element(r"Site\New", "Station")
    frozen(hours=1)
    hook.load(wanted, "it")
    assert cells(destination, "time", "station__name") == [
        (at(minute), "Station" if minute < 40 else "New") for minute in range(0, 100, 20)
    ]


def test_rows_follow_their_frames(hook, plant, frozen, destination):
    closed = plant.add_event_frame("Stop 1", at(5), at(10), attributes={"Cause": "Trip", "Lost": 1.5})
    plant.add_event_frame("Another kind", at(5), at(10), attributes={"Lost": 0.0})
    still_open = plant.add_event_frame("Stop 2", at(20), attributes={"Cause": "?"})
    wanted = stops(destination, attributes={"reason": "Cause", "lost": "Lost"})
    columns = ("frame__name", "frame__start", "frame__end", "frame__reason", "frame__lost")
    hook.load(wanted, "it")
    assert cells(destination, *columns) == [("Stop 1", at(5), at(10), "Trip", 1.5), ("Stop 2", at(20), None, "?", None)]
    plant.delete_event_frame(closed)
    plant.close_event_frame(still_open, at(30))
    frozen(days=2)
    hook.load(wanted, "it")
    plant.set_frame_attribute(still_open, "Cause", "Planned")
    frozen(days=2)
    hook.load(wanted, "it")
    assert cells(destination, *columns) == [("Stop 2", at(20), at(30), "Planned", None)]


@only("postgresql", "delta")
def test_a_report_has_a_summary_of_each_closed_frame_and_follows_late_values(hook, sim, frozen, destination):
    plant, (pump, _) = yard(sim, flow=Point("m3/h"))
    plant.record(pump, "Flow", at(0), 60.0)
    frame = plant.add_event_frame("Stop 1", at(10), elements=[pump], attributes={"Cause": "Trip"})
    settings = {"frames": "stops", "referencing": "pump", "read": {"kind": "summary", "of": "total"}}

    def run():
        frozen(minutes=5)
        hook.load(flows(loads=load(destination, **settings)), "it", frames=stops(attributes={"reason": "Cause"}))
        return cells(destination, "frame__end", "frame__reason", "pump__name", "pump__flow__total")

    assert run() == []
    plant.close_event_frame(frame, at(40))
    assert run() == [(at(40), "Trip", "Pump 0000", pytest.approx(30))]
    plant.record(pump, "Flow", at(60), 0.0)
    assert run() == [(at(40), "Trip", "Pump 0000", pytest.approx(17.5))]
    plant.delete_event_frame(frame)
    frozen(hours=1)
    assert run() == []


@only("sqlite")
def test_the_frames_of_a_real_export_with_their_attributes(hook, sim, destination):
    sim.plant = load_export(shared_data("af-xml/building-event-frames.xml"))
    aliases = {"unit": "Element Name", "outside": "Outside Air Temperature at VAV Start"}
    frames = {"template": "VAVCO startup", "attributes": aliases, "where": {"% Cooling at VAV Start": {"gt": 20}}}
    loads = load(destination, start="2020-01-01T00:00Z")
    hook.load(TimeFramePattern(name="startups", database=sim.plant.path, frames=frames, loads=loads), "it")
    own = [{each.name: each.source.value for each in frame.attributes.values()} for frame in sim.plant.event_frames]
    cooling = [each for each in own if isinstance(each["% Cooling at VAV Start"], float)]
    expected = [
        tuple(each[name] for name in aliases.values()) for each in cooling if each["% Cooling at VAV Start"] > 20
    ]
    assert 0 < len(expected) < len(own)
    assert cells(destination, "frame__unit", "frame__outside") == sorted(expected)


@only("delta")
def test_every_point_of_each_turbine_of_a_real_export(hook, sim, destination):
    sim.plant = load_export(shared_data("af-xml/wind-farm.xml"))
    roles = {"turbine": {"template": "Turbine", "streams": {"source": "PI Point"}}}
    wanted = pattern(roles, database=sim.plant.path, loads=load(destination, start="2 minutes"))
    for match in hook.matches(wanted):
        for path in match["turbine"].streams:
            sim.plant.set_attribute(match["turbine"].path.removeprefix(f"{sim.plant.path}\\"), path, Point(around=5))
    hook.load(wanted, "it")
    streams = Counter(cells(destination, "element_id", "attribute"))
    assert (len(streams), set(streams.values())) == (40 * 19, {2})
    assert all(attribute.startswith("turbine|") for _, attribute in streams)


@only("postgresql", "delta")
def test_plants_share_a_table_and_one_that_is_down_stops_no_other(hook, sim, destination, tmp_path, monkeypatch):
    yard(sim, 1)
    with Simulator(Plant()) as south:
        south.clock = sim.clock
        yard(south, 2)
        connection = {"conn_type": "piwebapi", "host": south.url, "extra": {"retries": 0, "proxy": "none"}}
        monkeypatch.setenv("AIRFLOW_CONN_SOUTH", json.dumps(connection))
        definition = {
            "databases": {"north": "Water", "south": {"database": "Water", "conn_id": "south"}},
            "roles": {"pump": {"template": "Pump", "attributes": {"flow": "Flow"}}},
            "loads": {
                "it": {"every": "5 min", "start": "3 min", "to": destination.target.model_dump(exclude_none=True)}
            },
        }
        (tmp_path / "p.yaml").write_text(json.dumps({"patterns": {"yard": definition}}))
        patterns = load_patterns(tmp_path / "p.yaml")
        south.inject(Fault("status", status=503, times=None))
        with pytest.raises(PatternCacheError, match="503"):
            hook.load(patterns["yard__south"], "it")
        hook.load(patterns["yard__north"], "it")
        south.clear_faults()
        hook.load(patterns["yard__south"], "it")
    assert Counter(cells(destination, "database")) == {("north",): 3, ("south",): 6}


@only("sqlite", "delta")
def test_a_dead_stream_holds_up_no_other_and_is_filled_in_when_it_is_back(hook, sim, frozen, destination):
    plant, (dead, _) = yard(sim)
    wanted = flows(loads=load(destination))
    handle = hook.lookup(wanted, pump=dead.id)[0]["pump"].attributes["flow"].web_id
    sim.inject(Fault("status", status=502, path=handle, times=None))
    with pytest.raises(MatchesFailedError, match="Pump 0000: pump__flow could not be read"):
        hook.load(wanted, "it")
    assert len(destination.read()) == 59
    sim.clear_faults()
    frozen(minutes=5)
    hook.load(wanted, "it")
    assert len(destination.read()) == 2 * len(held(plant, dead, "Flow", START)) == 128


@only("sqlite")
def test_a_dead_stream_does_not_hold_up_the_other_streams_of_its_match(hook, sim, frozen, destination):
    _, (pump,) = yard(sim, 1)
    wanted = flows(loads=load(destination), flow="Flow", head="Head")
    handle = hook.lookup(wanted, pump=pump.id)[0]["pump"].attributes["head"].web_id
    sim.inject(Fault("status", status=502, path=handle, times=None))
    for minutes in (59, 64):
        with pytest.raises(MatchesFailedError, match="Pump 0000: pump__head could not be read"):
            hook.load(wanted, "it")
        assert Counter(cells(destination, "attribute")) == {("pump__flow",): minutes}
        frozen(minutes=5)
    sim.clear_faults()
    hook.load(wanted, "it")
    assert Counter(cells(destination, "attribute")) == {("pump__flow",): 69, ("pump__head",): 69}


def test_a_table_that_was_dropped_is_filled_again(hook, sim, frozen, destination):
    yard(sim, 1)
    wanted = flows(loads=load(destination))
    hook.load(wanted, "it")
    destination.drop()
    frozen(minutes=5)
    hook.load(wanted, "it")
    assert len(destination.read()) == 64


@only("sqlite", "delta")
def test_a_table_that_is_not_its_own_or_would_change_its_meaning_is_refused(hook, sim, destination):
    yard(sim, 1)
    hook.load(flows(loads=load(destination, read=AVERAGES)), "it")
    before = destination.read()
    with pytest.raises(PatternCacheError, match="20 minutes"):
        hook.load(flows(loads=load(destination, read={**AVERAGES, "step": "1 hour"})), "it")
    with pytest.raises(PatternCacheError, match="load yard/it"):
        hook.load(flows(loads={"other": load(destination, read=AVERAGES)["it"]}), "other")
    assert destination.read() == before
    exported = destination.named("exported")
    hook.export(flows(), **exported.target.model_dump())
    with pytest.raises(PatternCacheError, match="export"):
        hook.load(flows(loads={"third": load(exported)["it"]}), "third")


@only("postgresql")
def test_a_sink_that_is_down_fails_the_run_with_that_cause_and_loses_nothing(
    hook, sim, frozen, destination, monkeypatch
):
    yard(sim, 1)
    wanted = flows(loads=load(destination, start="10 minutes"))
    with monkeypatch.context() as patch:
        patch.setenv("AIRFLOW_CONN_WAREHOUSE", json.dumps({**destination.connection, "port": 1}))
        with pytest.raises(ExportError, match="refused"):
            hook.load(wanted, "it")
    frozen(hours=1)
    hook.load(wanted, "it")
    assert len(destination.read()) == 70
    destination.query("ALTER TABLE readings ADD CONSTRAINT full_up CHECK (false) NOT VALID")
    frozen(hours=1)
    with pytest.raises(ExportError, match="full_up"):
        hook.load(wanted, "it")
    destination.query("ALTER TABLE readings DROP CONSTRAINT full_up")
    hook.load(wanted, "it")
    assert len(destination.read()) == 130


def test_editing_loads_does_not_outdate_the_cache(hook):
    hook.build(pumps())
    raw = {"every": "5 min", "start": "1 day", "to": {"delta": "/lake"}}
    assert len(hook.matches(pumps(settings={"loads": {"raw": raw}}), "read")) == 20


@only("sqlite")
def test_its_dag_announces_a_change_of_the_table_and_nothing_else(hook, sim, frozen, destination):
    plant, (pump,) = yard(sim, 1, Point())
    (dag,) = build_cache_dags([flows(loads=load(destination))], max_active_runs=9).values()
    assert (dag.dag_id, dag.max_active_runs) == ("patterncache__yard__it", 1)

    def announced_by_a_run():
        events, finish = [], dag.get_task("finish").prepare_for_execution()
        frozen(minutes=5)
        for run_slice in dag.get_task("pin").execute({}):
            dag.get_task("write").unmap({"run_slice": run_slice}).execute({})
        recorder = SimpleNamespace(add=lambda asset, extra: events.append(asset))
        finish.execute({"outlet_events": dict.fromkeys(finish.outlets, recorder)})
        for callback in finish.on_success_callback:
            callback({})
        return events

    assert announced_by_a_run() == []
    plant.record(pump, "Flow", START, 1.0)
    assert announced_by_a_run() == [load_asset("yard", "it")]
    assert announced_by_a_run() == []


def test_a_load_whose_frames_are_missing_is_a_failing_dag_and_stops_nothing_else(tmp_path):
    raw = {"every": "5 min", "start": "1 day", "to": {"delta": "/lake"}}
    definition = json.loads(flows({"every": "1 day"}, {"raw": raw, "report": {**raw, "frames": "stops"}}).to_json())
    del definition["name"]
    (tmp_path / "p.yaml").write_text(json.dumps({"patterns": {"yard": definition}}))
    dags = build_cache_dags(load_patterns(tmp_path))
    assert list(dags) == ["patterncache__yard", "patterncache__yard__raw", "patterncache_error__yard__report"]
    with pytest.raises(AirflowFailException, match="unknown pattern 'stops'"):
        dags["patterncache_error__yard__report"].tasks[0].execute({})
