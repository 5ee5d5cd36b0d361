"""The rows of each kind of load, and the ranges of the table that they replace."""

from __future__ import annotations

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from airflow_provider_patterncache.caching.read import columns_of
from airflow_provider_patterncache.consuming.load_job import LoadJob
from airflow_provider_patterncache.definitions.reading import Recorded, Summary, TimeInState
from airflow_provider_patterncache.matching.columns import KEY, ColumnType, merge_types
from airflow_provider_patterncache.matching.frame import Frame
from airflow_provider_patterncache.matching.frame_rows import FRAME_ID, FRAME_START, frame_columns, frame_row
from airflow_provider_patterncache.planning.grid import grid_of
from airflow_provider_patterncache.planning.spans import Span, as_time, nanoseconds, union, without
from airflow_provider_patterncache.planning.window import Window
from airflow_provider_patterncache.sinks.flat import ARROW_TYPES, frame_table
from airflow_provider_patterncache.store.records import Build
from airflow_provider_patterncache.store.store import Store
from airflow_provider_patterncache.values.series import Series
from airflow_provider_patterncache.values.streams import StreamChoice
from airflow_provider_patterncache.values.tables import long_table, wide_columns, wide_table
from airflow_provider_patterncache.values.values import Values

Types = dict[str, ColumnType]
Replacement = tuple[pa.Table, pa.Table]
"""The rows, and the ranges."""

TEXT, FLOAT, BOOLEAN, TIME = ColumnType.TEXT, ColumnType.FLOAT, ColumnType.BOOLEAN, ColumnType.TIME


class Rows(ABC):
    identity: tuple[str, ...]
    time: str | None = "time"
    day: str | None = "time"

    def __init__(self, job: LoadJob) -> None:
        self._job = job

    @abstractmethod
    def columns(self, store: Store, build: Build | None, frames: Sequence[Frame], known: Types) -> Types:
        """By AF's types. A column whose type AF has not told yet, as no element or frame has it, waits for that."""

    @abstractmethod
    def of(self, windows: list[Window], values: Values, build: Build | None, columns: Types) -> Replacement: ...

    def _choice(self, build: Build | None) -> StreamChoice:
        assert build is not None  # only a load of frames alone has none
        job = self._job
        return StreamChoice(build.layout, job.attributes, job.read, allow_missing=job.allow_missing)

    def _ranges(self, ranges: Sequence[tuple[Any, ...]]) -> pa.Table:
        schema = pa.schema(
            dict.fromkeys(self.identity, pa.string()) | dict.fromkeys(("start", "end") if self.time else (), pa.int64())
        )
        return pa.table(list(zip(*ranges, strict=True)), schema=schema) if ranges else schema.empty_table()


def rows_for(job: LoadJob) -> Rows:
    if job.pattern is None:
        return FrameRows(job)
    if isinstance(job.read, Recorded):
        return ValueRows(job)
    if isinstance(job.read, TimeInState):
        return StateRows(job)
    return StepRows(job) if job.read.step else FrameSummaryRows(job)


class ValueRows(Rows):
    """One value of one stream."""

    identity, time = ("element_id", "attribute"), "time_ns"

    def columns(self, store: Store, build: Build | None, frames: Sequence[Frame], known: Types) -> Types:
        self._choice(build)
        head = {"element_id": TEXT, "attribute": TEXT, "time": TIME, "time_ns": ColumnType.INTEGER, "value": FLOAT}
        flags = dict.fromkeys(("good", "questionable", "substituted"), BOOLEAN)
        return {**head, "text": TEXT, "state": TEXT, **flags, "unit": TEXT}

    def of(self, windows: list[Window], values: Values, build: Build | None, columns: Types) -> Replacement:
        choice, covered, contents = self._choice(build), _Covered(), []
        for window, every in values.contents:
            lacking = values.lacking[window.key]
            own = choice.of(window.match) if window.match else []
            streams = [stream for stream in own if stream.attribute and stream.name not in lacking]
            new = {stream.name: covered.add((stream.element_id, stream.name), window.span) for stream in streams}
            contents.append((window, [part for series in every for part in _within(series, new[series.name])]))
        table = long_table(contents)
        table = table.append_column("time_ns", table["time"].cast(pa.int64()))
        return _typed(table, columns), self._ranges(list(covered.ranges()))


class _RowsByMatch(Rows):
    """Rows under a match's key. A successor's rows replace its forerunner's from the handover on, and not before."""

    def _trimmed(self, values: Values) -> tuple[list[tuple[Window, list[Series]]], list[tuple[Any, ...]]]:
        """The contents with each match and step once, and the key and times of each range."""
        covered, replaced, contents = _Covered(), _Covered(), []
        for window, every in values.contents:
            span: Span | None = window.span
            if window.took_over and (span := window.span.within(self._step_of(window), window.span.end)):
                for key in window.took_over.keys:
                    replaced.add((key,), span)
            for part in covered.add((window.match.key,), span) if span and window.match else ():
                own = window._replace(start=as_time(part.start), end=as_time(part.end))
                contents.append((own, [piece for series in every for piece in _within(series, [part])]))
        return contents, [*covered.ranges(), *replaced.ranges()]

    def _step_of(self, window: Window) -> int:
        assert window.took_over is not None
        return grid_of(self._job.read).floor(nanoseconds(window.took_over.time))


