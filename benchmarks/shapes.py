"""Builds of other shapes, each at two sizes, so that anything that grows too fast shows."""

from collections.abc import Callable
from functools import partial
from typing import Any

from more_itertools import padded

from airflow_provider_patterncache import Pattern
from airflow_provider_patterncache.simulator import Plant, generate_plant
from benchmarks.harness import HOOK, duration, measure, new_store, pattern, pump_weather, row, serving, table


def usual(size: int) -> Plant:
    return generate_plant(size // 1000, 1000)


def deep(size: int) -> Plant:
    """Each site is a chain of twenty areas, with ten pumps in each."""
    plant = generate_plant(1, 1)
    site, pump = plant.element(r"North\Site 001"), plant.element(r"North\Site 001\Pump Hall\Pump 0001")
    hall = plant.element(r"North\Site 001\Pump Hall")
    for number in range(size // 200):
        area = plant.add_like(site, plant.element("South"), f"Deep {number}")
        for _ in range(20):
            area = plant.add_like(hall, area, "Area")
            for index in range(10):
                plant.add_like(pump, area, f"Pump {index}")
    return plant


def many_parents(size: int) -> Plant:
    """Each pump is under five sites."""
    plant = generate_plant(size // 500, 100)
    halls = [element for element in plant.elements if element.name == "Pump Hall"]
    for index, pump in enumerate([element for element in plant.elements if element.name.startswith("Pump 0")]):
        for step in range(1, 5):
            plant.add_reference(halls[(index // 100 + step) % len(halls)], pump)
    return plant


def coded(size: int) -> Plant:
    plant = usual(size)
    for index, pump in enumerate([element for element in plant.elements if element.name.startswith("Pump 0")]):
        plant.set_attribute(pump, "Manufacturer", f"S{index % (size // 1000) + 1:03}")
    return plant


SITE, PUMP = {"template": "Site"}, {"template": "Pump"}
UNDER = {"site": SITE, "pump": {"under": "site", **PUMP}}
FIVE = {f"a{n}": path for n, path in enumerate(["Flow", "Flow|High", "Manufacturer", "Rating", "Status"])}
SIX = {
    **pump_weather(),
    "region": {"above": "site", "template": "Region"},
    "hall": {"above": "pump", "references": "primary"},
    "motor": {"child_of": "pump", "template": "Motor", "presence": "optional"},
}
SHAPES: dict[str, tuple[Callable[[int], Plant], dict[str, Any], dict[str, Any]]] = {
    "Deep trees": (deep, UNDER, {}),
    "Five parents each, a fifth as many pumps": (many_parents, UNDER, {}),
    "One station, all the pumps": (lambda size: generate_plant(1, size), pump_weather(), {}),
    "One pump per site": (lambda size: generate_plant(size, 1), pump_weather(), {}),
    "Each pump with the site above it": (usual, {"pump": PUMP, "site": {"above": "pump", **SITE}}, {}),
    "Six roles": (usual, SIX, {}),
    "A value join": (
        coded,
        {"site": SITE, "pump": {**PUMP, "where": {"Manufacturer": {"same_as": "site|Site Code"}}}},
        {},
    ),
    "A `where` filter": (usual, pump_weather(where={"Rating": {"gte": 50}}), {}),
    "One attribute": (usual, pump_weather(attributes={"flow": "Flow"}), {}),
    "Five attributes": (usual, pump_weather(attributes=FIVE), {}),
    "A narrow root": (usual, pump_weather(), {"root": r"North\Site 001"}),
}
ALSO_AT_A_MILLION = {"One station, all the pumps", "A narrow root"}


def _build(plant: Callable[[], Plant], wanted: Pattern) -> str:
    with serving(plant) as server:
        server.warm(lambda: len(HOOK.matches(wanted, "live")))
        new_store()
        cost = measure(lambda: HOOK.build(wanted).matches, server)
    return f"{cost.result:,}; {duration(cost.seconds)}; {cost.requests:,}; {cost.megabytes:.0f} MB"


def run(scale: int) -> None:
    sizes = (20_000, 100_000, 1_000_000) if scale == 1 else (4000, 20_000, 100_000)
    table("Other shapes: matches, build time, AF requests, added memory", "Shape", *(f"{n:,} pumps" for n in sizes))
    for name, (make, roles, settings) in SHAPES.items():
        tried = sizes if name in ALSO_AT_A_MILLION else sizes[:-1]
        cells = [_build(partial(make, size), pattern(roles, **settings)) for size in tried]
        row(name, *padded(cells, "", len(sizes)))
