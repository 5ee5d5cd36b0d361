"""Event frames, alone and with matches."""

from datetime import timedelta

import pytest

from airflow_provider_patterncache import MatchesFailedError, TimeFramePattern
from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.exceptions import ConfigurationError, ResolutionError, TooManyMatchesError
from airflow_provider_patterncache.simulator import VARIANTS, load_export
from tests.support.patterns import DATABASE, pattern, pump, pumps
from tests.support.swagger import shared_data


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
