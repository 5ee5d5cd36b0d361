"""Units of measure, and conversion between them."""

import pytest

from airflow_provider_patterncache.simulator import Point, load_export
from tests.simulator.support import P1, P2, at, plain
from tests.support.swagger import shared_data


def unit(api, name):
    return api.json("units", path=f"{api.sim.plant.server.path}\\UOMDatabase\\{name}")


def test_units_are_listed_by_class(api):
    classes = api.items(f"assetservers/{api.items('assetservers')[0]['WebId']}/unitclasses")
    [time] = (each for each in classes if each["Name"] == "Time")
    assert time["CanonicalUnitAbbreviation"] == "s"
    units = api.items(f"unitclasses/{time['WebId']}/units")
    assert {each["Abbreviation"]: each["Factor"] for each in units} == {"d": 86400, "h": 3600, "min": 60, "s": 1}


@pytest.mark.parametrize("export", [None, "green-power-company"])
def test_factors_lead_to_the_reference_unit_and_to_the_canonical_one(api, export):
    if export:
        api.sim.plant = load_export(shared_data(f"af-xml/{export}.xml"))
        assert len(api.sim.plant.units.by_name) == 186
    found = unit(api, "degree fahrenheit")
    assert found["ReferenceUnitAbbreviation"] == "°C"
    factors = [found[name] for name in ("ReferenceFactor", "ReferenceOffset", "Factor", "Offset")]
    assert factors == pytest.approx([0.555556, -17.77778, 0.555556, 255.37222])


def test_an_attribute_names_its_unit_in_full_if_the_server_knows_it(api, plant):
    plant.set_attribute(P2, "Flow", Point(unit="Ml/d"))

    def names():
        return [api.json(f"attributes/{api.web_id(pump + '|Flow')}")["DefaultUnitsName"] for pump in (P1, P2)]

    assert names() == ["cubic meter per hour", "Ml/d"]
    plant.add_unit("megaliter per day", "Ml/d", "Volume Flow Rate", "m3/d", 1000)
    assert names()[1] == "megaliter per day"
    assert unit(api, "Ml/d")["Factor"] == pytest.approx(1000 / 86400)


@pytest.mark.parametrize(
    ("stored", "value", "desired", "expected"),
    [
        ("m3/h", 36, "liter per second", (10, "L/s")),
        ("°F", 212, "°C", (100, "°C")),
        ("kW", 2, "mW", (2e6, "mW")),
        ("kW", 2, "MW", (0.002, "MW")),
        ("W", 1, "dBm", (30, "dBm")),
        ("dBm", 20, "W", (0.1, "W")),
        ("W", 0, "dBm", ("error", "dBm")),
    ],
)
def test_a_single_stream_is_converted(api, plant, stored, value, desired, expected):
    plant.set_attribute(P2, "Flow", Point(unit=stored))
    plant.record(P2, "Flow", at(0), value)
    route = f"streams/{api.web_id(P2 + '|Flow')}"
    [recorded] = api.items(f"{route}/recorded", startTime=at(0), desiredUnits=desired)
    for each in (recorded, api.json(f"{route}/value", desiredUnits=desired)):
        assert (plain(each), each["UnitsAbbreviation"]) == pytest.approx(expected)


@pytest.mark.parametrize(("desired", "status"), [("kW", 409), ("furlong", 400)])
def test_a_unit_of_another_class_or_of_none_is_refused(api, desired, status):
    assert api.get(f"streams/{api.web_id(P1 + '|Flow')}/end", desiredUnits=desired).status_code == status
