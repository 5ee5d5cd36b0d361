"""The server's units of measure."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from airflow_provider_patterncache.simulator.af import guids
from airflow_provider_patterncache.simulator.af.names import fold
from airflow_provider_patterncache.simulator.af.objects import Fixed

Conversion = Callable[[float], float]

# Name, abbreviation, reference unit, factor and offset. Each class starts with its canonical unit.
_BUILT_IN: dict[str, list[tuple[str, str, str, float, float]]] = {
    "Power": [
        ("watt", "W", "", 1, 0),
        ("milliwatt", "mW", "W", 0.001, 0),
        ("kilowatt", "kW", "W", 1000, 0),
        ("megawatt", "MW", "kW", 1000, 0),
        ("gigawatt", "GW", "MW", 1000, 0),
    ],
    "Energy": [
        ("joule", "J", "", 1, 0),
        ("watt hour", "Wh", "J", 3600, 0),
        ("kilowatt hour", "kWh", "Wh", 1000, 0),
        ("megawatt hour", "MWh", "kWh", 1000, 0),
        ("gigawatt hour", "GWh", "MWh", 1000, 0),
    ],
    "Volume": [
        ("cubic meter", "m3", "", 1, 0),
        ("liter", "L", "m3", 0.001, 0),
        ("US gallon", "US gal", "L", 3.785411784, 0),
        ("cubic foot", "ft3", "m3", 0.028316846592, 0),
    ],
    "Volume Flow Rate": [
        ("cubic meter per second", "m3/s", "", 1, 0),
        ("cubic meter per hour", "m3/h", "m3/s", 1 / 3600, 0),
        ("cubic meter per day", "m3/d", "m3/h", 1 / 24, 0),
        ("liter per second", "L/s", "m3/s", 0.001, 0),
        ("liter per minute", "L/min", "L/s", 1 / 60, 0),
        ("US gallon per minute", "US gal/min", "L/min", 3.785411784, 0),
        ("cubic foot per second", "ft3/s", "m3/s", 0.028316846592, 0),
    ],
    "Temperature": [
        ("kelvin", "K", "", 1, 0),
        ("degree Celsius", "°C", "K", 1, 273.15),
        ("degree Fahrenheit", "°F", "°C", 5 / 9, -160 / 9),
    ],
    "Time": [
        ("second", "s", "", 1, 0),
        ("minute", "min", "s", 60, 0),
        ("hour", "h", "min", 60, 0),
        ("day", "d", "h", 24, 0),
    ],
    "Electric Current": [
        ("ampere", "A", "", 1, 0),
        ("milliampere", "mA", "A", 0.001, 0),
    ],
    "Pressure": [
        ("pascal", "Pa", "", 1, 0),
        ("hectopascal", "hPa", "Pa", 100, 0),
        ("kilopascal", "kPa", "Pa", 1000, 0),
        ("bar", "bar", "kPa", 100, 0),
        ("pound-force per square inch", "psi", "Pa", 6894.757293168, 0),
    ],
    "Speed": [
        ("meter per second", "m/s", "", 1, 0),
        ("kilometer per hour", "km/h", "m/s", 1 / 3.6, 0),
    ],
    "Mass": [
        ("kilogram", "kg", "", 1, 0),
        ("tonne", "t", "kg", 1000, 0),
        ("pound", "lb", "kg", 0.45359237, 0),
    ],
    "Mass Flow Rate": [
        ("kilogram per second", "kg/s", "", 1, 0),
        ("kilogram per hour", "kg/h", "kg/s", 1 / 3600, 0),
        ("tonne per hour", "t/h", "kg/h", 1000, 0),
    ],
}


@dataclass(slots=True, eq=False, repr=False)
class Unit(Fixed):
    """A value in the ``reference`` unit is this one's times ``factor`` plus ``offset``, or comes from a formula."""

    abbreviation: str
    unit_class: UnitClass
    reference: Unit | None
    factor: float
    offset: float
    #: To the reference unit, and back.
    formula: tuple[Conversion, Conversion] | None = None

    def to_canonical(self, value: float) -> float:
        if self.reference is None:
            return value
        return self.reference.to_canonical(
            self.formula[0](value) if self.formula else value * self.factor + self.offset
        )

    def from_canonical(self, value: float) -> float:
        if self.reference is None:
            return value
        value = self.reference.from_canonical(value)
        return self.formula[1](value) if self.formula else (value - self.offset) / self.factor

    @property
    def canonical_factor(self) -> float:
        return self.factor * self.reference.canonical_factor if self.reference else 1.0


@dataclass(slots=True, eq=False, repr=False)
class UnitClass(Fixed):
    #: The canonical one first.
    units: list[Unit]


class UnitTable:
    def __init__(self, server_path: str) -> None:
        self.path = f"{server_path}\\UOMDatabase"
        self.classes: dict[str, UnitClass] = {}
        self.by_name: dict[str, Unit] = {}
        self._by_abbreviation: dict[str, Unit] = {}

    def find(self, text: str) -> Unit | None:
        """By name, or by abbreviation, where case tells mW from MW."""
        return self._by_abbreviation.get(text) or self.by_name.get(fold(text))

    def add(
        self, name: str, abbreviation: str, unit_class: str, reference: str = "", factor: float = 1, offset: float = 0
    ) -> Unit:
        """The first unit of a class is its canonical one, to which the others refer by default."""
        if fold(name) in self.by_name or abbreviation in self._by_abbreviation:
            raise ValueError(f"there is already a unit {name!r} or {abbreviation!r}")
        if not factor:
            raise ValueError(f"the unit {name!r} cannot have a factor of zero")
        class_path, path = f"{self.path}\\{unit_class}", f"{self.path}\\{name}"
        owner = self.classes.get(fold(unit_class)) or UnitClass(
            *guids.derive(f"class {class_path}"), unit_class, class_path, []
        )
        target = self.find(reference) if reference else next(iter(owner.units), None)
        if reference and target not in owner.units:
            raise KeyError(f"the class {unit_class!r} has no unit {reference!r}")
        unit = Unit(*guids.derive(path), name, path, abbreviation, owner, target, float(factor), float(offset))
        owner.units.append(unit)
        self.classes[fold(unit_class)] = owner
        self.by_name[fold(name)] = self._by_abbreviation[abbreviation] = unit
        return unit


def built_in_units(server_path: str) -> UnitTable:
    table = UnitTable(server_path)
    for unit_class, units in _BUILT_IN.items():
        for name, abbreviation, reference, factor, offset in units:
            table.add(name, abbreviation, unit_class, reference, factor, offset)
    decibels = table.add("decibel milliwatt", "dBm", "Power", "mW")
    decibels.formula = (lambda level: 10 ** (level / 10), lambda power: 10 * math.log10(power))
    return table
