"""``unit:`` converts by AF's own tables, or is refused when the cache is built."""

from datetime import UTC, datetime

import pytest

from airflow_provider_patterncache.basics.rates import seconds_per
from airflow_provider_patterncache.exceptions import ResolutionError
from airflow_provider_patterncache.simulator import Behaviour, Point, Static, load_export
from tests.support.patterns import pattern, pump, pumps
from tests.support.swagger import load_spec, shared_data


@pytest.fixture
def convert(hook, plant):
    """The first pump's attribute ``X``, so defined, in a unit."""

    def handle(definition, unit):
        plant.set_attribute(pump(1), "X", definition)
        role = {"path": pump(1), "attributes": {"x": {"path": "X", "unit": unit, "value": True}}}
        return next(hook.matches(pattern({"pump": role})))["pump"].attributes["x"]

    return handle


@pytest.mark.parametrize(
    ("value", "own", "wanted", "unit", "expected"),
    [
        (1500, "kW", "MW", "MW", 1.5),
        (2.0, "W", "mW", "mW", 2000),
        (2.0, "kW", "Megawatt", "MW", 0.002),
        (212.0, "°F", "°C", "°C", 100),
        (373.15, "K", "°F", "°F", 212),
        (36.0, "m3/h", "L/s", "L/s", 10),
    ],
)
def test_a_stored_value_is_converted_and_the_handle_says_how(convert, value, own, wanted, unit, expected):
    found = convert(Static(value, unit=own), wanted)
    assert (found.unit, found.type, found.value) == (unit, "Double", pytest.approx(expected))
    assert value * found.factor + found.offset == found.value


def test_each_element_is_converted_from_its_own_unit_with_one_read_of_the_tables(hook, sim, plant):
    plant.set_attribute(pump(2), "Flow", Point(unit="L/s"))
    plant.set_attribute(pump(3), "Flow", Point(unit="m3/d"))
    wanted = pumps(attributes={"flow": {"path": "Flow", "unit": "m3/d"}})
    hook.build(wanted)
    assert sum(request.path.endswith("/unitclasses") for request in sim.log) == 1
    flows = [match["pump"].attributes["flow"] for match in hook.matches(wanted)]
    assert [flow.factor for flow in flows[:3]] == pytest.approx([24, 86.4, 1])
    assert {flow.unit for flow in flows} == {"m3/d"}
    for request in sim.log:
        load_spec().check_request(request.method, request.path, request.query)


def test_another_unit_is_another_configuration_and_the_same_one_asks_nothing(convert, sim):
    same, plain = (convert(Point(unit="kW"), unit) for unit in ("kW", None))
    assert same == plain
    assert not any("unitclasses" in request.path for request in sim.log)
    assert len({convert(Point(unit="kW"), unit).configuration for unit in ("kW", "MW", "mW")}) == 3


@pytest.mark.parametrize(
    ("definition", "wanted", "said"),
    [
        (Point(unit="kW"), "MWh", "its unit 'kW' measures Power, not Energy"),
        (Point(unit="kW"), "MWW", "AF has no such unit; did you mean"),
        (Point(unit="furlong"), "MW", "do not have its own unit, 'furlong'"),
        (Point(), "MW", "it has no unit"),
        (Static("big", unit="kW"), "MW", "String, which is not a number"),
    ],
)
def test_what_cannot_be_converted_is_named(convert, definition, wanted, said):
    with pytest.raises(ResolutionError, match=rf"Pump 0001\|X cannot be given in '{wanted}': .*{said}"):
        convert(definition, wanted)


@pytest.mark.parametrize("factor", ["one", "zero"])
@pytest.mark.parametrize(
    ("definition", "wanted"),
    [(Point(unit="dBm", around=20), "W"), (Point(unit="mW", around=20), "dBm"), (Static(3.0, unit="dBm"), "mW")],
)
def test_a_unit_with_a_formula_is_refused(convert, sim, factor, definition, wanted):
    sim.behaviour = Behaviour(formula_unit_factor=factor)
    with pytest.raises(ResolutionError, match="'dBm' by a formula"):
        convert(definition, wanted)


def test_another_name_for_a_unit_is_told_from_a_formula_by_a_value(convert, plant):
    plant.add_unit("joule per second", "J/s", "Power", "W", 1, 0)
    plant.set_attribute(pump(1), "X", point := Point(unit="J/s"))
    plant.record(pump(1), "X", datetime(2020, 1, 1, tzinfo=UTC), 2500.0)
    assert convert(point, "kW").value == 2.5


def test_the_units_of_a_real_export(hook, sim):
    sim.plant = load_export(shared_data("af-xml/green-power-company.xml"))
    role = {"template": "MeterBasic", "attributes": {"energy": {"path": "Energy Usage", "unit": "MJ"}}}
    found = {match["m"].attributes["energy"] for match in hook.matches(pattern({"m": role}, database=sim.plant.path))}
    assert [energy.factor for energy in found] == pytest.approx([3.6] * 12)


@pytest.mark.parametrize(
    ("units", "seconds"),
    [("L/s kg/s cfs", 1), ("L/min USgal/min gpm", 60), ("m3/h t/hr W kW MW kVA MVAR W/m2", 3600), ("m3/d MGD", 86_400),
     ("kWh m3 °C % m/s2 kg/m", None)],
)  # fmt: skip
def test_the_time_unit_of_a_rate(units, seconds):
    assert {seconds_per(unit) for unit in units.split()} == {seconds}
