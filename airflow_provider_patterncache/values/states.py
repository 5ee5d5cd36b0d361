"""The time spent in each state. PI has no such summary, so it is worked out from the recorded values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import pyarrow as pa

from airflow_provider_patterncache.planning.grid import Grid
from airflow_provider_patterncache.planning.spans import SECOND, Span
from airflow_provider_patterncache.values.block import Block
from airflow_provider_patterncache.values.computed import steps_within
from airflow_provider_patterncache.values.cursor import Cursor, Rows
from airflow_provider_patterncache.values.recorded import read_recorded
from airflow_provider_patterncache.values.requester import Requester

_State = tuple[str, bool]
"""Its name, and whether it is good."""
_UNKNOWN: _State = "No Data", False
_RAW_VALUES_AT_A_TIME = 100_000
_STATES_PER_STEP = 4  # a guess, which only sizes the reads


def read_time_in_state(requester: Requester, cursors: Sequence[Cursor], budget: int | None, grid: Grid) -> None:
    """Move each cursor on by whole steps, holding only some of the recorded values at a time."""
    limit = steps_within(grid, budget and max(budget // (len(cursors) * _STATES_PER_STEP), 1))
    clocks = {cursor: _Clock(Span(cursor.reached, limit(cursor.span)), grid) for cursor in cursors if cursor.is_open}
    while due := [cursor for cursor, clock in clocks.items() if not (clock.is_done or cursor.fault)]:
        raws = [Cursor(cursor.attribute, clocks[cursor].rest, clocks[cursor].rest.start) for cursor in due]
        read_recorded(requester, raws, _RAW_VALUES_AT_A_TIME, with_ends=True)
        for cursor, raw in zip(due, raws, strict=True):
            cursor.fault = raw.fault
            if not raw.fault:
                clocks[cursor].take(raw)
    finished = {cursor: clock for cursor, clock in clocks.items() if not cursor.fault}
    block, first = _as_block([entry for clock in finished.values() for entry in sorted(clock.spent.items())]), 0
    for cursor, clock in finished.items():
        cursor.rows.append(Rows(block, first, first + len(clock.spent)))
        cursor.move_to(clock.rest.end)
        first += len(clock.spent)


class _Clock:
    """Adds up one stream's states as its values come."""

    def __init__(self, span: Span, grid: Grid) -> None:
        self.rest = span
        self.spent: Counter[tuple[int, _State]] = Counter()
        """Nanoseconds, by the start of the step and the state."""
        self._steps = grid.steps(span)
        self._step = Span(span.start, span.start)
        self._state: _State | None = None

    @property
    def is_done(self) -> bool:
        return self.rest.length <= 0

    def take(self, raw: Cursor) -> None:
        if self._state is None:
            self._state = _state_at(raw.previous.block, raw.previous.first) if raw.previous else _UNKNOWN
        for block, first, stop, _ in raw.rows:
            for place in range(first, stop):
                self._hold_until(block.times[place])
                self._state = _state_at(block, place)
        self._hold_until(raw.reached)

    def _hold_until(self, time: int) -> None:
        while self.rest.start < time:
            if self.rest.start >= self._step.end:
                self._step = next(self._steps)
            end = min(time, self._step.end)
            self.spent[self._step.start, self._state or _UNKNOWN] += end - self.rest.start
            self.rest = Span(end, self.rest.end)


def _state_at(block: Block, place: int) -> _State:
    value, text, state, good, *_ = (column[place] for column in block.lists)
    if state is not None or text is not None:
        return state or text or "", good
    return ("Bad" if value is None else f"{value:.17g}"), good


def _as_block(entries: list[tuple[tuple[int, _State], int]]) -> Block:
    unset = pa.array([False] * len(entries), pa.bool_())
    columns = {
        "value": pa.array([spent / SECOND for _, spent in entries], pa.float64()),
        "text": pa.nulls(len(entries), pa.string()),
        "state": pa.array([name for (_, (name, _)), _ in entries], pa.string()),
        "good": pa.array([good for (_, (_, good)), _ in entries], pa.bool_()),
        "questionable": unset,
        "substituted": unset,
    }
    return Block([start for (start, _), _ in entries], columns)
