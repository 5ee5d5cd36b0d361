"""Flat rows as Arrow tables, with AF's types."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
from more_itertools import chunked

from airflow_provider_patterncache.matching.columns import Column, ColumnType, Types
from airflow_provider_patterncache.matching.frame import Frame
from airflow_provider_patterncache.matching.frame_rows import frame_cells
from airflow_provider_patterncache.sinks.failures import reported
from airflow_provider_patterncache.sinks.text import Row

ARROW_TYPES = {
    ColumnType.TEXT: pa.string(),
    ColumnType.FLOAT: pa.float64(),
    ColumnType.INTEGER: pa.int64(),
    ColumnType.BOOLEAN: pa.bool_(),
    ColumnType.TIME: pa.timestamp("us", "UTC"),
}
_ROWS_AT_A_TIME = 20_000


def schema_of(columns: Iterable[Column]) -> pa.Schema:
    return pa.schema({column.name: ARROW_TYPES[column.type] for column in columns})


def as_tables(schema: pa.Schema, rows: Iterable[Row]) -> Iterator[pa.Table]:
    for group in chunked(rows, _ROWS_AT_A_TIME):
        cells: list[Sequence[object]] = list(zip(*group, strict=True))
        yield pa.table(cells, schema=schema)


def frame_table(frames: Iterable[Frame], columns: Types) -> pa.Table:
    schema = pa.schema({name: ARROW_TYPES[kind] for name, kind in columns.items()})
    return pa.concat_tables([schema.empty_table(), *as_tables(schema, frame_cells(frames, columns))])


@contextmanager
def on_disk(schema: pa.Schema, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """As one table that is mapped from a file. So no transaction waits for AF, and any number of rows fit."""
    with tempfile.TemporaryDirectory(prefix="patterncache-") as folder:
        path = str(Path(folder, "rows.arrow"))
        with reported(f"a temporary file in {folder}", (), OSError), pa.ipc.new_file(path, schema) as file:
            for table in tables:
                file.write_table(table)
        with pa.memory_map(path) as mapped:
            yield pa.ipc.open_file(mapped).read_all()
