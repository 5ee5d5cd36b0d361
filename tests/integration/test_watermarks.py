"""Watermarks, and running a function from each match's own."""

import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pendulum
import pytest

from airflow_provider_patterncache import MatchesFailedError
from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.environment.settings import find_job
from airflow_provider_patterncache.exceptions import ConfigurationError, LockLostError
from airflow_provider_patterncache.simulator import Fault, Plant, Point, generate_plant
from tests.support.consumers import consume_slice, pin_now
from tests.support.patterns import CACHED, pump, pump_weather, pumps
from tests.support.processes import die, run_until_killed
from tests.support.servers import eventually

pytestmark = pytest.mark.usefixtures("both_stores")

NOON = datetime(2020, 6, 1, 12, 0, 0, 999_999, UTC)


def run(hook, function, wanted=None, **settings):
    return hook.for_each(wanted or pumps(), function, **{"consumer": "lake", "start": "1h", "lag": "0s", **settings})


def test_watermarks_never_move_back_and_belong_to_one_consumer_and_pattern(hook):
    marks = hook.watermarks(pumps(), consumer="lake")
    marks.advance({"a": NOON, "b": NOON})
    marks.advance({"a": NOON - timedelta(microseconds=1), "b": pendulum.instance(NOON).add(microseconds=1)})
    assert marks.get(["a", "b", "c"]) == {"a": NOON, "b": NOON + timedelta(microseconds=1)}
    assert hook.watermarks(pumps(), "other").get(["a"]) == hook.watermarks(pump_weather(), "lake").get(["a"]) == {}


def test_the_two_passes_of_a_repeated_hour_are_two_times(hook):
    first = datetime(2020, 10, 25, 2, 30, tzinfo=ZoneInfo("Europe/Berlin"))
    marks = hook.watermarks(pumps(), "lake")
    marks.advance({"first": first, "second": first.replace(fold=1)})
    assert marks.get()["second"] - marks.get()["first"] == timedelta(hours=1)


def test_a_time_with_no_zone_is_refused_and_nothing_is_written(hook):
    marks = hook.watermarks(pumps(), "lake")
    with pytest.raises(ConfigurationError, match="time zone"):
        marks.advance({"a": NOON, "b": NOON.replace(tzinfo=None)})
    assert marks.get() == {}


@pytest.mark.parametrize(("time", "said"), [(NOON.replace(year=2099), "future"), (NOON.replace(year=1), "before 1970")])
def test_a_time_that_would_stop_a_match_for_good_is_refused(hook, time, said):
    marks = hook.watermarks(pumps(), "lake")
    for change in (lambda: marks.advance({"a": NOON, "b": time}), lambda: marks.reset(to=time)):
        with pytest.raises(ConfigurationError, match=said):
            change()
    assert marks.get() == {}


def test_a_match_that_is_reset_starts_afresh_and_the_others_go_on(hook, frozen):
    run(hook, lambda: None)
    marks, key, starts = hook.watermarks(pumps(), "lake"), next(hook.matches(pumps())).key, {}
    now = frozen(days=3)
    assert marks.reset([key, "unknown"]) == 1
    run(hook, lambda window: starts.update({window.key: window.start}))
    assert (starts.pop(key), set(starts.values())) == (now - timedelta(hours=1), {now - timedelta(days=3)})
    assert marks.reset() == 20
    run(hook, lambda window: starts.update({window.key: window.start}))
    assert set(starts.values()) == {now - timedelta(hours=1)}


def test_watermarks_in_bulk(hook):
    marks, times = hook.watermarks(pumps(), "lake"), {f"k'\"{n}": NOON + timedelta(seconds=n) for n in range(60_000)}
    marks.advance(times)
    assert marks.get(iter(times)) == times


def test_windows_follow_on_from_a_fixed_first_start(hook, travel):
    seen = []
    run(hook, lambda window: seen.append(window), pumps(name="*01"), lag="5 min")
    travel(minutes=5)
    run(hook, lambda window: seen.append(window), pumps(name="*01"), lag="5 min")
    assert {window.end - window.start for window in seen[:2]} == {timedelta(hours=1)}
    assert [window.start for window in seen[2:]] == [seen[0].end] * 2
    assert timedelta(minutes=5) < clock.now() - seen[3].end < timedelta(minutes=6)


