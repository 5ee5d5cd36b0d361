"""Values as Arrow tables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_patterncache.definitions.reading import Interpolated, Recorded, Summary, TimeInState, Way
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.matching.columns import ColumnType, Types, column_name, merge_types
from airflow_provider_patterncache.planning.grid import grid_of
from airflow_provider_patterncache.planning.window import Window
from airflow_provider_patterncache.values.block import TIME, Block
from airflow_provider_patterncache.values.series import Series

Contents = Sequence[tuple[Window, list[Series]]]

SCHEMA = pa.schema(
    [
        ("key", pa.string()),
        ("frame_id", pa.string()),
        ("element_id", pa.string()),
        ("attribute", pa.string()),
        ("time", TIME),
        ("value", pa.float64()),
        ("text", pa.string()),
        ("state", pa.string()),
        ("good", pa.bool_()),
        ("questionable", pa.bool_()),
        ("substituted", pa.bool_()),
        ("unit", pa.string()),
    ]
)


def long_table(contents: Contents) -> pa.Table:
    """A row per record."""
    windows = [window for window, own in contents for _ in own]
    every = [series for _, own in contents for series in own]
    if not every:
        return SCHEMA.empty_table()
    sizes = np.array([series.size for series in every])
    owners = np.repeat(np.arange(len(every)), sizes)
    body = _gathered(every, sizes)
    labels = {
        **_window_labels(windows),
        "element_id": [series.element_id for series in every],
        "attribute": [series.name for series in every],
        "unit": [series.unit for series in every],
    }
    columns = {name: body[name] for name in body.column_names}
    columns |= {name: pa.array(texts, pa.string()).take(owners) for name, texts in labels.items()}
    columns["time"] = body["time"].cast(TIME)
    if any((series.factor, series.offset) != (1, 0) for series in every):
        factors, offsets = np.array([(series.factor, series.offset) for series in every], np.float64)[owners].T
        columns["value"] = pc.add(pc.multiply(body["value"], factors), offsets)
    return pa.table([columns[name] for name in SCHEMA.names], schema=SCHEMA)


def wide_columns(streams: Mapping[str, ColumnType | None], way: Way) -> Types:
    """The columns of streams of these types in a wide table. Numbers and Booleans are floats, as in ``value``."""
    if isinstance(way, Summary):
        return {column_name(name, measure): ColumnType.FLOAT for name in streams for measure in way.measures}
    textual = (ColumnType.TEXT, ColumnType.TIME)
    return {name: ColumnType.TEXT if kind in textual else ColumnType.FLOAT for name, kind in streams.items()}


def wide_table(contents: Contents, way: Way, names: Iterable[str]) -> tuple[pa.Table, np.ndarray]:
    """
    A row per window and step, and for each row which of the windows it belongs to.

    :param names: The streams that get their columns even where none has a value.
    """
    if isinstance(way, Recorded):
        raise ConfigurationError("recorded values have no common times; for wide(), read with a step")
    grid = grid_of(way)
    starts_in = cache(lambda span: np.array([step.start for step in grid.steps(span)], np.int64))
    # With no step, even a frame that is an instant has its row.
    starts = [starts_in(window.span) if way.step else np.array([window.span.start]) for window, _ in contents]
    owners = np.repeat(np.arange(len(contents)), [len(each) for each in starts])
    labels = _window_labels([window for window, _ in contents])
    columns = {name: pa.array(texts, pa.string()).take(owners) for name, texts in labels.items()}
    columns["time"] = pa.array(np.concatenate([np.empty(0, np.int64), *starts]), TIME)

    long, row_of_record = long_table(contents), _row_of_each_record(contents, starts)
    headings, kinds = long["attribute"], wide_columns(dict.fromkeys(names), way)
    if isinstance(way, TimeInState):
        headings, kinds = pc.binary_join_element_wise(headings, long["state"], column_name("", "")), {}
    elif isinstance(way, Interpolated):
        types: Types = {}
        merge_types(types, {(series.name, ColumnType.of(series.type)) for _, own in contents for series in own})
        kinds |= wide_columns(types, way)
    texts = _as_text(long) if ColumnType.TEXT in kinds.values() else long["text"]
    encoded = headings.combine_chunks().dictionary_encode()
    codes, found = encoded.indices.to_numpy(), {name: code for code, name in enumerate(encoded.dictionary.to_pylist())}
    for name in dict.fromkeys([*kinds, *found]):
        records = np.flatnonzero(codes == found.get(name, -1))
        picks = np.full(len(owners), -1)
        picks[row_of_record[records]] = records
        source = texts if kinds.get(name) is ColumnType.TEXT else long["value"]
        column = source.take(pa.array(picks, mask=picks < 0))
        columns[name] = column.fill_null(0.0) if isinstance(way, TimeInState) else column
    return pa.table(columns), owners


def _window_labels(windows: Sequence[Window]) -> dict[str, list[str | None]]:
    return {
        "key": [window.match.key if window.match else None for window in windows],
        "frame_id": [window.frame.id if window.frame else None for window in windows],
    }


def _gathered(every: list[Series], sizes: np.ndarray) -> pa.Table:
    """The series' rows, one after the other. Of each block, only the part that they use is copied."""
    used: dict[Block, tuple[int, int]] = {}
    for block, first, stop, _ in (series.rows for series in every):
        low, high = used.get(block, (first, stop))
        used[block] = min(low, first), max(high, stop)
    shifts, pieces, length = {}, [], 0
    for block, (low, high) in used.items():
        shifts[block] = length - low
        pieces.append(block.table.slice(low, high - low))
        length += high - low
    firsts = np.array([series.rows.first + shifts[series.rows.block] for series in every])
    starts_in_result = sizes.cumsum() - sizes
    return pa.concat_tables(pieces).take(np.arange(sizes.sum()) + np.repeat(firsts - starts_in_result, sizes))


def _row_of_each_record(contents: Contents, starts: list[np.ndarray]) -> np.ndarray:
    rows, first_row = [np.empty(0, np.int64)], 0
    for (_, own), own_starts in zip(contents, starts, strict=True):
        for block, first, stop, _ in (series.rows for series in own):
            rows.append(first_row + own_starts.searchsorted(block.times[first:stop]))
        first_row += len(own_starts)
    return np.concatenate(rows)


def _as_text(long: pa.Table) -> pa.ChunkedArray:
    """Each good value as its state's name, its text or its digits."""
    text = pc.coalesce(long["state"], long["text"], long["value"].cast(pa.string()))
    return pc.if_else(long["good"], text, pa.scalar(None, pa.string()))
