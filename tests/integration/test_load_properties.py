"""Random worlds, in which a load that ran all along must equal one that is run once at the end."""

import random
from contextlib import suppress
from datetime import timedelta

import pytest

from airflow_provider_patterncache import MatchesFailedError, TimeFramePattern
from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.consuming.context import Occasion
from airflow_provider_patterncache.consuming.load_job import LoadJob
from airflow_provider_patterncache.environment.loads import open_loader
from airflow_provider_patterncache.exceptions import ExportError, RequestError
from airflow_provider_patterncache.simulator import Fault, Point, State
from tests.integration.test_late_data_properties import Killed, behaviour_for
from tests.support.consumers import with_station, yard
from tests.support.patterns import DATABASE, MONDAY
from tests.support.sinks import only

pytestmark = only("sqlite")
STATES = tuple(State(name, code) for code, name in enumerate(("Off", "On", "Trip")))
SUMMARY = {"kind": "summary", "of": ["average", "maximum", "count"]}
READS = {
    "recorded": {"kind": "recorded"},
    "interpolated": {"kind": "interpolated", "step": "10 min"},
    "interpolated daily": {"kind": "interpolated", "step": "1 day", "timezone": "Asia/Kolkata"},
    "summary": {**SUMMARY, "step": "1 hour", "timezone": "Asia/Kolkata"},
    "summary by event": {**SUMMARY, "step": "8 hours", "weighting": "event"},
    "summary daily": {**SUMMARY, "step": "1 day", "timezone": "Europe/Berlin"},
    "states": {"kind": "time_in_state", "step": "1 hour"},
}


class World:
    def __init__(self, hook, sim, frozen, destination, seed, **settings):
        self.hook, self.sim, self.frozen, self.destination = hook, sim, frozen, destination
        self.rng, self.settings = random.Random(seed), settings
        sim.behaviour = behaviour_for(seed)
        self.has_states = settings.get("read") == READS["states"]
        self.plant, self.pumps = yard(sim, 2, self.point(), self.point())
        for pump in self.pumps:
            self.plant.set_attribute(pump, "Head", self.point())
        self.streams = [(r"Site\Station", "Temperature"), *((p, n) for p in self.pumps for n in ("Flow", "Head"))]
        self.chances = {stream: self.rng.choice([0.15, 0.9]) for stream in self.streams}
        self.aliases, self.stalled, self.frames = {"flow": "Flow"}, set(), []
        self.of_frames_alone = self.has_condition = False

    def point(self, **more):
        return (
            Point(type="EnumerationValue", step=True, **more)
            if self.has_states
            else Point(step=self.rng.random() < 0.3, **more)
        )

    def value(self):
        return self.rng.choice(STATES) if self.has_states else self.rng.uniform(1, 99)

    def ago(self, days):
        return max(clock.now() - timedelta(seconds=int(days * 86400 * self.rng.random() ** 3)), MONDAY)

    def run(self, name, trouble=0):
        settings = {"every": "5 min", "start": MONDAY, "to": self.destination.named(name).target, **self.settings}
        wanted = {"attributes": {"why": "Cause"}, "where": {"Lost": {"gte": 1}}} if self.has_condition else {}
        loads = {name: settings}
        frames = TimeFramePattern(
            name="f", database=DATABASE, frames=wanted, loads=loads if self.of_frames_alone else {}
        )
        pattern = frames if self.of_frames_alone else with_station(None, loads, **self.aliases)
        job = LoadJob.named(pattern, name, lambda _: frames).model_copy(update={"chunk_size": self.rng.randint(1, 3)})

        def after_each_write(rows, share):
            if self.rng.random() < trouble:
                raise Killed

        with open_loader(self.hook.get_conn(), job) as loader:
            for each in loader.pin(Occasion(clock.now()), self.rng.randint(1, 2)):
                loader.write(each, after_each_write)

    def change_values(self):
        stream, action = self.rng.choice(self.streams), self.rng.choice(["stall", "insert", "edit", "erase", "other"])
        recent = self.plant.history(*stream, clock.now() - timedelta(days=3), clock.now())
        if action == "stall" and stream not in self.stalled:
            self.stalled.add(stream)
            self.plant.stall(*stream, clock.now())
        elif stream in self.stalled:
            self.stalled.remove(stream)
            self.plant.resume(*stream)
        elif action == "insert":
            self.plant.record(*stream, self.ago(3), self.value())
        elif action == "other" and self.rng.random() < 0.3:
            self.aliases["head"] = "Head"
        elif action == "edit" and recent:
            self.plant.edit(*stream, self.rng.choice(recent).time, self.value())
        elif action == "erase" and len(recent) > 2:
            self.plant.erase(*stream, self.rng.choice(recent[:-2]).time)

    def change_frames(self):
        action = self.rng.choice(["open", "add", "add", "close", "close", "reopen", "move", "edit", "delete"])
        start, end = sorted([self.ago(2), self.ago(2)])
        recent = [each for each in self.frames if each[2] is None or each[2] > clock.now() - timedelta(days=4)]
        if action in ("open", "add") or not recent:
            end = None if action == "open" else end
            own = {"attributes": {"Cause": "a", "Lost": 1.0}, "elements": [self.rng.choice(self.pumps)]}
            self.frames.append([self.plant.add_event_frame(f"Batch {len(self.frames)}", start, end, **own), start, end])
            return
        known = self.rng.choice(recent)
        if action == "delete":
            self.plant.delete_event_frame(known[0])
            self.frames.remove(known)
        elif action == "edit":
            self.plant.set_frame_attribute(known[0], *self.rng.choice([("Cause", "b"), ("Lost", 0.0), ("Lost", 2.0)]))
        else:
            known[1:] = {"close": (known[1], max(end, known[1])), "reopen": (known[1], None), "move": (start, end)}[
                action
            ]
            self.plant.edit_event_frame(known[0], start=known[1], end=known[2])

    def live(self, *changes, rounds=15):
        for _ in range(rounds):
            for _ in range(2):
                now = self.frozen(seconds=self.rng.choice([20, 100, 700, 5000, 20_000]))
                for stream in self.streams:
                    if self.rng.random() < self.chances[stream]:
                        drops = (
                            self.rng.random() < 0.3
                            and "read" in self.settings
                            and self.settings["read"] != READS["recorded"]
                        )
                        self.plant.record(*stream, now, self.value(), compressible=drops)
            for change in changes * 2:
                change()
            if self.rng.random() < 0.2:
                self.sim.inject(
                    Fault(
                        "status",
                        path=self.rng.choice(["recorded", "summary", "interpolated"]),
                        times=self.rng.choice([2, 50]),
                    )
                )
            with suppress(MatchesFailedError, RequestError, ExportError, Killed):
                self.run("kept", trouble=0.1)
            self.sim.clear_faults()
        for stream in self.stalled:
            self.plant.resume(*stream)
        for frame, _, end in self.frames:
            if end is None:
                self.plant.close_event_frame(frame, clock.now())
        for _ in range(2):
            now = self.frozen(seconds=1)
            for stream in self.streams:
                self.plant.record(*stream, now, self.value())
        for _ in range(2):
            self.frozen(days=3.8)
            self.run("kept")
        self.run("fresh")

    def rows(self, name):
        def plain(row):
            return [
                (column, round(cell, 6) if isinstance(cell, float) else cell) for column, cell in sorted(row.items())
            ]

        return sorted(str(plain(row)) for row in self.destination.named(name).read())

    def check(self, *, surplus=False):
        kept, fresh = self.rows("kept"), self.rows("fresh")
        missing, extra = sorted(set(fresh) - set(kept)), sorted(set(kept) - set(fresh))
        assert len(kept) == len(set(kept))
        assert fresh
        if missing or (extra and not surplus):
            pytest.fail(f"{len(missing)} missing, {len(extra)} extra of {len(fresh)}\n{missing[:1]}\n{extra[:1]}")


