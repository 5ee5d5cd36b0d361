"""A table with a row for each version of each match, and the times between which that version held."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from datetime import datetime

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_patterncache.matching.columns import KEY, Column, Columns, ColumnType
from airflow_provider_patterncache.sinks.flat import ARROW_TYPES, as_tables, on_disk, schema_of
from airflow_provider_patterncache.sinks.sink import Shape, Sink
from airflow_provider_patterncache.sinks.text import Row

_FROM, _TO, _HASH = "valid_from", "valid_to", "row_hash"
_OWN = (Column(_FROM, ColumnType.TIME), Column(_TO, ColumnType.TIME), Column(_HASH))


class History:
    """It knows only what it reads from the table, so a crash cannot part the two. One process at a time may use it."""

    def __init__(self, sink: Sink, pattern: str) -> None:
        self._sink, self._pattern = sink, pattern
        self._current: dict[str, tuple[str, datetime]] = {}
        """By key: the hash of the row that has no end, and its start."""
        self.changed_at: datetime | None = None
        """The latest time in the table."""

    def open(self, columns: Columns) -> None:
        self._prepare(columns)
        for table in self._sink.read([KEY, _HASH, _FROM, _TO]):
            times = (self.changed_at, pc.max(table[_FROM]).as_py(), pc.max(table[_TO]).as_py())
            self.changed_at = max(filter(None, times), default=None)
            for row in table.filter(table[_TO].is_null()).to_pylist():
                self._current[row[KEY]] = row[_HASH], row[_FROM]

    def record(self, time: datetime, columns: Columns, rows: Iterable[Row]) -> int:
        """In one transaction, make these the rows that hold from that time on. Returns how many are new."""
        schema = self._prepare(columns)
        ended, begun = dict(self._current), {}

        def new_versions() -> Iterator[Row]:
            for row in rows:
                key, digest = row[0], _digest(columns, row)
                if key in ended and ended[key][0] == digest:
                    del ended[key]
                else:
                    begun[key] = digest, time
                    yield (*row, time, None, digest)

        tables = as_tables(schema_of((*columns, *_OWN)), columns.cast(new_versions()))
        with on_disk(schema, (table.select(schema.names) for table in tables)) as new:
            if ended or begun:
                starts: dict[str | None, datetime] = {key: start for key, (_, start) in ended.items()}
                closed = [_with_end(table, time) for table in self._sink.read(None, _ranges(starts))]
                both = pa.concat_tables([new, *closed], promote_options="default")
                self._sink.replace(both, _ranges({**starts, None: time}))
                self.changed_at = time
        self._current = {key: row for key, row in self._current.items() if key not in ended} | begun
        return len(begun)

    def _prepare(self, columns: Columns) -> pa.Schema:
        """A value's column is added once some element has that attribute, since only then has it a type."""
        typed = [column for column in columns if not column.is_value or column.stream in columns.types]
        schema = schema_of((*typed, *_OWN))
        self._sink.prepare(Shape(f"the history of {self._pattern}", {}, schema, (KEY,), _FROM, None))
        return schema


def _digest(columns: Columns, row: Row) -> str:
    """Of the cells that are filled, so that a new column which is empty changes nothing."""
    filled = {name: cell for name, cell in zip(columns.names, row, strict=True) if cell is not None}
    return hashlib.sha256(msgspec.json.encode(filled, order="sorted")).hexdigest()[:32]


def _with_end(table: pa.Table, time: datetime) -> pa.Table:
    ends = pa.repeat(pa.scalar(time, ARROW_TYPES[ColumnType.TIME]), table.num_rows)
    return table.set_column(table.schema.get_field_index(_TO), _TO, ends)


def _ranges(starts: dict[str | None, datetime]) -> pa.Table:
    """The rows that begin at just these times. The key ``None`` stands for any."""
    start = pa.array(starts.values(), pa.timestamp("ns", "UTC")).cast(pa.int64())
    return pa.table({KEY: pa.array(starts.keys(), pa.string()), "start": start, "end": pc.add(start, 1)})
