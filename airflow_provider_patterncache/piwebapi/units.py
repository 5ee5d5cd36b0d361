"""Units of measure: converting by the asset server's own tables, and the time unit of a rate."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from threading import Lock
from typing import NamedTuple
from zlib import crc32

from msgspec.structs import replace

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.exceptions import RequestError, ResolutionError
from airflow_provider_patterncache.matching.columns import ColumnType
from airflow_provider_patterncache.matching.match import Attribute
from airflow_provider_patterncache.piwebapi.client import Client, resource
from airflow_provider_patterncache.piwebapi.current import TimedValue
from airflow_provider_patterncache.piwebapi.lookup import SINGLES_PER_BATCH, selected
from airflow_provider_patterncache.piwebapi.replies import Items, Reply

_STREAMS_TRIED = 10


class _Class(Reply):
    web_id: str
    name: str


class _Unit(Reply):
    """A value in the reference unit is this one's times the factor, plus the offset. The canonical unit has none."""

    name: str
    abbreviation: str
    reference_unit_abbreviation: str | None = None
    reference_factor: float | None = None
    reference_offset: float | None = None

    @property
    def may_be_a_formula(self) -> bool:
        """PI Web API does not say. A formula has no factor, or passes for another name of its reference unit."""
        return not self.reference_factor or (self.reference_factor == 1 and not self.reference_offset)


class _Conversion(NamedTuple):
    factor: float = 1.0
    offset: float = 0.0

    @classmethod
    def along(cls, units: Iterable[_Unit]) -> _Conversion:
        """From the first unit to the reference unit of the last."""
        factor, offset = 1.0, 0.0
        for unit in units:
            factor *= unit.reference_factor or 1
            offset = offset * (unit.reference_factor or 1) + (unit.reference_offset or 0)
        return cls(factor, offset)

    def __call__(self, value: float) -> float:
        return value * self.factor + self.offset


class _Table(NamedTuple):
    units: dict[str, _Unit]
    """By abbreviation, whose case tells mW from MW."""
    classes: dict[str, str]

    def find(self, typed: str) -> _Unit | None:
        named = (unit for unit in self.units.values() if unit.name.lower() == typed.lower())
        return self.units.get(typed) or next(named, None)

    def lineage(self, unit: _Unit) -> list[_Unit]:
        """The unit, its reference unit, and so on up to the canonical one."""
        found = [unit]
        while (reference := self.units.get(found[-1].reference_unit_abbreviation or "")) and reference not in found:
            found.append(reference)
        return found


