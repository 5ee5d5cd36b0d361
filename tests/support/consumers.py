"""A consumer that does as the promise asks, and what PI holds, to compare it with."""

from collections import defaultdict
from datetime import timedelta

from airflow_provider_patterncache import Pattern
from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.consuming.consume import consume
from airflow_provider_patterncache.consuming.context import Occasion
from airflow_provider_patterncache.consuming.function import ConsumerFunction
from airflow_provider_patterncache.consuming.pin import pin
from airflow_provider_patterncache.simulator import Plant, Point, State
from tests.support.patterns import DATABASE

LAG = timedelta(minutes=1)


class Table:
    """Replaces what it has for each window, by element and attribute."""

    def __init__(self):
        self.rows = defaultdict(list)
        self.windows = []

    def write(self, window, values):
        self.windows.append(window)
        start, end = window.span
        for role, element in window.match.items():
            for alias in element.attributes if element else ():
                own = self.rows[element.id, f"{role}__{alias}"]
                own[:] = [row for row in own if not start <= row[0] < end]
        for record in values:
            self.rows[record.element_id, record.attribute].append((record.time_ns, record.state or record.value))

    def run(self, hook, pattern, **settings):
        """Returns the windows of this run."""
        before = len(self.windows)
        hook.for_each(pattern, self.write, **{"consumer": "lake", "start": "1 hour", **settings})
        return self.windows[before:]

    def stream(self, element, attribute="pump__flow"):
        return sorted(self.rows[element.id, attribute], key=lambda row: row[0])


def held(plant, element, name, start, end=None):
    """As ``Table.stream`` gives it. By default up to where a run that was just made has read."""
    events = plant.history(element, name, start, end or clock.now() - LAG)
    return [(event.time * 100, event.value.name if isinstance(event.value, State) else event.value) for event in events]


def yard(sim, pumps=2, flow=None, temperature=None):
    """Serve one site with a station and some pumps, and return those. By default each has a value every minute."""
    sim.plant = plant = Plant(server="AF01", database="Water")
    plant.add_template("Site")
    plant.add_template("Station", attributes={"Temperature": temperature or Point("°C", around=15)})
    plant.add_template("Pump", attributes={"Flow": flow or Point("m3/h", around=80), "Head": Point(around=5)})
    plant.add_template("Motor", attributes={"Current": Point(around=30)})
    plant.add_element("Site", "Site")
    plant.add_element(r"Site\Station", "Station")
    return plant, [plant.add_element(rf"Site\Pump {number:04}", "Pump") for number in range(pumps)]


def flows(cache=None, loads=(), **aliases):
    roles = {"pump": {"template": "Pump", "attributes": aliases or {"flow": "Flow"}}}
    return Pattern(name="yard", database=DATABASE, roles=roles, cache=cache, loads=dict(loads))


def with_station(cache=None, loads=(), key=None, **aliases):
    roles = {
        "site": {"template": "Site"},
        "station": {"child_of": "site", "template": "Station", "attributes": {"temp": "Temperature"}},
        "pump": {"child_of": "site", "template": "Pump", "attributes": aliases or {"flow": "Flow"}},
    }
    return Pattern(
        name="yard", database=DATABASE, roles=roles, cache=cache, key=key, loads=dict(loads), allow_empty=True
    )


def pin_now(hook, job, most_tasks):
    return pin(hook.get_conn(), job, Occasion(clock.now()), most_tasks, None)


def consume_slice(hook, job, run_slice, function):
    return consume(hook.get_conn(), job, run_slice, ConsumerFunction(function, job.per, {}))
