"""Whatever happens in PI, a consumer with default settings ends up with what PI holds, and asks little of it."""

import random
from collections import defaultdict
from contextlib import suppress
from dataclasses import fields, replace
from datetime import timedelta

import pytest

from airflow_provider_patterncache import MatchesFailedError
from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.consuming.load_job import LoadJob
from airflow_provider_patterncache.environment.loads import load_whole
from airflow_provider_patterncache.exceptions import ExportError, RequestError
from airflow_provider_patterncache.simulator import VARIANTS, Behaviour, Fault, Point
from tests.support.consumers import LAG, Table, flows, held, with_station, yard
from tests.support.patterns import MONDAY
from tests.support.sinks import KINDS

SEEDS = 8
START = MONDAY - timedelta(hours=2)
CACHED = {"every": "6 hours", "max_removed": "100%"}


class Killed(BaseException):
    pass


def behaviour_for(seed):
    """Between them, the seeds have every setting of every switch, several at a time."""
    behaviour, usual = Behaviour(), Behaviour()
    for variant in list(VARIANTS.values())[seed % SEEDS :: SEEDS]:
        (name,) = (each.name for each in fields(usual) if getattr(variant, each.name) != getattr(usual, each.name))
        assert getattr(behaviour, name) == getattr(usual, name)
        behaviour = replace(behaviour, **{name: getattr(variant, name)})
    return behaviour


class World:
    """A site whose streams, assets and pattern change at random."""

    def __init__(self, hook, sim, frozen, seed, loads=()):
        self.hook, self.sim, self.frozen, self.rng, self.loads = hook, sim, frozen, random.Random(seed), loads
        self.plant, self.pumps = yard(sim, 3, Point(), Point())
        for pump in self.pumps:
            self.plant.set_attribute(pump, "Head", Point())
        self.station, self.station_since = self.plant.element(r"Site\Station"), START
        self.aliases, self.stalled, self.serial = {"flow": "Flow"}, set(), 0
        self.snapshots = defaultdict(set)
        """The times of the values that were their stream's newest when a run saw them."""
        self.build()

    @property
    def pattern(self):
        return with_station(CACHED, self.loads, **self.aliases)

    @property
    def streams(self):
        own = [(pump, name, f"pump__{alias}", START) for pump in self.pumps for alias, name in self.aliases.items()]
        return [*own, (self.station, "Temperature", "station__temp", self.station_since)]

    def build(self):
        self.built_at = clock.now()
        self.hook.build(self.pattern)

    def value(self):
        self.serial += 1
        return self.serial + self.rng.random()

    def pass_time(self):
        for _ in range(3):
            now = self.frozen(seconds=self.rng.choice([20, 100, 700, 5000, 20_000]), microseconds=self.rng.randrange(9))
            for element, name, _, _ in self.streams:
                if self.rng.random() < 0.7:
                    self.plant.record(element, name, now, self.value(), compressible=self.rng.random() < 0.3)

    def change_values(self):
        element, name, _, _ = self.rng.choice(self.streams)
        recent = self.plant.history(element, name, max(clock.now() - timedelta(days=6.9), START), clock.now())
        action = self.rng.choice(["stall", "insert", "edit", "erase"])
        if action == "stall" and (element, name) in self.stalled:
            self.stalled.remove((element, name))
            self.plant.resume(element, name)
        elif action == "stall":
            self.stalled.add((element, name))
            self.plant.stall(element, name, clock.now())
        elif action == "insert":
            self.plant.record(element, name, clock.now() - timedelta(days=6.9 * self.rng.random() ** 4), self.value())
        elif action == "edit" and recent:
            self.plant.edit(element, name, self.rng.choice(recent).time, self.value())
        elif recent:
            self.plant.erase(element, name, self.rng.choice(recent).time)

    def change_assets(self):
        action = self.rng.choice(["partner", "attribute", "point", "pump"])
        if action == "partner":
            self.stalled = {each for each in self.stalled if each[0] is not self.station}
            self.plant.delete(self.station)
            self.station, self.station_since = (
                self.plant.add_element(rf"Site\Station {self.value()}", "Station"),
                clock.now(),
            )
        elif action == "attribute":
            self.aliases["head"] = "Head"
        elif action == "point" and (pump := self.rng.choice(self.pumps), "Flow") not in self.stalled:
            self.plant.set_attribute(pump, "Flow", Point(tag=f"tag {self.value()}"))
            self.plant.record(pump, "Flow", START, self.value())
        elif action == "pump":
            self.pumps.append(
                self.plant.add_element(rf"Site\Pump {self.value()}", "Pump", attributes={"Head": Point()})
            )
        self.build()

    def note_snapshots(self):
        for element, name, attribute, _ in self.streams:
            events = held(self.plant, element, name, START, clock.now() + timedelta(seconds=1))
            # A server that hides the snapshot makes the value before it look like one.
            newest = events[-1 if self.sim.behaviour.recorded_includes_snapshot else -2 :]
            self.snapshots[element.id, attribute].update(time for time, _ in newest)

    def live_through(self, run, steps):
        """``run(trouble)`` runs the consumer, which fails or is killed with about that chance."""
        for _ in range(steps):
            self.pass_time()
            for _ in range(self.rng.randrange(3)):
                self.change_values()
            if self.rng.random() < 0.2:
                self.change_assets()
            if self.rng.random() < 0.3:
                kind, times = self.rng.choice(["status", "cut", "web_exception"]), self.rng.choice([1, 2, 50])
                self.sim.inject(Fault(kind, path=self.rng.choice(["recorded", "summary"]), times=times))
            self.note_snapshots()
            with suppress(MatchesFailedError, RequestError, ExportError, Killed):
                run(trouble=0.1)
            self.sim.clear_faults()
        for element, name in self.stalled:
            self.plant.resume(element, name)
        for element, name, _, _ in self.streams:
            self.plant.record(element, name, self.frozen(seconds=1), self.value())
        self.end = clock.now()
        for element, name, _, _ in self.streams:
            self.plant.record(element, name, self.frozen(seconds=1), self.value())
        for _ in range(2):
            self.frozen(days=3.7)
            run(trouble=0)

    def check(self, rows_of):
        count = 0
        for element, name, attribute, since in self.streams:
            expected = held(self.plant, element, name, since, self.end)
            excused = self.snapshots[element.id, attribute] - {time for time, _ in expected}
            first, last = (int(time.timestamp() * 1e6 + 0.5) * 1000 for time in (since, self.end))
            found = [row for row in rows_of(element, attribute) if first <= row[0] < last and row[0] not in excused]
            assert found == expected, (element.name, attribute)
            count += len(expected)
        assert count > 50


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_consumer_ends_up_with_what_pi_holds(hook, sim, frozen, connect, seed):
    sim.behaviour = behaviour_for(seed)
    connect(retries=1, retry_delay=0)
    world, table = World(hook, sim, frozen, seed), Table()

    def run(trouble):
        def write(window, values):
            if world.rng.random() < trouble:
                raise RuntimeError("before writing")
            table.write(window, values)
            if world.rng.random() < trouble / 2:
                raise Killed

        hook.for_each(world.pattern, write, consumer="lake", start=START, chunk_size=world.rng.randint(1, 4))

    world.live_through(run, steps=30)
    world.check(table.stream)
    assert any(window.revised for window in table.windows)


