"""Event frames, alone and with matches."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from airflow_provider_patterncache import MatchesFailedError, TimeFramePattern
from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.exceptions import ConfigurationError, ResolutionError, TooManyMatchesError
from airflow_provider_patterncache.simulator import VARIANTS, Point, load_export
from airflow_provider_patterncache.store.consumer_tables import frame_watermarks
from tests.support.consumers import Table, flows, held, yard
from tests.support.loads import AVERAGE, BATCHES, at
from tests.support.patterns import DATABASE, MONDAY, pattern, pump, pump_weather, pumps
from tests.support.swagger import shared_data

FLOWS = pumps(cache=None, attributes={"flow": "Flow"})


def frames(database=DATABASE, **wanted):
    return TimeFramePattern(name="runs", database=database, frames=wanted)


def windows(hook, wanted, **settings):
    seen = []
    hook.for_each(
        wanted, lambda window: seen.append(window), **{"consumer": "c", "start": "1d", "lag": "0s", **settings}
    )
    return seen


def ago(**duration):
    return clock.now() - timedelta(**duration)


@pytest.mark.parametrize("variant", ["full_ids_in_links=true", "seven_digit_times=true", "shuffle_name_ties=true"])
def test_each_frame_is_processed_once_after_one_search(hook, sim, variant):
    sim.behaviour = VARIANTS[variant]
    found = windows(hook, frames(template="Pump Run"))
    assert [(window.start, window.end) for window in found] == [(w.frame.start, w.frame.end) for w in found]
    assert (len(found), sum(request.path.endswith("eventframes") for request in sim.log)) == (18, 1)
    assert windows(hook, frames(template="Pump Run")) == []


def test_frames_by_name_category_and_referenced_element(hook, plant):
    plant.add_event_frame("Trip 1", ago(hours=2), ago(hours=1), categories=["Critical"], elements=["North"])
    plant.add_event_frame("Trip 2", ago(hours=2), ago(hours=1))
    filters = [{"name": ["trip*"]}, {"category": "critical"}, {"element": "Pump 0001"}, {"element_template": "Region"}]
    assert [len(windows(hook, frames(**wanted), consumer=str(wanted))) for wanted in filters] == [2, 1, 6, 1]
    with pytest.raises(ResolutionError, match="'Pump' is an element template"):
        windows(hook, frames(template="Pump"))


def test_frames_with_every_match_or_only_those_that_they_reference(hook):
    every = windows(hook, pumps(), frames=frames(), consumer="every")
    assert len({window.key for window in every}) == len(every) == 18 * 20
    own = windows(hook, pumps(), frames=frames(), referencing="pump")
    assert [window.frame.elements for window in own] == [(window.match["pump"].id,) for window in own]
    assert len(own) == 18
    with pytest.raises(TooManyMatchesError, match="360 windows"):
        windows(hook, pumps(settings={"max_matches": 100}), frames=frames(), consumer="few")


def test_an_open_frame_is_read_up_to_now_and_continued(hook, plant, travel):
    frame, wanted = plant.add_event_frame("Batch", start := ago(hours=1)), frames(name="Batch")
    (first,) = windows(hook, wanted)
    travel(days=3)
    (second,) = windows(hook, wanted)
    travel(hours=1)
    plant.close_event_frame(frame, end := ago(minutes=30))
    (third,) = windows(hook, wanted)
    assert (first.start, second.start, third.start, third.end) == (start, first.end, second.end, end)
    assert (first.frame.end, third.frame.end, windows(hook, wanted)) == (None, end, [])


def test_a_frame_recorded_late_is_found_within_the_look_back(hook, plant, travel):
    wanted = frames(name="Late*")
    windows(hook, wanted, start="1 min")
    travel(hours=10)
    windows(hook, wanted, start="1 min")
    plant.add_event_frame("Late", ago(hours=3), ago(hours=1))
    plant.add_event_frame("Late instant", instant := ago(hours=1), instant)
    plant.add_event_frame("Late beyond", ago(hours=5), ago(hours=4))
    found = windows(hook, wanted, start="1 min", look_back="2 hours")
    assert [(w.frame.name, w.start == w.frame.start) for w in found] == [("Late", True), ("Late instant", True)]
    assert windows(hook, wanted, start="1 min", look_back="2 hours") == []


def test_a_frame_that_failed_is_not_left_behind_by_the_look_back(hook, plant, travel):
    plant.add_event_frame("Batch", ago(hours=2), ago(hours=1), elements=[pump(1)])
    for _ in range(2):
        with pytest.raises(MatchesFailedError, match="frame 'Batch'"):
            hook.for_each(frames(name="Batch"), lambda: 1 / 0, consumer="c", start="1d")
        travel(days=5)
    assert len(windows(hook, frames(name="Batch"))) == 1


def test_a_frame_closed_behind_its_watermark_is_told_once(hook, plant):
    frame, wanted = plant.add_event_frame("Batch", ago(hours=1)), frames(name="Batch")
    windows(hook, wanted)
    plant.close_event_frame(frame, end := ago(minutes=10))
    assert [(w.start, w.end, w.frame.end) for w in windows(hook, wanted)] == [(end, end, end)]
    assert windows(hook, wanted) == []


def test_a_match_that_was_absent_gets_its_old_frames_and_each_pair_of_patterns_its_own(hook, plant):
    plant.add_event_frame("Old", ago(days=3), ago(days=2.9), elements=[pump(1), pump(2)])
    settings = {"frames": frames(name="Old"), "referencing": "pump", "start": "7 days"}
    plant.hide(pump(2))
    assert [window.match["pump"].name for window in windows(hook, pumps(), **settings)] == ["Pump 0001"]
    plant.show(pump(2))
    assert [window.match["pump"].name for window in windows(hook, pumps(), **settings)] == ["Pump 0002"]
    assert len(windows(hook, pumps(settings={"name": "twin"}), **settings)) == 2
    hook.watermarks(pumps(), "c", frames=settings["frames"]).reset(to=ago(days=2.95))
    assert len(windows(hook, pumps(), **settings)) == 2


def test_frames_are_never_built(hook):
    with pytest.raises(ConfigurationError, match="never cached"):
        hook.build(frames())


def test_the_194_frames_of_a_real_export(hook, sim, connect):
    sim.plant = load_export(shared_data("af-xml/building-event-frames.xml"))
    connect(page_size=50)
    wanted, start = frames(sim.plant.path), "2000-01-01T00:00Z"
    assert len({window.key for window in windows(hook, wanted, start=start)}) == 194
    everything = pattern({"element": {}}, database=sim.plant.path)
    assert len(windows(hook, everything, frames=wanted, start=start, consumer="pairs")) == 194 * 4


def test_a_frame_closed_at_exactly_the_last_until_gets_its_end_once(hook, plant, frozen):
    frame, wanted = plant.add_event_frame("Batch", ago(hours=1)), frames(name="Batch")
    (first,) = windows(hook, wanted)
    plant.close_event_frame(frame, first.end)
    frozen(minutes=5)
    assert [(w.end, w.frame.end, w.closing) for w in windows(hook, wanted)] == [(first.end, first.end, True)]
    assert windows(hook, wanted) == []


@pytest.mark.parametrize("days", [3, 30])
def test_a_frame_closed_long_after_its_end_gets_that_end_once(both_stores, hook, plant, frozen, days):
    frame, wanted, friday = plant.add_event_frame("Batch", ago(hours=1)), frames(name="Batch"), clock.now()
    for _ in range(3):
        windows(hook, wanted)
        frozen(days=days / 3)
    plant.close_event_frame(frame, friday)
    assert [(w.start, w.end, w.frame.end) for w in windows(hook, wanted)] == [(friday, friday, friday)]
    for _ in range(3):
        frozen(days=5)
        assert windows(hook, wanted) == []


def test_an_open_frame_that_is_deleted_is_dropped(hook, sim, plant, frozen):
    frame, wanted = plant.add_event_frame("Batch", ago(hours=1)), frames(name="Batch")
    windows(hook, wanted)
    plant.delete_event_frame(frame)
    for asked_by_id in (True, False):
        frozen(minutes=5)
        sim.reset_stats()
        assert windows(hook, wanted) == []
        assert any(request.path == "eventframes/multiple" for request in sim.log) == asked_by_id


def test_a_frame_that_always_fails_leaves_cost_and_size_steady(both_stores, hook, sim, plant, store, frozen):
    plant.add_event_frame("Batch bad", ago(hours=2), ago(hours=1))
    wanted, done, costs = frames(name="Batch*"), [], []

    def report(frame):
        assert frame.name != "Batch bad"
        done.append(frame.name)

    for day in range(30):
        plant.add_event_frame(f"Batch {day}", ago(hours=2), ago(hours=1))
        sim.reset_stats()
        with pytest.raises(MatchesFailedError, match="1 failed"):
            hook.for_each(wanted, report, consumer="c", start="1d")
        with store.sql.read() as connection:
            costs.append((sim.stats.items, connection.scalar(sa.select(sa.func.count()).select_from(frame_watermarks))))
        frozen(days=1)
    assert done == [f"Batch {day}" for day in range(30)]
    assert len(set(costs[14:])) == 1
    assert [window.frame.name for window in windows(hook, wanted, look_back="90 days")] == ["Batch bad"]


def test_users_see_only_the_watermarks_of_frames(hook, plant):
    frame = plant.add_event_frame("Batch", ago(hours=1))
    (window,) = windows(hook, wanted := frames(name="Batch"))
    plant.close_event_frame(frame, ago(minutes=10))
    windows(hook, wanted)
    assert hook.watermarks(wanted, "c").get() == {window.key: window.end}


def test_a_closed_frame_comes_whole_and_once(hook, plant, frozen):
    frame, wanted = plant.add_event_frame("Batch", start := ago(days=2), elements=[pump(1)]), frames(name="Batch")
    settings = {"frames": wanted, "referencing": "pump", "when": "closed", "consumer": "c", "start": "1h"}
    seen = []

    def run():
        hook.for_each(FLOWS, lambda window, values: seen.append((window.start, window.end, len(values))), **settings)

    run()
    plant.close_event_frame(frame, end := frozen(hours=1))
    for _ in range(3):
        frozen(hours=4)
        run()
    assert seen == [(start, end, 49 * 60)]


def test_late_values_within_a_frame_come_as_revisions_of_it(hook, plant, frozen):
    start, end, table = ago(hours=2), ago(hours=1), Table()
    plant.add_event_frame("Batch", start, end, elements=[pump(1)])
    plant.stall(pump(1), "Flow", ago(minutes=90))
    settings = {"frames": frames(name="Batch"), "referencing": "pump", "start": "1 day"}
    table.run(hook, FLOWS, **settings)
    plant.resume(pump(1), "Flow")
    frozen(minutes=5)
    assert [(w.revised, w.frame.name, w.end <= end) for w in table.run(hook, FLOWS, **settings)] == [
        (True, "Batch", True)
    ]
    plant.edit(pump(1), "Flow", start, -1.0)
    for _ in range(3):
        frozen(hours=2)
        table.run(hook, FLOWS, **settings)
    assert table.stream(plant.element(pump(1))) == held(plant, pump(1), "Flow", start, end)
    assert len(table.stream(plant.element(pump(1)))) == 60


def test_two_frames_far_apart_fetch_only_their_own_values(hook, sim, plant, frozen):
    for days in (1, 30):
        plant.add_event_frame("Batch", ago(days=days), ago(days=days, minutes=-60), elements=[pump(1)])
    table = Table()
    table.run(hook, FLOWS, frames=frames(name="Batch"), referencing="pump", start="31 days")
    assert (len(table.stream(plant.element(pump(1)))), sim.stats.values_sent) == (
        120,
        120 + 2 * 2 + 2 * 20,
    )  # and each stream's newest


def test_a_replay_finds_frames_that_were_purged(both_stores, hook, plant, frozen):
    plant.add_event_frame("Batch", start := ago(hours=2), end := ago(hours=1), elements=[pump(1), pump(2)])
    settings = {"frames": frames(name="Batch"), "referencing": "pump"}
    for _ in range(4):
        windows(hook, pumps(), **settings)
        frozen(days=10)
    assert hook.watermarks(pumps(), "c", frames=settings["frames"]).get() == {}
    assert hook.replay(pumps(), "c", start - timedelta(days=1), end, frames=settings["frames"], pump=pump(2)) == 1
    (window,) = windows(hook, pumps(), **settings)
    assert (window.start, window.end, window.revised, window.match["pump"].name) == (start, end, True, "Pump 0002")
    assert windows(hook, pumps(), **settings) == []


def test_a_successor_gets_none_of_its_forerunners_frames_again(both_stores, hook, plant, frozen):
    wanted, settings = pump_weather(cache=None), {"frames": frames(name="Batch*"), "referencing": "pump"}
    plant.add_event_frame("Batch closed", ago(hours=2), ago(hours=1), elements=[pump(1)])
    plant.add_event_frame("Batch open", ago(hours=1), elements=[pump(1)])
    _, first = windows(hook, wanted, **settings)
    plant.delete(r"North\Site 001\Weather Station")
    plant.add_element(r"North\Site 001\New Station", "Weather Station")
    frozen(minutes=5)
    (second,) = windows(hook, wanted, **settings)
    assert (second.start, second.frame.name, second.match["station"].name) == (first.end, "Batch open", "New Station")


def test_frames_with_their_own_attributes_and_conditions(hook, plant, frozen):
    for name, cause, minutes in (("Stop 1", "Trip", 5), ("Stop 2", "Planned", 50), ("Stop 3", "trip", 70)):
        plant.add_event_frame(name, ago(hours=2), ago(hours=1), attributes={"Cause": cause, "Lost": float(minutes)})
    plant.add_event_frame("Stop 4", ago(hours=3), ago(hours=1), attributes={"Lost": 99.0})
    wanted = frames(name="Stop*", attributes={"reason": "cause"}, where={"Lost": {"gte": 50}})
    found = [window.frame for window in windows(hook, wanted)]
    reasons = {frame.name: frame.attributes["reason"] and frame.attributes["reason"].value for frame in found}
    assert reasons == {"Stop 2": "Planned", "Stop 3": "trip", "Stop 4": None}
    assert set(hook.frames(wanted, ago(days=1), ago(seconds=0))) == set(found)
    assert [frame.name for frame in hook.frames(wanted, ago(days=1), ago(hours=2))] == ["Stop 4"]
    with pytest.raises(ResolutionError, match="unknown attribute 'Caus'"):
        hook.frames(frames(name="Stop*", attributes={"reason": "Caus"}), ago(days=1), ago(seconds=0))


@pytest.mark.parametrize("end", [1.5, 2.5])
def test_a_whole_frame_whose_end_moves_comes_again_as_a_revision(hook, sim, frozen, end):
    plant, _ = yard(sim, 1)
    frame, table = plant.add_event_frame("Batch", at(hours=1), at(hours=2)), Table()
    settings = {"frames": BATCHES, "when": "closed", "start": MONDAY}
    frozen(hours=3)
    table.run(hook, flows(), **settings)
    plant.edit_event_frame(frame, end=at(hours=end))
    for _ in range(9):
        frozen(days=1)
        table.run(hook, flows(), **settings)
    assert [(w.end, w.revised) for w in table.windows] == [(at(hours=2), False), (at(hours=end), True)]


@pytest.mark.parametrize("settings", [{"read": AVERAGE}, {"when": "closed"}], ids=["summary", "closed"])
def test_a_long_frame_is_scanned_at_most_six_times(hook, sim, frozen, settings):
    plant, _ = yard(sim, 1, Point(around=5, every=600))
    plant.add_event_frame("Batch", at(hours=1), at(hours=1, days=3))
    frozen(days=3)
    for _ in range(40):
        frozen(hours=5)
        hook.for_each(flows(), lambda window, values: None, consumer="c", start=MONDAY, frames=BATCHES, **settings)
    assert sim.stats.values_scanned / 432 <= 6.2