@pytest.fixture
def world(hook, sim, frozen, connect, destination):
    connect(retries=1, retry_delay=0)
    return lambda seed, **settings: World(hook, sim, frozen, destination, seed, **settings)


@pytest.mark.parametrize(("seed", "read"), list(enumerate(READS)))
def test_each_way_of_reading(world, seed, read):
    world = world(seed, read=READS[read], **({"max_window": "5 hours"} if seed % 3 == 2 else {}))
    world.live(world.change_values)
    world.check()


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(["summary", "alone", "recorded", "interpolated"])))
def test_each_load_of_frames(world, seed, kind):
    paired = {"frames": "f", "read": SUMMARY if kind == "summary" else READS.get(kind), "referencing": "pump"}
    world = world(seed, **({} if kind == "alone" else paired))
    world.of_frames_alone, world.has_condition = kind == "alone", seed % 2 == 1
    world.live(world.change_values, world.change_frames)
    world.check(surplus=kind in READS)  # values stay that a frame no longer covers


def test_each_pump_has_each_step_once_through_partner_changes(world):
    world = world(0, read=READS["interpolated"])
    stations = [world.plant.element(r"Site\Station")]
    for number in range(2):
        stations.append(world.plant.add_element(rf"Site\Station {number}", "Station"))
        world.plant.hide(stations[-1])

    def swap():
        if world.rng.random() < 0.3:
            chosen = world.rng.choice(stations)
            for station in stations:
                (world.plant.show if station is chosen else world.plant.hide)(station)

    world.live(swap)
    kept, fresh = (
        sorted((row["pump__name"], row["time"]) for row in world.destination.named(name).read())
        for name in ("kept", "fresh")
    )
    assert kept == fresh