def test_a_load_ends_up_with_what_pi_holds_and_never_has_a_value_twice(hook, sim, frozen, connect, destination):
    connect(retries=1, retry_delay=0)
    load = {"every": "5 min", "start": START, "to": destination.target}
    world = World(hook, sim, frozen, KINDS.index(destination.kind), {"raw": load})

    def run(trouble):
        def after_each_write(rows, share):
            if world.rng.random() < trouble * 2:
                raise Killed

        load_whole(hook.get_conn(), LoadJob.named(world.pattern, "raw", None), after_each_write)

    world.live_through(run, steps=15)
    rows = defaultdict(list)
    for row in destination.read():
        rows[row["element_id"], row["attribute"]].append((row["time_ns"], row["value"]))
    assert all(len(dict(own)) == len(own) for own in rows.values())
    world.check(lambda element, attribute: sorted(rows[element.id, attribute]))


@pytest.mark.parametrize(("minutes_apart", "runs"), [(5, 60), (180, 72)])
def test_with_no_late_data_pi_sends_and_scans_little_more_than_it_holds(hook, sim, frozen, minutes_apart, runs):
    plant, (steady, compressed, silent) = yard(sim, 3)
    for pump in (compressed, silent):
        plant.set_attribute(pump, "Flow", Point())
    plant.record(silent, "Flow", START, 1.0)
    table = Table()
    for run in range(runs):
        for minute in range(minutes_apart):
            if minute % 3 == 0:
                plant.record(
                    compressed,
                    "Flow",
                    frozen() - LAG + timedelta(minutes=minute),
                    run + minute / 7,
                    compressible=minute % 9 > 0,
                )
        frozen(minutes=minutes_apart)
        assert not any(window.revised for window in table.run(hook, flows(), start=START))
    values = sum(len(held(plant, pump, "Flow", START)) for pump in (steady, compressed, silent))
    allowance = 2 * 3 * runs
    assert values <= sim.stats.values_sent
    assert sim.stats.summaries_sent > 0
    assert sim.stats.values_sent + sim.stats.summaries_sent <= values * 1.1 + allowance
    assert values < sim.stats.values_scanned <= values * (1 + 4) + allowance
