"""A slow, dead or forbidden stream, or an odd value, costs only what it must."""

import runpy
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from airflow_provider_patterncache import MatchesFailedError, Window
from airflow_provider_patterncache.exceptions import ConfigurationError, RequestError
from airflow_provider_patterncache.simulator import Behaviour, Fault, Point, Spoilt, State, Static
from tests.support.consumers import LAG, Table, flows, held, with_station, yard
from tests.support.patterns import MONDAY, pump, pump_weather

pytestmark = pytest.mark.usefixtures("frozen")

START = MONDAY - timedelta(hours=1)
CACHED = {"every": "6 hours"}


def read(hook, pattern=None):
    pattern = pattern or flows()
    return hook.values(pattern, [Window(START, MONDAY, match) for match in hook.matches(pattern)])


def handles(hook):
    return [match["pump"].attributes["flow"].web_id for match in hook.matches(flows())]


@pytest.mark.parametrize("timeout", [500, 502, "item"])
def test_an_archive_that_times_out_on_many_values_is_asked_for_fewer(hook, sim, timeout):
    sim.behaviour = Behaviour(archive_max_values=2000, archive_timeout=timeout)
    (plant, pumps), table = yard(sim, 3, Point(around=80, every=1)), Table()
    table.run(hook, flows(), start=START)
    assert all(table.stream(each) == held(plant, each, "Flow", START) for each in pumps)
    assert sim.stats.requests < 50


@pytest.mark.parametrize("trouble", [{"kind": "stall", "seconds": 1.5}, {"kind": "status", "status": 503}])
def test_of_a_thousand_streams_one_is_slow_or_unavailable(hook, sim, connect, trouble):
    connect(timeout=0.7, retries=0)
    yard(sim, 1000)
    sim.inject(Fault(path=handles(hook)[500], times=None, **trouble))
    sim.reset_stats()
    with pytest.raises(MatchesFailedError, match=r"1 failed(?s:.*)Pump 0500"):
        hook.for_each(flows(), lambda values: None, consumer="lake", start="5 min")
    assert len(hook.watermarks(flows(), "lake").get()) == 999
    assert sim.stats.values_sent < 1.2 * 1000 * 7


@pytest.mark.parametrize("dead", [slice(0, 250), slice(500, 750)], ids=["first", "third"])
def test_one_site_of_four_is_down(hook, sim, connect, dead):
    connect(retries=1)
    yard(sim, 1000)
    sim.inject(Fault("status", status=502, path="|".join(handles(hook)[dead]), times=None))
    with pytest.raises(MatchesFailedError, match="250 failed"):
        hook.for_each(flows(), lambda values: None, consumer="lake", start="5 min")
    assert len(hook.watermarks(flows(), "lake").get()) == 750


def test_a_login_that_may_read_no_stream_is_found_in_a_few_requests(hook, sim):
    yard(sim, 1000)
    hook.build(flows(CACHED))
    sim.inject(Fault("status", status=403, path="recorded", times=None))
    sim.reset_stats()
    with pytest.raises(RequestError, match="403"):
        hook.for_each(flows(CACHED), lambda values: None, consumer="lake", start="5 min")
    assert sim.stats.requests < 16


@pytest.mark.parametrize("how", ["errors", "bare_nan", "nan_text", "no_timestamp"])
def test_a_spoilt_value_is_a_bad_record_and_the_rest_is_delivered(hook, sim, frozen, how):
    plant, (own,) = yard(sim, 1, Point())
    for minute, value in enumerate((1.0, Spoilt(how), 3.0)):
        plant.record(own, "Flow", START + timedelta(minutes=minute), value)
    records = []
    for _ in range(9):
        hook.for_each(flows(), lambda values: records.extend(values), consumer="lake", start=START)
        frozen(days=1)
    assert [(each.value, each.text, each.good) for each in records] == [
        (1, None, True),
        (None, None, False),
        (3, None, True),
    ]


@pytest.mark.parametrize("now", [Static(5.0), Point(excluded=True)], ids=["static", "excluded"])
def test_a_point_that_is_no_stream_any_more_fails_its_match_and_loses_nothing(hook, sim, frozen, now):
    (plant, (changed, _)), table = yard(sim), Table()
    hook.build(flows(CACHED))
    table.run(hook, flows(CACHED), start=START)
    plant.set_attribute(changed, "Flow", now)
    for _ in ("before the next build", "after it"):
        frozen(minutes=5)
        with pytest.raises(MatchesFailedError, match=r"1 failed(?s:.*)Pump 0000: pump__flow could not be read"):
            table.run(hook, flows(CACHED), start=START)
        hook.build(flows(CACHED))
    assert min(hook.watermarks(flows(), "lake").get().values()) == MONDAY - LAG


