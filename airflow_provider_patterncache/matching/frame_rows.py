"""An event frame as a flat row."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from airflow_provider_patterncache.matching.columns import ColumnType, Types, column_name, merge_types
from airflow_provider_patterncache.matching.frame import Frame

_ROLE = "frame"
FRAME_ID, FRAME_START = column_name(_ROLE, "id"), column_name(_ROLE, "start")
_FIELDS = {"id": ColumnType.TEXT, "name": ColumnType.TEXT, "start": ColumnType.TIME, "end": ColumnType.TIME}


def frame_row(frame: Frame) -> dict[str, Any]:
    """Times are ISO text, as those of stored values are."""
    own: dict[str, Any] = {
        "id": frame.id,
        "name": frame.name,
        "start": frame.start.isoformat(),
        "end": frame.end and frame.end.isoformat(),
    }
    own |= {alias: attribute and attribute.value for alias, attribute in frame.attributes.items()}
    return {column_name(_ROLE, name): cell for name, cell in own.items()}


def frame_cells(frames: Iterable[Frame], columns: Types) -> Iterator[list[Any]]:
    """Each frame's row in those columns, with their types."""
    for row in map(frame_row, frames):
        yield [kind.cast(row.get(name)) for name, kind in columns.items()]


def frame_columns(frames: Iterable[Frame], aliases: Iterable[str] = ()) -> Types:
    """With AF's types. An attribute that none of the frames has is left out, or is text if among ``aliases``."""
    types: Types = {}
    for frame in frames:
        merge_types(types, ((alias, ColumnType.of(found.type)) for alias, found in frame.attributes.items() if found))
    every = _FIELDS | dict.fromkeys(aliases, ColumnType.TEXT) | types
    return {column_name(_ROLE, name): kind for name, kind in every.items()}