class Units:
    """One asset server's units. Its tables are read once, and only if something has to be converted."""

    def __init__(self, client: Client, server_web_id: str) -> None:
        self._client, self._server = client, server_web_id
        self._lock = Lock()
        self._table: _Table | None = None
        self._conversions: dict[tuple[str, str], tuple[str, _Conversion]] = {}

    def convert(self, attributes: Sequence[tuple[str, Attribute]], wanted: str) -> list[Attribute]:
        """
        The attributes, each given with its full path, in the wanted unit.

        :raises ResolutionError: one of them cannot be converted to it by a factor and an offset.
        """
        converted = []
        for path, attribute in attributes:
            try:
                unit, conversion = self._conversion(attribute, wanted, attributes)
            except ValueError as error:
                raise ResolutionError(f"{path} cannot be given in '{wanted}': {error}") from None
            converted.append(attribute if unit == attribute.unit else _converted(attribute, unit, conversion))
        return converted

    def _conversion(
        self, attribute: Attribute, wanted: str, others: Sequence[tuple[str, Attribute]]
    ) -> tuple[str, _Conversion]:
        if ColumnType.of(attribute.type) not in (ColumnType.FLOAT, ColumnType.INTEGER):
            raise ValueError(f"its type is {attribute.type}, which is not a number")
        if not attribute.unit:
            raise ValueError("it has no unit in AF; give it one there, or remove 'unit'")
        if attribute.unit == wanted:
            return wanted, _Conversion()
        with self._lock:
            if (attribute.unit, wanted) not in self._conversions:
                streams = [other.web_id for _, other in others if other.unit == attribute.unit and other.plug_in]
                self._conversions[attribute.unit, wanted] = self._work_out(attribute.unit, wanted, streams)
            return self._conversions[attribute.unit, wanted]

    def _work_out(self, own: str, wanted: str, streams: list[str]) -> tuple[str, _Conversion]:
        table = self._table = self._table or self._read_table()
        source, target = table.find(own), table.find(wanted)
        if source is None:
            raise ValueError(f"AF's unit tables do not have its own unit, '{own}'")
        kind = table.classes[source.abbreviation]
        if target is None:
            alike = [abbreviation for abbreviation, other in table.classes.items() if other == kind]
            raise ValueError(f"AF has no such unit{suggest(wanted, alike)}")
        if table.classes[target.abbreviation] != kind:
            raise ValueError(f"its unit '{own}' measures {kind}, not {table.classes[target.abbreviation]}")
        # Up from each only to where the two meet, which keeps rounding out.
        from_source, from_target = table.lineage(source), table.lineage(target)
        up = [unit for unit in from_source if unit not in from_target]
        down = [unit for unit in from_target if unit not in from_source]
        there, back = _Conversion.along(up), _Conversion.along(down)
        conversion = _Conversion(there.factor / back.factor, (there.offset - back.offset) / back.factor)
        doubtful = [unit.abbreviation for unit in up + down if unit.may_be_a_formula]
        if doubtful and not self._server_agrees(streams, target.abbreviation, conversion):
            raise ValueError(
                f"AF seems to define '{doubtful[0]}' by a formula, and only factors and offsets are applied"
            )
        return target.abbreviation, conversion

    def _read_table(self) -> _Table:
        route, fields = f"assetservers/{self._server}/unitclasses", selected("Items.", ["WebId", "Name"])
        classes = (
            self._client.get(resource(route, selectedFields=fields, webIdType="IDOnly"), Items[_Class]).items or []
        )
        reference = ["ReferenceUnitAbbreviation", "ReferenceFactor", "ReferenceOffset"]
        fields = selected("Items.", ["Name", "Abbreviation", *reference])
        listings = [resource(f"unitclasses/{each.web_id}/units", selectedFields=fields) for each in classes]
        table = _Table({}, {})
        for each, reply in zip(classes, self._client.get_each(listings, Items[_Unit], SINGLES_PER_BATCH), strict=True):
            if isinstance(reply, RequestError):
                raise reply
            for unit in reply.items or ():
                table.units[unit.abbreviation], table.classes[unit.abbreviation] = unit, each.name
        return table

    def _server_agrees(self, streams: list[str], unit: str, conversion: _Conversion) -> bool:
        """Whether PI's own conversion of one value gives the same. With no value to try, that is not known."""
        for web_id in streams[:_STREAMS_TRIED]:
            both = [resource(f"streams/{web_id}/end", desiredUnits=desired) for desired in (None, unit)]
            raw, theirs = self._client.get_each(both, TimedValue, SINGLES_PER_BATCH)
            if isinstance(raw, RequestError) or isinstance(theirs, RequestError) or raw.timestamp != theirs.timestamp:
                continue
            if isinstance(raw.usable(), int | float) and isinstance(theirs.usable(), int | float):
                return math.isclose(conversion(raw.value), theirs.value, rel_tol=1e-5)
        return False


def _converted(attribute: Attribute, unit: str, conversion: _Conversion) -> Attribute:
    value = conversion(attribute.value) if isinstance(attribute.value, int | float) else None
    configuration = crc32(f"{attribute.configuration};{unit};{conversion.factor};{conversion.offset}".encode())
    return replace(
        attribute, type="Double", unit=unit, value=value, configuration=configuration, **conversion._asdict()
    )