class StateRows(_RowsByMatch):
    """One match, step, attribute and state."""

    identity = (KEY,)

    def columns(self, store: Store, build: Build | None, frames: Sequence[Frame], known: Types) -> Types:
        self._choice(build)
        return {KEY: TEXT, "time": TIME, "attribute": TEXT, "state": TEXT, "seconds": FLOAT}

    def of(self, windows: list[Window], values: Values, build: Build | None, columns: Types) -> Replacement:
        contents, ranges = self._trimmed(values)
        table = long_table(contents)
        return _typed(table.append_column("seconds", table["value"]), columns), self._ranges(ranges)


class StepRows(_RowsByMatch):
    """One match at one step."""

    identity: tuple[str, ...] = (KEY,)

    def columns(self, store: Store, build: Build | None, frames: Sequence[Frame], known: Types) -> Types:
        return {KEY: TEXT, "time": TIME, **self._of_matches(store, build)}

    def of(self, windows: list[Window], values: Values, build: Build | None, columns: Types) -> Replacement:
        contents, ranges = self._trimmed(values)
        return self._wide(contents, columns), self._ranges(ranges)

    def _of_matches(self, store: Store, build: Build | None) -> Types:
        assert build is not None
        flat, choice, way = columns_of(store, build), self._choice(build), self._job.read
        columns = {
            column.name: column.type
            for column in flat
            if (column.alias is None and column.field in ("id", "name", "path"))
            or (column.is_value and column.stream in flat.types)
        }
        if build.layout.stream_roles:
            chunks = store.parts.chunks(build, range(build.chunks))
            streams = choice.types(match for chunk in chunks for match in chunk.matches(build.layout))
        else:
            streams = {name: flat.types.get(name) for name in choice.aliases}
        if not isinstance(way, Summary):
            streams = {name: kind for name, kind in streams.items() if kind}
        return columns | wide_columns(streams, way)

    def _wide(self, contents: Sequence[tuple[Window, list[Series]]], columns: Types) -> pa.Table:
        table, owners = wide_table(contents, self._job.read, {})
        about = [self._about(window) for window, _ in contents]
        for name, kind in columns.items():
            if name not in table.column_names and any(name in row for row in about):
                cells = [kind.cast(row.get(name)) for row in about]
                table = table.append_column(name, pa.array(cells, ARROW_TYPES[kind]).take(owners))
        return _typed(table, columns)

    def _about(self, window: Window) -> Mapping[str, Any]:
        return window.match.row() if window.match else {}


class FrameSummaryRows(StepRows):
    """One frame and match."""

    identity, time, day = (FRAME_ID, KEY), None, FRAME_START

    def columns(self, store: Store, build: Build | None, frames: Sequence[Frame], known: Types) -> Types:
        return {KEY: TEXT, **_of_frames(self._job, frames, known), **self._of_matches(store, build)}

    def of(self, windows: list[Window], values: Values, build: Build | None, columns: Types) -> Replacement:
        ranges = []
        for window in windows:
            keys = [window.match and window.match.key, *(window.took_over.keys if window.took_over else ())]
            ranges += [(window.frame and window.frame.id, key) for key in keys]
        contents = [content for content in values.contents if not content[0].deleted]
        return self._wide(contents, columns), self._ranges(ranges)

    def _about(self, window: Window) -> Mapping[str, Any]:
        return {**super()._about(window), **(frame_row(window.frame) if window.frame else {})}


class FrameRows(Rows):
    """One frame."""

    identity, time, day = (FRAME_ID,), None, FRAME_START

    def columns(self, store: Store, build: Build | None, frames: Sequence[Frame], known: Types) -> Types:
        return _of_frames(self._job, frames, known)

    def of(self, windows: list[Window], values: Values, build: Build | None, columns: Types) -> Replacement:
        # A frame that is still open, and has not changed, has its row already.
        frames = [(w.frame, w.deleted) for w in windows if w.frame and (w.frame.end or w.start == w.frame.start)]
        rows = frame_table([frame for frame, deleted in frames if not deleted], columns)
        return rows, self._ranges([(frame.id,) for frame, _ in frames])


class _Covered:
    """The spans that have been taken, by whose rows they are. Windows overlap where they share a stream or a match."""

    def __init__(self) -> None:
        self._spans: dict[tuple[Hashable, ...], list[Span]] = defaultdict(list)

    def add(self, identity: tuple[Hashable, ...], span: Span) -> list[Span]:
        """Returns the parts that are new."""
        taken = self._spans[identity]
        new = without([span], *taken) if span.length else []
        if new:
            self._spans[identity] = union([*taken, span])
        return new

    def ranges(self) -> Iterator[tuple[Any, ...]]:
        return ((*identity, *span) for identity, spans in self._spans.items() for span in spans)


def _within(series: Series, spans: Sequence[Span]) -> Iterator[Series]:
    block, first, stop, _ = rows = series.rows
    for span in spans:
        low, high = (bisect_left(block.times, time, first, stop) for time in span)
        if (low, high) == (first, stop):
            yield series
        elif low < high:
            yield series._replace(rows=rows._replace(first=low, stop=high))


def _typed(table: pa.Table, columns: Types) -> pa.Table:
    """Those of the columns that it has. Times are cut to microseconds, as few tables hold more."""
    present = {name: ARROW_TYPES[kind] for name, kind in columns.items() if name in table.column_names}
    return pa.table({name: table[name].cast(kind, safe=False) for name, kind in present.items()})


def _of_frames(job: LoadJob, frames: Sequence[Frame], known: Types) -> Types:
    """Each run sees only some of the frames, so the types that earlier ones showed still count."""
    assert job.frames is not None
    wanted = frame_columns((), job.frames.frames.attributes)
    columns = frame_columns(frames)
    merge_types(columns, ((name, kind) for name, kind in known.items() if name in wanted))
    return columns
