"""Rows of a block with their names and units: what ``Values`` is made of."""

from __future__ import annotations

from typing import NamedTuple

from airflow_provider_patterncache.basics.rates import seconds_per
from airflow_provider_patterncache.definitions.reading import Summary, TimeInState, Way
from airflow_provider_patterncache.matching.columns import column_name
from airflow_provider_patterncache.matching.match import Attribute
from airflow_provider_patterncache.values.cursor import Rows
from airflow_provider_patterncache.values.streams import Stream

_SECONDS_PER_DAY = 86_400


class Series(NamedTuple):
    rows: Rows
    element_id: str
    name: str
    type: str
    """AF's."""
    unit: str | None
    factor: float = 1.0
    offset: float = 0.0

    @classmethod
    def of(cls, stream: Stream, attribute: Attribute, rows: Rows, way: Way) -> Series:
        if isinstance(way, TimeInState):
            return cls(rows, stream.element_id, stream.name, "Double", "s")
        if isinstance(way, Summary):
            name = column_name(stream.name, rows.measure)
            return cls(rows, stream.element_id, name, *_summary_scale(attribute, rows.measure, way))
        kind = attribute.type if (attribute.factor, attribute.offset) == (1, 0) else "Double"
        return cls(rows, stream.element_id, stream.name, kind, attribute.unit, attribute.factor, attribute.offset)

    @property
    def size(self) -> int:
        return self.rows.stop - self.rows.first


def _summary_scale(attribute: Attribute, measure: str | None, way: Summary) -> tuple[str, str | None, float, float]:
    unit, factor = attribute.unit, attribute.factor
    if measure == "count":
        return "Int64", None, 1, 0
    if measure == "percent_good":
        return "Double", "%", 1, 0
    if measure in ("range", "stddev") or (measure == "total" and way.weighting == "event"):
        return "Double", unit, factor, 0
    if measure == "total":  # PI takes every stream for a rate per day
        seconds = way.per.total_seconds() if way.per else seconds_per(unit or "")
        assert seconds is not None  # see StreamChoice
        return "Double", _amount_unit(unit, seconds), factor * _SECONDS_PER_DAY / seconds, 0
    return "Double", unit, factor, attribute.offset


def _amount_unit(rate: str | None, seconds: float) -> str | None:
    """``m3`` for ``m3/h``, and ``kWh`` for ``kW``."""
    if rate is None or seconds != seconds_per(rate):
        return None
    if "/" in rate:
        return rate.rpartition("/")[0]
    return f"{rate}h" if rate.endswith("W") else None
