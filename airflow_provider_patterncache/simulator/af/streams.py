"""The events of an attribute, whatever its data reference."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from heapq import merge
from itertools import groupby

from airflow_provider_patterncache.simulator.af import times
from airflow_provider_patterncache.simulator.af.archive import Archive, Event, can_be_good, time_of
from airflow_provider_patterncache.simulator.af.attributes import (
    NO_DATA,
    Formula,
    Point,
    Spoilt,
    State,
    Static,
    Value,
    check_value,
)
from airflow_provider_patterncache.simulator.af.names import fold
from airflow_provider_patterncache.simulator.af.objects import InstanceAttribute, OwnedAttribute

CALC_FAILED = Spoilt("errors")


class Stream(ABC):
    """An attribute's values as they stand at one moment. Use it while holding the plant's lock."""

    #: How many archive events are read for each of its own.
    cost = 1

    @abstractmethod
    def events(self, first: int, last: int, backwards: bool = False) -> Iterator[Event]:
        """The events from ``first`` to ``last``, both included."""

    def at_or_before(self, moment: int) -> Event | None:
        return next(self.events(-times.END_OF_TIME, moment, backwards=True), None)

    def at_or_after(self, moment: int) -> Event | None:
        return next(self.events(moment, times.END_OF_TIME), None)

    def snapshot(self) -> Event | None:
        return self.at_or_before(times.END_OF_TIME)


class Constant(Stream):
    """One value for all time, stamped 1970."""

    cost = 0

    def __init__(self, value: Value | Spoilt) -> None:
        self.event = Event(0, value, can_be_good(value))

    def events(self, first: int, last: int, backwards: bool = False) -> Iterator[Event]:
        return iter([self.event] if first <= 0 <= last else [])


class _Archived(Stream):
    def __init__(self, archive: Archive, key: str, point: Point, now: int) -> None:
        self._archive, self._key, self._point, self._now = archive, key, point, now

    def events(self, first: int, last: int, backwards: bool = False) -> Iterator[Event]:
        return self._archive.read(self._key, self._point, first, last, backwards, self._now)


class _Calculated(Stream):
    def __init__(self, formula: Formula, inputs: list[Stream]) -> None:
        self._formula, self._inputs = formula, inputs
        self.cost = sum(each.cost for each in inputs)

    def events(self, first: int, last: int, backwards: bool = False) -> Iterator[Event]:
        triggers = (map(time_of, each.events(first, last, backwards)) for each in self._inputs if each.cost)
        for moment, _ in groupby(merge(*triggers, reverse=backwards)):
            value = self.evaluate(moment)
            yield Event(moment, value, can_be_good(value))

    def evaluate(self, moment: int) -> Value | Spoilt:
        arguments = []
        for each in self._inputs:
            held = each.at_or_before(moment)
            if held is None or not held.good:
                return CALC_FAILED
            arguments.append(held.value.value if isinstance(held.value, State) else held.value)
        try:
            result = self._formula.compute(*arguments)
            check_value(result)
        except Exception:
            return CALC_FAILED
        return CALC_FAILED if isinstance(result, float) and not math.isfinite(result) else result


def attribute_key(item: InstanceAttribute) -> str:
    """Follows an attribute through renames and moves, but not through deletion."""
    return item.owner.token + item.attribute.token_tail


def point_key(item: InstanceAttribute, point: Point) -> str:
    return f"tag {fold(point.tag)}" if point.tag else attribute_key(item)


def is_broken(archive: Archive, item: InstanceAttribute) -> bool:
    source = item.attribute.source
    return isinstance(source, Point) and point_key(item, source) in archive.broken


def open_stream(archive: Archive, item: InstanceAttribute, now: int, needed_by: tuple[str, ...] = ()) -> Stream:
    """:param needed_by: the formulas that are waiting for this attribute, by folded path."""
    source = item.attribute.source
    if source.excluded:
        return Constant(NO_DATA)
    if isinstance(source, Static):
        return Constant(source.value)
    if isinstance(source, Point):
        return _Archived(archive, point_key(item, source), source, now)
    needed_by += (fold(item.attribute.path),)
    inputs: list[Stream] = []
    for key in map(fold, source.inputs):
        attribute = item.owner.attributes.get(key)
        if attribute is None or key in needed_by or is_broken(archive, OwnedAttribute(item.owner, attribute)):
            inputs.append(Constant(CALC_FAILED))
        else:
            inputs.append(open_stream(archive, OwnedAttribute(item.owner, attribute), now, needed_by))
    calculated = _Calculated(source, inputs)
    return calculated if calculated.cost else Constant(calculated.evaluate(now))
