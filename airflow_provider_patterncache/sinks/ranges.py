"""Many ranges as a few conditions, of the kind that an index answers."""

from __future__ import annotations

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import pyarrow as pa

from airflow_provider_patterncache.sinks.sink import Shape

Bounds = tuple[Any, Any]
"""A start and an end, in the type of the time column."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Condition(NamedTuple):
    """The rows that have one of the listed values in each of these columns, at a time within the bounds."""

    among: dict[str, list[str]]
    bounds: Bounds | None


def conditions(ranges: pa.Table, shape: Shape, most_listed: int) -> list[Condition]:
    """Ranges that differ only in the most varied identity column share a condition."""
    cells = {name: ranges[name].to_pylist() for name in shape.identity}
    varied = max(cells, key=lambda name: len(set(cells[name])), default="")
    others = [name for name in cells if name != varied]
    groups: dict[tuple[object, ...], set[str | None]] = defaultdict(set)
    shared: dict[tuple[object, ...], Condition] = {}
    for row in ranges.to_pylist():
        key = (row.get("start"), row.get("end"), *(row[name] for name in others))
        groups[key].add(row.get(varied))
        if key not in shared:
            among = {name: [row[name]] for name in others if row[name] is not None}
            shared[key] = Condition(among, _bounds(row, shape))
    found = []
    for key, condition in shared.items():
        if None in groups[key]:
            found.append(condition)
            continue
        values = sorted(map(str, groups[key]))
        for first in range(0, len(values), most_listed):
            found.append(condition._replace(among={varied: values[first : first + most_listed], **condition.among}))
    return found


def _bounds(row: dict[str, int], shape: Shape) -> Bounds | None:
    if shape.time is None:
        return None
    if shape.schema.field(shape.time).type == pa.int64():
        return row["start"], row["end"]
    return _next_microsecond(row["start"]), _next_microsecond(row["end"])


def _next_microsecond(nanoseconds: int) -> datetime:
    """Rounding up keeps the same whole microseconds inside a range, at either end."""
    return _EPOCH + timedelta(microseconds=(nanoseconds + 999) // 1000)
