"""The values of one reply, decoded once into Arrow."""

from __future__ import annotations

import json
import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_patterncache.piwebapi.streams import TimedItem, error_text
from airflow_provider_patterncache.planning.spans import HOUR, MICROSECOND
from airflow_provider_patterncache.planning.stretches import DIGESTS, Stretch

TIME = pa.timestamp("ns", "UTC")
NO_TIME = -(2**63)
"""In place of a time that is missing or cannot be read."""

_NUMBERS = {float, int}
_NOT_NUMBERS = {"NaN", "Infinity", "-Infinity"}
_EXACT_UP_TO = 2**53
_ROUNDING_BITS = 12  # PI's sums may differ in these from one request to the next
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0xD6E8FEB86659FD93], np.uint64)


class Cell(NamedTuple):
    value: float | None = None
    text: str | None = None
    state: str | None = None
    good: bool = False


class Block:
    """The values of some streams, one after the other, each in order of time."""

    def __init__(self, times: list[int], columns: dict[str, Any]) -> None:
        self.times = times
        """Nanoseconds since 1970."""
        self.table = pa.table({"time": pa.array(times, pa.int64()), **columns})

    @classmethod
    def of(cls, times: list[int], streams: Sequence[tuple[list[TimedItem], bool]]) -> Block:
        """From each stream's items, and whether its attribute holds text."""
        items = [item for own, _ in streams for item in own]
        values, good = [item.value for item in items], [item.good is True for item in items]
        texts: list[str | None] | None = None
        states: list[str | None] | None = None
        first = 0
        for own, holds_text in streams:
            stop = first + len(own)
            if not _are_plain_numbers(own, values[first:stop], good[first:stop]):
                texts, states = texts or [None] * len(items), states or [None] * len(items)
                for place, item in enumerate(own, first):
                    values[place], texts[place], states[place], good[place] = _cell(item, holds_text)
            first = stop
        return cls(
            times,
            {
                "value": pa.array(values, pa.float64()),
                "text": pa.array(texts, pa.string()) if texts else pa.nulls(len(items), pa.string()),
                "state": pa.array(states, pa.string()) if states else pa.nulls(len(items), pa.string()),
                "good": pa.array(good, pa.bool_()),
                "questionable": pa.array([item.questionable is True for item in items], pa.bool_()),
                "substituted": pa.array([item.substituted is True for item in items], pa.bool_()),
            },
        )

    @cached_property
    def lists(self) -> list[list[Any]]:
        """``value``, ``text``, ``state`` and the three flags, as Python's values."""
        return [
            column.to_pylist() if column.null_count else column.to_numpy().tolist() for column in self.table.columns[1:]
        ]

    def stretch(self, first: int, stop: int, *, is_single: bool = False) -> Stretch:
        """The fingerprint of those rows. ``is_single`` says that PI holds them as 32-bit floats."""
        goods, digests = self._running_sums
        numbers = self._numbers[first:stop]
        start, last = self.times[first], self.times[stop - 1]
        return Stretch(
            start - start % MICROSECOND,
            last - last % MICROSECOND + MICROSECOND,
            stop - first,
            goods[stop] - goods[first],
            math.fsum(np.float32(numbers).tolist() if is_single else numbers),  # type: ignore[arg-type]
            (digests[stop] - digests[first]) % DIGESTS,
        )

    def cut(self, first: int, stop: int, edges: Sequence[int] = ()) -> Iterator[tuple[int, int]]:
        """Those rows in runs that cross neither a whole hour nor one of the sorted ``edges``."""
        while first < stop:
            time = self.times[first]
            edge = time - time % HOUR + HOUR
            if (place := bisect_left(edges, time + 1)) < len(edges):
                edge = min(edge, edges[place])
            end = bisect_left(self.times, edge, first + 1, stop)
            yield first, end
            first = end

    @cached_property
    def _numbers(self) -> Any:
        return memoryview(np.clip(self.table["value"].fill_null(0.0).to_numpy(), -1e300, 1e300))

    @cached_property
    def _running_sums(self) -> tuple[memoryview, memoryview]:
        """Of the good values and of a hash of each row, so that any run's sum is one subtraction."""
        good, questionable, substituted = (column.to_numpy().astype(np.uint64) for column in self.table.columns[4:])
        rest = (
            good
            + 2 * questionable
            + 4 * substituted
            + (self._checksums("text") << 3)
            + (self._checksums("state") << 31)
        )
        bits = (self.table["value"].fill_null(0.0).to_numpy() + 0.0).view(np.uint64) >> _ROUNDING_BITS
        mixed = np.zeros(len(self.times), np.uint64)
        for part, mixer in zip((self.table["time"].to_numpy().view(np.uint64), bits, rest, rest), _MIXERS, strict=True):
            mixed = (mixed ^ part) * mixer
            mixed ^= mixed >> 32
        zero = np.zeros(1, np.uint64)
        return np.concatenate([zero, good]).cumsum().data, np.concatenate([zero, mixed >> 32]).cumsum().data

    def _checksums(self, name: str) -> np.ndarray:
        column = self.table[name]
        if column.null_count == len(column):
            return np.zeros(len(column), np.uint64)
        encoded = column.combine_chunks().dictionary_encode(null_encoding="encode")
        sums = [0 if text is None else crc32(text.encode()) + 1 for text in encoded.dictionary.to_pylist()]
        return np.take(np.array(sums, np.uint64), np.asarray(encoded.indices))


def times_of(items: Sequence[TimedItem]) -> list[int]:
    try:
        parsed = pc.cast(pa.array([item.timestamp for item in items], pa.string()), TIME)
    except pa.ArrowInvalid:
        if len(items) == 1:
            return [NO_TIME]
        return times_of(items[: len(items) // 2]) + times_of(items[len(items) // 2 :])
    return list(parsed.cast(pa.int64()).fill_null(NO_TIME).to_numpy().tolist())


def _are_plain_numbers(items: list[TimedItem], values: list[Any], good: list[bool]) -> bool:
    """Nearly every stream is, and then no value needs a look of its own."""
    kinds = set(map(type, values))
    if not kinds <= _NUMBERS or not all(good) or any([item.errors or item.web_exception for item in items]):  # noqa: C419
        return False
    return int not in kinds or max(map(abs, values)) <= _EXACT_UP_TO


def _cell(item: TimedItem, holds_text: bool) -> Cell:
    value = item.value
    if error := item.error:
        return Cell(state=error)
    if isinstance(value, dict):
        if "Errors" in value:
            return Cell(state=error_text(value))
        state, code = str(value.get("Name")), value.get("Value")
        if value.get("IsSystem") or not item.good:
            return Cell(state=state)
        return Cell(code if isinstance(code, int) else None, None, state, True)
    if isinstance(value, str):
        if not item.good or (value in _NOT_NUMBERS and not holds_text):
            return Cell(state=value)
        return Cell(text=value, good=True)
    if value is None or not item.good:
        return Cell()
    if isinstance(value, list):
        return Cell(text=json.dumps(value, ensure_ascii=False), good=True)
    return Cell(float(value), None if float(value) == value else str(value), None, True)
