"""A small plant, and a bare HTTP caller that knows nothing of the real client."""

from datetime import datetime
from urllib.parse import urlencode

import requests

from airflow_provider_patterncache.simulator import Behaviour, Plant, Point, State, Static

DB = r"\\AF01\Water"
P1, P2, P3 = r"North\P-1", r"North\P-2", r"South\P-1"


def at(minute, rest="00"):
    return f"2024-01-01T00:{minute:02}:{rest}Z"


def plain(value):
    """A value's number or text, its state's name, or ``"error"``."""
    if value.get("Errors"):
        return "error"
    return value["Value"]["Name"] if isinstance(value["Value"], dict) else value["Value"]


def small_plant():
    plant = Plant()
    attributes = {
        "Flow": Point(unit="m3/h"),
        "Flow|High": 100.0,
        "Rating": Static(50, unit="kW"),
        "Status": State("In Service", 2),
        "Secret": Static("x", hidden=True),
        "Unused": Static(True, excluded=True),
    }
    plant.add_template("Pump", categories=["Rotating"], attributes=attributes)
    plant.add_template("Booster", base="Pump", attributes={"Stages": 2})
    plant.add_template("Run", instance_type="EventFrame")
    for name in ("North", "South", "Maintenance"):
        plant.add_element(name)
    plant.add_element(P1, "Pump", ["Critical Spares"])
    plant.add_element(P2, "Booster", description="Second stage")
    plant.add_element(P3, "Pump")
    plant.add_element(P1 + r"\Motor")
    plant.add_reference("Maintenance", P1)
    for minute in range(5):
        plant.record(P1, "Flow", at(minute), float(minute))
    closed = plant.add_event_frame("Closed", at(10), at(20), "Run", ["Audited"], [P1])
    plant.add_event_frame("Child", at(11), at(12), parent=closed)
    plant.add_event_frame("Open", at(30), elements=[P2])
    return plant


class Caller:
    def __init__(self, sim):
        self.sim = sim
        self.session = requests.Session()
        self.session.trust_env = False

    def behave(self, **settings):
        self.sim.behaviour = Behaviour(**settings)

    def set_clock(self, time):
        self.sim.clock = lambda: datetime.fromisoformat(time)

    def get(self, route, /, **query):
        return self.session.get(f"{self.sim.url}/{route}", params=query, allow_redirects=False, timeout=5)

    def json(self, route, /, **query):
        reply = self.get(route, **query)
        assert reply.ok, reply.text
        return reply.json()

    def items(self, route, /, **query):
        return self.json(route, **query)["Items"]

    def names(self, route, /, **query):
        return [item["Name"] for item in self.items(route, **query)]

    def web_id(self, path="", form="IDOnly"):
        route = "attributes" if "|" in path else "elements" if path else "assetdatabases"
        return self.json(route, path=f"{self.sim.plant.path}\\{path}".rstrip("\\"), webIdType=form)["WebId"]

    def stream(self, route, path=P1 + "|Flow", /, **query):
        """One stream's items, from a stream set."""
        return self.items(f"streamsets/{route}", webId=self.web_id(path), **query)[0]["Items"]

    def values(self, route, path=P1 + "|Flow", /, **query):
        return [plain(each) for each in self.stream(route, path, **query)]

    def summaries(self, types, start, end, path=P1 + "|Flow", /, **query):
        found = self.stream("summary", path, summaryType=types, startTime=start, endTime=end, **query)
        return [plain(each["Value"]) for each in found]

    def below(self, path=""):
        return f"{'elements' if path else 'assetdatabases'}/{self.web_id(path)}/elements"

    def search(self, path="", **query):
        found = self.items(self.below(path), searchFullHierarchy=True, **query)
        return [item["Path"].removeprefix(self.sim.plant.path + "\\") for item in found]

    def post_batch(self, body):
        return self.session.post(f"{self.sim.url}/batch", json=body, headers={"X-Requested-With": "tests"})

    def batch(self, *calls):
        body = {
            str(index): {
                "Method": "GET",
                "Resource": f"{self.sim.url}/{route}?{urlencode(query, doseq=True)}",
            }
            for index, (route, query) in enumerate(calls)
        }
        reply = self.post_batch(body)
        assert reply.status_code == 207, reply.text
        return reply.json()
