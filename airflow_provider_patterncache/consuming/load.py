"""Running a load: the consumer whose function replaces its windows in a table."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

import msgspec
import pyarrow as pa

from airflow_provider_patterncache.basics.times import describe_duration
from airflow_provider_patterncache.consuming.consume import Counts, consume
from airflow_provider_patterncache.consuming.context import Occasion, RunContext, RunSlice, state_of
from airflow_provider_patterncache.consuming.function import ConsumerFunction
from airflow_provider_patterncache.consuming.load_job import OWNER, LoadJob
from airflow_provider_patterncache.consuming.load_rows import Types, rows_for
from airflow_provider_patterncache.consuming.pin import pin
from airflow_provider_patterncache.matching.columns import ColumnType
from airflow_provider_patterncache.matching.frame import Frame
from airflow_provider_patterncache.planning.window import Window
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.sinks.flat import ARROW_TYPES
from airflow_provider_patterncache.sinks.sink import Shape, Sink
from airflow_provider_patterncache.store.records import Build
from airflow_provider_patterncache.values.values import Values

log = logging.getLogger(__name__)

_LABEL = "database"

Progress = Callable[[int, float], object]
"""Told the rows of each write, and roughly what share of the slice is done."""


class _Destination(msgspec.Struct):
    """Fixed when a run is pinned, so that all of its tasks write the same columns."""

    table_id: str
    columns: Types
    frames: str
    """Which frames the rows are of, and what is read of them."""

    def text(self) -> str:
        return msgspec.json.encode(self).decode()


class _Shares:
    """Each match or frame counts alike, by how much of the time up to ``until`` it has covered."""

    def __init__(self, run_slice: RunSlice) -> None:
        self._until = datetime.fromisoformat(run_slice["until"])
        self._size = max(run_slice["stop"] - run_slice["start"], 1)
        self._starts: dict[str, datetime] = {}
        self._done = 0.0

    def after(self, windows: Sequence[Window]) -> float:
        for window in (window for window in windows if not window.revised):
            start = self._starts.setdefault(window.key, window.start)
            self._done += 1 if window.frame else (window.end - window.start) / (self._until - start)
        return min(self._done / self._size, 1)


class Loader:
    def __init__(self, resources: Resources, job: LoadJob, sink: Sink) -> None:
        self._resources, self._job, self._sink = resources, job, sink
        self._enrolment = state_of(resources, job).enrolment
        self._rows = rows_for(job)

    def pin(self, occasion: Occasion, most_tasks: int) -> list[RunSlice]:
        return pin(self._resources, self._job, occasion, most_tasks, OWNER, self._prepare)

    def write(self, run_slice: RunSlice, progress: Progress | None = None) -> Counts:
        destination = self._destination()
        assert destination is not None  # see _prepare
        shape = self._shape(destination.columns)
        self._sink.prepare(shape)
        build = self._resources.store.builds.get(run_slice["build_id"]) if self._job.pattern else None
        shares = _Shares(run_slice)

        def write(windows: list[Window], values: Values) -> None:
            rows, ranges = map(self._labelled, self._rows.of(windows, values, build, destination.columns))
            if self._sink.replace(rows, ranges):
                self._enrolment.count_write()
            if progress:
                progress(len(rows), shares.after(windows))

        function = write if self._job.pattern else lambda windows: write(windows, Values([], self._job.read))
        return consume(
            self._resources, self._job, run_slice, ConsumerFunction(function, "chunk", {}, fails_as_a_whole=True)
        )

    def tidy(self) -> None:
        if destination := self._destination():
            self._sink.prepare(self._shape(destination.columns))
            self._sink.tidy()

    def _prepare(self, run: RunContext, build: Build | None, frames: Sequence[Frame]) -> bool:
        before = self._destination()
        known = before.columns if before else {}
        columns = self._rows.columns(self._resources.store, build, frames, known)
        table_id, target = self._sink.prepare(self._shape(columns)), self._job.load.to
        now = _Destination(table_id, columns, self._which_frames())
        if before is None or before.table_id != table_id:
            if before:
                log.warning("%s is not the table that this load wrote before, so it is filled from the start", target)
            self._enrolment.set_destination(now.text(), "start again")
            return True
        if new := sorted(columns.keys() - known):
            log.info("%s has new columns: %s", target, ", ".join(new))
        comes_again = bool(new) or now.frames != before.frames
        if now != before:
            self._enrolment.set_destination(now.text(), "replay" if comes_again else "go on")
        return comes_again

    def _which_frames(self) -> str:
        frames = self._job.frames
        return frames.frames.model_dump_json(exclude_defaults=True) if frames else ""

    def _destination(self) -> _Destination | None:
        enrolment = self._enrolment.get()
        return (
            msgspec.json.decode(enrolment.destination, type=_Destination)
            if enrolment and enrolment.destination
            else None
        )

    def _shape(self, columns: Types) -> Shape:
        main, rows = self._job.main, self._rows
        label = {_LABEL: ColumnType.TEXT} if main.label else {}
        return Shape(
            owner=f"load {main.family or main.name}/{self._job.consumer}",
            meaning=self._meaning(),
            schema=pa.schema({name: ARROW_TYPES[kind] for name, kind in (label | columns).items()}),
            identity=(*label, *rows.identity),
            time=rows.time,
            day=rows.day,
        )

    def _meaning(self) -> dict[str, str]:
        """The settings that decide what a row stands for. Those that only add rows or columns are not among them."""
        if self._job.pattern is None:
            return {"read": "event frames"}
        settings = self._job.read.model_dump(exclude={"of", "previous"}, exclude_none=True)
        settings |= self._job.load.model_dump(include={"frames", "referencing"}, exclude_none=True)
        settings = {"read": settings.pop("kind"), **settings}
        return {
            name: describe_duration(value) if isinstance(value, timedelta) else value
            for name, value in settings.items()
        }

    def _labelled(self, table: pa.Table) -> pa.Table:
        label = self._job.main.label
        return table.add_column(0, _LABEL, pa.repeat(label, len(table))) if label else table