def test_an_empty_list_of_attributes_is_refused(hook):
    with pytest.raises(ConfigurationError, match="attributes"):
        hook.for_each(pump_weather(), lambda values: None, consumer="lake", start="5 min", attributes=[])


def test_a_stuck_match_does_not_widen_the_stream_that_it_shares(hook, sim, frozen):
    (plant, (stuck, *_)), table = yard(sim, 10), Table()
    plant.break_point(stuck, "Flow")
    for pause in ({"days": 3}, {"minutes": 5}, {}):
        sim.reset_stats()
        with pytest.raises(MatchesFailedError, match="1 failed"):
            table.run(hook, with_station(), start=START)
        frozen(**pause)
    assert sim.stats.values_sent < 200
    plant.set_attribute(stuck, "Flow", Point(around=80, tag="mended"))
    table.run(hook, with_station(), start=START)
    assert table.stream(stuck) == held(plant, stuck, "Flow", START)


def test_every_kind_of_value_has_one_schema_and_comes_back_exact(hook, sim, tmp_path):
    kinds = {
        "Double": 1.5,
        "String": "=x",
        "Int64": 9007199254740993,
        "Boolean": True,
        "EnumerationValue": State("On", 1),
    }
    plant, pumps = yard(sim, len(kinds), Point())
    tables = [read(hook).to_arrow()]
    for own, (kind, value) in zip(pumps, kinds.items(), strict=True):
        plant.set_attribute(own, "Flow", Point(type=kind))
        plant.record(own, "Flow", START, value, questionable=kind == "Double", substituted=kind == "String")
        tables.append(read(hook).to_arrow())
    for number, table in enumerate(tables):
        pq.write_table(table, tmp_path / f"{number}.parquet")
    assert len(pq.read_table(sorted(map(str, tmp_path.glob("*.parquet"))))) == 15
    assert {table.schema for table in tables} == {tables[0].schema}
    assert tables[0].schema.field("time").type == pa.timestamp("ns", "UTC")
    assert [tuple(row.values()) for row in tables[-1].select(range(5, 11)).to_pylist()] == [
        (1.5, None, None, True, True, False),
        (None, "=x", None, True, False, True),
        (9007199254740992.0, "9007199254740993", None, True, False, False),
        (1.0, None, None, True, False, False),
        (1.0, None, "On", True, False, False),
    ]
    assert [record.value for record in read(hook)] == [1.5, "=x", 9007199254740993, True, 1]


def test_the_examples_own_table_keeps_two_values_at_one_time_and_follows_a_deletion(
    hook, plant, frozen, monkeypatch, tmp_path
):
    dags = Path(__file__).parents[2] / "dags"
    monkeypatch.setenv("AIRFLOW__PATTERNCACHE__DEFINITIONS", str(dags / "patterns"))
    load = runpy.run_path(str(dags / "example_incremental_load.py"))["load"].__wrapped__
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    time = MONDAY - timedelta(minutes=5)
    plant.set_attribute(pump(1), "Flow", Point())
    plant.record(pump(1), "Flow", time, 1.0)
    plant.record(pump(1), "Flow", time, State("Shutdown", 254, system=True), good=False)
    plant.record(pump(1), "Flow", time + timedelta(minutes=1), 2.0)

    def run():
        hook.for_each("pump_weather", load, consumer="lake", start="10 minutes", per="chunk")
        key = hook.lookup("pump_weather", pump=pump(1))[0].key
        with closing(sqlite3.connect(tmp_path / "lake.db")) as lake:
            own = "SELECT value, state, good FROM readings WHERE key = ? AND attribute = 'pump__flow' ORDER BY rowid"
            return lake.execute(own, [key]).fetchall()

    assert run() == [(1.0, None, 1), (None, "Shutdown", 0), (2.0, None, 1)]
    plant.erase(pump(1), "Flow", time + timedelta(minutes=1))
    frozen(minutes=5)
    assert run() == [(1.0, None, 1), (None, "Shutdown", 0)]