@pytest.mark.parametrize(
    ("settings", "said"),
    [({}, "'start' is missing"), ({"start": "2027-01-01"}, "needs a time zone"), ({"start": "1h", "lag": 5}, "unit"),
     ({"start": "01/02/2027"}, "year first"), ({"start": "1h", "referencing": "pump"}, "needs both"),
     ({"start": timedelta(hours=-1)}, "cannot be negative"), ({"start": "0001-01-01T00:00Z"}, "from 1970 on"),
     ({"start": "1h", "attributes": []}, "attributes: expected at least one"),
     ({"start": "1h", "when": "closed"}, "needs event frames")],
)  # fmt: skip
def test_the_first_start_is_a_required_choice(hook, settings, said):
    with pytest.raises(ConfigurationError, match=said):
        hook.for_each(pumps(), print, consumer="lake", **settings)


def test_a_function_that_would_do_nothing_is_refused(hook):
    async def lazy(match): ...

    with pytest.raises(ConfigurationError, match="async"):
        run(hook, lambda match: lazy(match))
    assert hook.watermarks(pumps(), "lake").get() == {}
    with pytest.raises(ConfigurationError, match="did you mean 'window'"):
        run(hook, lambda windo: None)


def test_one_failing_match_holds_back_no_other_and_a_retry_does_only_what_is_left(hook, plant, travel):
    job, called, broken = find_job(pumps(), {"consumer": "lake", "start": "1h"}), [], {plant.element(pump(3)).id}

    def load(match, window):
        called.append(window)
        if match["pump"].id in broken:
            raise RuntimeError("no luck")

    (only,) = pin_now(hook, job, 1)
    with pytest.raises(MatchesFailedError, match=r"1 failed(?s:.*)Pump 0003: RuntimeError: no luck"):
        consume_slice(hook, job, only, load)
    assert len(hook.watermarks(pumps(), "lake").get()) == 19
    broken.clear()
    assert consume_slice(hook, job, only, load) == (1, 19)
    assert called[20:] == [called[2]]


def test_a_failed_first_window_keeps_its_start(hook, travel):
    starts = []

    def fail(window):
        starts.append(window.start)
        raise RuntimeError

    for _ in range(2):
        with pytest.raises(MatchesFailedError):
            run(hook, fail, pumps(name="*01", settings={"root": "North"}))
        travel(hours=3)
    assert starts[0] == starts[1]


def test_a_chunk_can_say_which_of_its_matches_failed(hook):
    def load(windows):
        raise MatchesFailedError({windows[0].key: "refused"})

    with pytest.raises(MatchesFailedError, match="3 failed"):
        run(hook, load, per="chunk", chunk_size=8)
    assert len(hook.watermarks(pumps(), "lake").get()) == 17


def test_a_long_catch_up_goes_in_steps(hook):
    seen = []
    run(hook, lambda windows: seen.append(windows[0]), per="chunk", max_window="25 min")
    assert [(window.end - window.start).seconds // 60 for window in seen] == [25, 25, 10]


@pytest.mark.parametrize("cache", [CACHED, None])
def test_slices_cover_one_pinned_list_and_af_is_searched_at_most_once(hook, sim, plant, cache):
    hook.build(pumps())
    job, seen = find_job(pumps(cache), {"consumer": "lake", "start": "1h", "chunk_size": 4, "max_tasks": 3}), []
    slices = pin_now(hook, job, 1024)
    expected = [match.key for match in hook.matches(pumps())]
    plant.add_element(pump(0), template="Pump")
    hook.build(pumps())
    sim.reset_stats()
    for each in slices:
        consume_slice(hook, job, each, lambda match: seen.append(match.key))
    assert (len(slices), seen, sim.stats.requests) == (3, expected, 0)


def test_watermarks_follow_keys_through_inserts_renames_absence_purges_and_the_cache_being_off(hook, plant, store):
    hook.build(pumps())
    run(hook, lambda: None)
    before, starts = hook.watermarks(pumps(), "lake").get(), {}
    plant.add_element(pump(0), template="Pump")
    plant.rename(pump(1), "Renamed")
    plant.hide(pump(2))
    store.purge("pumps", evict=hook.build(pumps()).id)
    plant.show(pump(2))
    run(hook, lambda window: starts.update({window.key: window.start}), pumps(cache=None))
    assert before.items() < starts.items()
    assert len(starts) == 21


def test_overlapping_runs_never_process_the_same_window(hook):
    hook.build(pumps())
    seen, together = [], threading.Barrier(4)

    def one_run(_):
        together.wait()
        run(hook, lambda window: (seen.append(window), threading.Event().wait(0.005)), start=NOON, chunk_size=3)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(one_run, range(4)))
    for key, mark in hook.watermarks(pumps(), "lake").get().items():
        windows = sorted((window.start, window.end) for window in seen if window.key == key)
        assert [start for start, _ in windows] == [NOON, *(end for _, end in windows[:-1])]
        assert windows[-1][1] == mark
    assert len({window.key for window in seen}) == 20


