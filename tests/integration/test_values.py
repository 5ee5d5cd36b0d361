"""Recorded values: none skipped, none twice, and one stream's trouble kept to its own match."""

from datetime import UTC, datetime, timedelta

import pytest

from airflow_provider_patterncache import MatchesFailedError, Window
from airflow_provider_patterncache.exceptions import UnavailableError
from airflow_provider_patterncache.simulator import VARIANTS, Behaviour, Fault, Point, State, generate_plant
from tests.support.patterns import pump, pump_weather, pumps

START = datetime(2020, 1, 1, tzinfo=UTC)
END = START + timedelta(hours=1)
FLOWS = pumps(cache=None, settings={"root": "North"}, attributes={"flow": "Flow"})


@pytest.fixture(autouse=True)
def empty_streams(plant):
    for number in range(1, 11):
        plant.set_attribute(pump(number), "Flow", Point())


def read(hook, wanted=FLOWS, start=START, end=END):
    return hook.values(wanted, [Window(start, end, match) for match in hook.matches(wanted)])


@pytest.mark.parametrize("variant", ["default", *sorted(VARIANTS)])
def test_a_window_holds_its_start_and_not_its_end_to_100_nanoseconds(hook, sim, plant, variant):
    sim.behaviour = VARIANTS.get(variant, Behaviour())
    times = ["2019-12-31T23:59:59.9999999Z", "2020-01-01T00:00:00Z", "2020-01-01T00:00:00.0000001Z",
             "2020-01-01T00:59:59.9999999Z", "2020-01-01T01:00:00Z", "2020-01-02T00:00:00Z"]  # fmt: skip
    for value, time in enumerate(times):
        plant.record(pump(2), "Flow", time, value)
    records = list(read(hook))
    assert [(record.value, record.time_ns % 1000) for record in records] == [(1, 0), (2, 100), (3, 900)]
    assert {(record.element_id, record.attribute) for record in records} == {(plant.element(pump(2)).id, "pump__flow")}
    assert [record.value for record in read(hook, start=END, end=END + timedelta(seconds=1))] == [4]


@pytest.mark.parametrize("counts_all_streams", [False, True])
def test_silent_truncation_and_equal_times_lose_and_repeat_nothing(hook, sim, plant, counts_all_streams):
    sim.behaviour = Behaviour(max_items=500, cap_counts_all_streams=counts_all_streams)
    for value in range(2000):
        plant.record(pump(1), "Flow", START + timedelta(seconds=value // 7), value)
        plant.record(pump(2), "Flow", START + timedelta(seconds=max(value, 150)), value)
    assert [record.value for record in read(hook)] == [*range(2000), *range(2000)]


def test_more_values_at_one_time_than_the_server_will_send_is_that_matchs_error(hook, sim, plant):
    sim.behaviour = Behaviour(max_items=200)
    for value in range(300):
        plant.record(pump(1), "Flow", START, value)
    values = read(hook)
    assert (len(values.errors), len(values)) == (1, 0)


def test_states_and_bad_quality(hook, plant):
    for value, good in ((State("Running", 1), True), (State("Shutdown", 254, system=True), False), (7.5, False)):
        plant.record(pump(1), "Flow", START, value, good=good)
    found = [(record.value, record.state, record.good) for record in read(hook)]
    assert found == [(1, "Running", True), (None, "Shutdown", False), (None, None, False)]


def test_many_streams_go_in_one_request_and_a_shared_one_is_fetched_once(hook, sim):
    sim.plant = generate_plant(sites=1, pumps=1000)
    windows = [Window(START, START + timedelta(minutes=2), match) for match in hook.matches(pump_weather(cache=None))]
    sim.reset_stats()
    assert len(hook.values(pump_weather(), windows)) == 1000 * 2 * 2
    assert sum(len(request.query["webId"]) for request in sim.log) == 1001
    assert sim.stats.requests == 23


def test_each_match_is_read_from_its_own_start_and_a_straggler_does_not_widen_the_rest(hook, sim):
    sim.plant = generate_plant(sites=1, pumps=10)
    first, *rest = hook.matches(FLOWS)
    windows = [Window(START, END, first), *(Window(END - timedelta(minutes=1), END, match) for match in rest)]
    sim.reset_stats()
    assert len(hook.values(FLOWS, windows)) == 60 + 9
    assert sim.stats.items < 100


@pytest.mark.parametrize("fails_call", [False, True])
@pytest.mark.parametrize("breakage", ["delete_attribute", "break_point"])
def test_a_stale_handle_is_reported_and_keeps_its_watermark_while_the_others_proceed(
    hook, sim, plant, breakage, fails_call
):
    sim.behaviour, called = Behaviour(bad_web_id_fails_call=fails_call), []
    hook.build(pump_weather())
    getattr(plant, breakage)(pump(3), "Flow")
    with pytest.raises(MatchesFailedError, match=r"1 failed(?s:.*)Pump 0003: pump__flow could not be read"):
        hook.for_each(pump_weather(), lambda match, values: called.append(match.key), consumer="lake", start="5m")
    assert hook.watermarks(pump_weather(), "lake").get().keys() == set(called)
    assert len(called) == 19


def test_a_missing_attribute_keeps_its_watermark_unless_that_is_allowed(hook, plant):
    plant.delete_attribute(pump(3), "Flow")
    with pytest.raises(MatchesFailedError, match="Pump 0003: pump__flow could not be read: its element has no such"):
        hook.for_each(FLOWS, lambda values: None, consumer="lake", start="5m")
    assert len(hook.watermarks(FLOWS, "lake").get()) == 9
    assert hook.for_each(FLOWS, lambda values: None, consumer="lake", start="5m", allow_missing=True).windows == 10


def test_a_streams_passing_error_is_retried_and_a_lasting_outage_is_raised(hook, sim, plant):
    for number in range(1, 11):
        plant.record(pump(number), "Flow", START, number)
    sim.inject(Fault("item_error", path="streamsets/recorded"))
    assert [record.value for record in read(hook)] == list(range(1, 11))
    sim.inject(Fault("status", status=503, path="recorded", times=None))
    with pytest.raises(UnavailableError):
        read(hook)


@pytest.mark.parametrize(("kind", "status"), [("status", 500), ("status", 502), ("web_exception", 410)])
def test_one_stream_that_keeps_failing_the_call_fails_only_its_own_match(hook, sim, kind, status):
    bad = list(hook.matches(FLOWS))[3]
    sim.inject(Fault(kind, status=status, path=bad["pump"].attributes["flow"].web_id, times=None))
    values = read(hook)
    assert (list(values.errors), len(values.windows)) == ([bad.key], 9)


def test_an_outage_is_not_taken_for_many_bad_streams(hook, sim, connect):
    connect(retries=0)
    sim.plant = generate_plant(sites=1, pumps=1000)
    sim.inject(Fault("status", status=500, path="recorded", times=None))
    with pytest.raises(UnavailableError):
        read(hook)
    assert sum("recorded" in request.path for request in sim.log) < 16


def test_as_a_pandas_frame(hook, plant):
    assert read(hook).to_pandas().empty
    plant.record(pump(1), "Flow", "2020-01-01T00:00:00.0000001Z", 1.5)
    frame = read(hook).to_pandas()
    assert (frame["time"][0].nanosecond, frame["value"][0], frame["attribute"][0]) == (100, 1.5, "pump__flow")
