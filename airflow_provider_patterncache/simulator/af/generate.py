"""A water utility of any size, the same every time."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from airflow_provider_patterncache.simulator.af.attributes import Point, State, Static
from airflow_provider_patterncache.simulator.af.objects import Element
from airflow_provider_patterncache.simulator.af.plant import Plant

_IN_SERVICE = State("In Service", 2)
_STANDBY = State("Standby", 1)
_OUT_OF_SERVICE = State("Out of Service", 0)

_TOP_LEVEL_ELEMENTS = 3
_SITE_FIXTURES = 3
_ELEMENTS_PER_PUMP = 1.25
_USUAL_PUMPS = 1000


class _PumpKind(NamedTuple):
    template: str
    categories: tuple[str, ...]
    manufacturer: str
    rating: float
    status: State


def generate_plant(sites: int = 3, pumps: int = _USUAL_PUMPS) -> Plant:
    """Build ``\\\\AF01\\Water`` with ``pumps`` pumps at each site. Only the event frames' times vary."""
    if sites < 1 or pumps < 0:
        raise ValueError("a plant needs at least one site, and cannot have a negative number of pumps")
    builder = _Builder(pumps)
    pumps_by_site = [builder.add_site(number) for number in range(1, sites + 1)]
    maintenance = builder.plant.add_element("Maintenance")
    for index in range(min(4, pumps)):
        builder.plant.add_reference(maintenance, pumps_by_site[index % sites][index])
    return builder.plant


def generate_plant_of(elements: int) -> Plant:
    """Build the same shape with about this many elements."""
    if elements < 10:
        raise ValueError(f"the smallest generated plant has 10 elements, not {elements}")
    sites = max(2, round(elements / (_SITE_FIXTURES + _USUAL_PUMPS * _ELEMENTS_PER_PUMP)))
    per_site = (elements - _TOP_LEVEL_ELEMENTS) / sites - _SITE_FIXTURES
    return generate_plant(sites, max(1, round(per_site / _ELEMENTS_PER_PUMP)))


class _Builder:
    def __init__(self, pumps: int) -> None:
        self.plant = Plant()
        self._now = datetime.now(UTC).replace(second=0, microsecond=0)
        self._pumps = [(f"Pump {number:04}", _pump_kind(number)) for number in range(1, pumps + 1)]
        self._models: dict[_PumpKind, Element] = {}
        self._motor: Element | None = None
        _add_templates(self.plant)
        for region in ("North", "South"):
            self.plant.add_element(region, "Region")

    def add_site(self, number: int) -> list[Element]:
        path = f"{'North' if number % 2 else 'South'}\\Site {number:03}"
        attributes: dict[str, float | str] = {"Tariff": (10 + number % 7) / 100, "Site Code": f"S{number:03}"}
        self.plant.add_element(path, "Site", attributes=attributes)
        self.plant.add_element(f"{path}\\Weather Station", "Weather Station")
        hall = self.plant.add_element(f"{path}\\Pump Hall")
        pumps = [self._add_pump(hall, name, kind) for name, kind in self._pumps]
        for pump in pumps[3::4]:
            self._add_motor(pump)
        for pump in pumps[:3]:
            self._add_runs(number, pump)
        return pumps

    def _add_pump(self, hall: Element, name: str, kind: _PumpKind) -> Element:
        if model := self._models.get(kind):
            return self.plant.add_like(model, hall, name)
        self._models[kind] = self.plant.add_element(
            self._path_below(hall, name),
            kind.template,
            kind.categories,
            {"Manufacturer": kind.manufacturer, "Rating": kind.rating, "Status": kind.status},
        )
        return self._models[kind]

    def _add_motor(self, pump: Element) -> None:
        if self._motor:
            self.plant.add_like(self._motor, pump, "Motor")
        else:
            self._motor = self.plant.add_element(self._path_below(pump, "Motor"), "Motor")

    def _add_runs(self, site: int, pump: Element) -> None:
        for run, hours_ago in enumerate((5, 3, 1), start=1):
            start = self._now - timedelta(hours=hours_ago)
            name = f"Site {site:03} {pump.name} run {run}"
            self.plant.add_event_frame(name, start, start + timedelta(minutes=40), "Pump Run", (), [pump])

    def _path_below(self, parent: Element, name: str) -> str:
        return f"{parent.path}\\{name}".removeprefix(self.plant.path + "\\")


def _pump_kind(number: int) -> _PumpKind:
    return _PumpKind(
        template="Pump" if number % 5 else "Booster Pump",
        categories=() if number % 10 else ("Critical",),
        manufacturer="Acme" if number % 3 else "Borealis",
        rating=30.0 + number * 17 % 41,
        status=_OUT_OF_SERVICE if number % 13 == 0 else _STANDBY if number % 7 == 0 else _IN_SERVICE,
    )


def _add_templates(plant: Plant) -> None:
    plant.add_category("Critical")
    plant.add_template("Region")
    plant.add_template("Site", attributes={"Tariff": 0.1, "Site Code": ""})
    plant.add_template("Weather Station", attributes={"Temperature": Point("°C", around=15)})
    plant.add_template(
        "Pump",
        attributes={
            "Flow": Point("m3/h", around=80),
            "Flow|High": Static(100.0, "m3/h"),
            "Manufacturer": "Acme",
            "Rating": Static(50.0, "kW"),
            "Status": _IN_SERVICE,
        },
    )
    plant.add_template("Booster Pump", base="Pump")
    plant.add_template("Motor", attributes={"Current": Point("A", around=30)})
    plant.add_template("Pump Run", instance_type="EventFrame")