def test_a_kill_during_a_slow_call_keeps_the_quick_calls_before_it(hook, sim, travel):
    sim.plant = generate_plant(1, 40)
    hook.build(pumps())

    def slow_at_the_end(match):
        if match["pump"].name == "Pump 0040":
            eventually(lambda: len(type(hook)().watermarks(pumps(), "lake").get()) == 39, seconds=10)
            die()

    run_until_killed(lambda: run(type(hook)(), slow_at_the_end, start=NOON))
    travel(minutes=1)  # its claim lapses
    starts = []
    run(hook, lambda window: starts.append(window.start == NOON), start=NOON)
    assert starts == [False] * 39 + [True]


def test_a_run_that_lost_its_claim_stops(hook, travel):
    calls = []

    def cut_off():
        calls.append("cut off")
        travel(minutes=1)
        run(hook, lambda: calls.append("other"))

    with pytest.raises(LockLostError):
        run(hook, cut_off)
    assert Counter(calls) == {"cut off": 1, "other": 20}


def test_a_reset_is_not_undone_by_a_run_in_progress(hook):
    marks = hook.watermarks(pumps(), "lake")
    run(hook, lambda: marks.reset(to=NOON), per="chunk")
    assert set(marks.get().values()) == {NOON}


@pytest.mark.parametrize("seed", range(6))
def test_the_sink_gets_every_value_once_unless_a_crash_fell_between_write_and_advance(hook, sim, travel, seed):
    rng, start = random.Random(seed), clock.now()
    sim.plant = plant = Plant(server="AF01", database="Water")
    plant.add_template("Pump", attributes={"Flow": Point()})
    plant.add_element("Yard")
    elements, recorded, sink, excused, cached = [], set(), Counter(), Counter(), True

    class Crash(BaseException):
        pass

    def wanted():
        return pumps({**CACHED, "max_removed": "100%"} if cached else None, attributes={"flow": "Flow"})

    def load(values, trouble):
        if rng.random() < trouble:
            raise RuntimeError("before writing")
        written = [(record.element_id, record.value) for record in values]
        sink.update(written)
        if rng.random() < trouble / 3:
            excused.update(written)
            raise Crash

    def consume_now(trouble):
        settings = {"per": rng.choice(["match", "chunk"]), "chunk_size": rng.randint(1, 4), "start": start}
        run(hook, lambda values: load(values, trouble), wanted(), **settings)

    for step in range(70):
        action = rng.choice(["data", "data", "data", "run", "run", "build", "add", "rename", "hide", "switch"])
        if action == "add" or not elements:
            elements.append(plant.add_element(f"P{rng.random()}", template="Pump"))
        elif action == "data":
            time = clock.now()
            for number in range(rng.randint(1, 6)):  # often at one and the same time
                element = rng.choice(elements)
                plant.record(element, "Flow", time, value := step + number / 10)
                recorded.add((element.id, value))
            travel(seconds=rng.choice([0, 1, 600]))
        elif action == "rename":
            plant.rename(element := rng.choice(elements), f"R{step}")
            if rng.random() < 0.3 and "Yard" not in element.path:
                plant.move(element, "Yard")
        elif action == "hide" and len(elements) > 1:
            rng.choice([plant.hide, plant.show])(rng.choice(elements[1:]))
        elif action == "build":
            hook.build(wanted())
        elif action == "switch":
            cached = not cached
        else:
            sim.inject(Fault(rng.choice(["status", "cut", "web_exception"]), path="recorded"))
            try:
                consume_now(trouble=0.25)
            except (MatchesFailedError, Crash):
                continue
    for element in elements:
        plant.show(element)
    hook.build(wanted())
    consume_now(trouble=0)
    assert len(recorded) > 20
    assert sink == Counter(recorded) + excused
