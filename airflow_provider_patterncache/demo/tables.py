"""The tables of the demo's loads, compared with what the simulated plant holds."""

from __future__ import annotations

import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, cast

from airflow_provider_patterncache.planning.spans import as_time, nanoseconds
from airflow_provider_patterncache.simulator import Element, Plant

_STEP = timedelta(minutes=10)
_INSTANT = timedelta(microseconds=1)
_TICK = 100  # the simulator's unit of time, in nanoseconds

Rows = dict[tuple[object, ...], list[float]]
"""The numbers under what they are of. A row that is there twice makes its list too long."""


class Comparison(NamedTuple):
    right: int
    """The rows that are as the plant has them, less any that it does not have."""
    expected: int


class Warehouse:
    """Each method takes the time that its load's first run read up to."""

    def __init__(self, file: Path, plant: Plant) -> None:
        self._file, self._plant = file, plant
        self._pumps = [element for element in plant.elements if _has(element, "Flow")]
        self._stations = [element for element in plant.elements if _has(element, "Temperature")]

    def raw(self, until: datetime) -> Comparison:
        streams = [(pump, "Flow") for pump in self._pumps] + [(each, "Temperature") for each in self._stations]
        expected: Rows = {
            (element.id, event.time * _TICK): [cast(float, event.value)]
            for element, name in streams
            for event in self._plant.history(element, name, until - timedelta(minutes=10), until)
        }
        found: Rows = defaultdict(list)
        for element_id, time_ns, value in self._select("SELECT element_id, time_ns, value FROM pump_raw"):
            if time_ns < nanoseconds(until):
                found[element_id, time_ns].append(value)
        return _compare(found, expected)

    def ten_minutes(self, until: datetime) -> Comparison:
        end = until.replace(minute=until.minute // 10 * 10, second=0, microsecond=0)
        starts = [end - _STEP * number for number in range(1, 7)]
        expected: Rows = {
            (pump.id, start): [self._mean_flow(pump, start, start + _STEP)] for pump in self._pumps for start in starts
        }
        found: Rows = defaultdict(list)
        for pump_id, time, average in self._select("SELECT pump__id, time, pump__flow__average FROM pump_ten_minutes"):
            if (start := _utc(time)) < end:
                found[pump_id, start].append(average)
        return _compare(found, expected)

    def runs(self, until: datetime) -> Comparison:
        expected: Rows = {}
        for run in self._plant.event_frames:
            start, end = as_time(run.start * _TICK), as_time(run.end * _TICK)
            if end <= until:
                average = self._mean_flow(self._plant.hierarchy.by_token[run.element_tokens[0]], start, end)
                expected[run.name,] = [average, average * (end - start) / timedelta(hours=1)]
        found: Rows = defaultdict(list)
        for name, *flow in self._select(
            "SELECT frame__name, pump__flow__average, pump__flow__total FROM pump_run_report"
        ):
            found[name,] += flow
        return _compare(found, expected)

    def _mean_flow(self, pump: Element, start: datetime, end: datetime) -> float:
        """Weighted by time. Its values are evenly spaced, and there is one at each end."""
        flows = [cast(float, event.value) for event in self._plant.history(pump, "Flow", start, end + _INSTANT)]
        return fmean((before + after) / 2 for before, after in pairwise(flows))

    def _select(self, query: str) -> Iterator[tuple[Any, ...]]:
        with closing(sqlite3.connect(self._file, timeout=60)) as warehouse:
            yield from warehouse.execute(query)


def _has(element: Element, name: str) -> bool:
    return any(attribute.name == name for attribute in element.attributes.values())


def _utc(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def _compare(found: Rows, expected: Rows) -> Comparison:
    def agrees(subject: tuple[object, ...]) -> bool:
        own, right = found.get(subject, []), expected[subject]
        return len(own) == len(right) and None not in own and all(map(math.isclose, own, right))

    return Comparison(sum(map(agrees, expected)) - len(found.keys() - expected), len(expected))
