"""The values of some windows, as records, as an Arrow table or as a pandas frame."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from airflow_provider_patterncache.definitions.reading import Way
from airflow_provider_patterncache.exceptions import ConfigurationError, UnknownNameError
from airflow_provider_patterncache.matching.columns import ColumnType
from airflow_provider_patterncache.planning.spans import as_time
from airflow_provider_patterncache.planning.window import Window

if TYPE_CHECKING:
    # DAG files import this module for their annotations, and parsing one should not load Arrow.
    import pandas
    import pyarrow as pa

    from airflow_provider_patterncache.values.series import Series


class Record(NamedTuple):
    """
    One value of one match.

    A digital state has its name in ``state`` and its code in ``value``. A bad value has ``good`` false and
    no ``value``, with the reason, such as ``Shutdown``, in ``state``.
    """

    key: str
    frame_id: str | None
    element_id: str
    attribute: str
    """Such as ``pump__flow`` or, for a summary, ``pump__flow__average``."""
    time_ns: int
    time: datetime
    value: Any
    state: str | None
    good: bool
    questionable: bool
    substituted: bool
    text: str | None = None
    unit: str | None = None


class Values:
    """
    The records of some windows: by window, then attribute, then time.

    ``errors`` has the reason, by key, for each window with a stream that could not be read to its end. Such
    a window is not in ``windows`` and gives no records, and its watermark must stay.
    """

    def __init__(
        self,
        contents: Sequence[tuple[Window, list[Series]]],
        way: Way,
        names: Sequence[str] = (),
        errors: Mapping[str, str] | None = None,
        lacking: Mapping[str, Container[str]] | None = None,
    ) -> None:
        self.lacking = lacking or {}
        """Only for loads: by key, the streams that a window goes on without."""
        self.errors = dict(errors or {})
        self.contents, self._way, self._names = contents, way, names

    @cached_property
    def windows(self) -> list[Window]:
        return [window for window, _ in self.contents]

    def of(self, window: Window) -> Values:
        """Those of one window."""
        if window.key in self.errors:
            return Values([], self._way, self._names, {window.key: self.errors[window.key]})
        if window.key not in self._by_key:
            raise UnknownNameError(f"these values have no window for {window}")
        own = self._by_key[window.key]
        return Values([each for each in own if each[0].span == window.span] or own, self._way, self._names)

    def __len__(self) -> int:
        return sum(series.size for _, own in self.contents for series in own)

    def __iter__(self) -> Iterator[Record]:
        for window, own in self.contents:
            key, frame_id = window.match.key if window.match else "", window.frame.id if window.frame else None
            for series in own:
                yield from _records((key, frame_id, series.element_id, series.name), series)

    def to_arrow(self) -> pa.Table:
        """A row per record. The columns and their types are the same whatever the data."""
        from airflow_provider_patterncache.values.tables import long_table

        return long_table(self.contents)

    def to_pandas(self) -> pandas.DataFrame:
        """``to_arrow`` as a pandas frame. Needs the ``pandas`` extra."""
        try:
            import pandas
        except ImportError as error:
            raise ConfigurationError("this needs 'airflow-provider-patterncache[pandas]' installed") from error
        import pyarrow as pa

        # Left to itself, pandas would choose another type for text that is all missing.
        return self.to_arrow().to_pandas(types_mapper={pa.string(): pandas.StringDtype("pyarrow")}.get)

    def wide(self) -> pa.Table:
        """A row per match and step, with ``key``, ``frame_id``, ``time`` and a column for each attribute."""
        from airflow_provider_patterncache.values.tables import wide_table

        return wide_table(self.contents, self._way, self._names)[0]

    @cached_property
    def _by_key(self) -> dict[str, list[tuple[Window, list[Series]]]]:
        found: dict[str, list[tuple[Window, list[Series]]]] = {}
        for content in self.contents:
            found.setdefault(content[0].key, []).append(content)
        return found


def _records(head: tuple[str, str | None, str, str], series: Series) -> Iterator[Record]:
    block, first, stop, _ = series.rows
    times = block.times[first:stop]
    numbers, texts, states, *flags = (column[first:stop] for column in block.lists)
    kind, is_converted = ColumnType.of(series.type), (series.factor, series.offset) != (1, 0)
    for time, value, text, state, good, questionable, substituted in zip(
        times, numbers, texts, states, *flags, strict=True
    ):
        if is_converted and value is not None:
            value, text = value * series.factor + series.offset, None
        elif text is not None:
            value = text if value is None else int(text)
        elif kind is not ColumnType.FLOAT and value is not None:
            value = _as_held(value, kind)
        yield Record(*head, time, as_time(time), value, state, good, questionable, substituted, text, series.unit)


def _as_held(number: float, kind: ColumnType) -> float:
    if kind is ColumnType.BOOLEAN:
        return bool(number)
    return int(number) if number.is_integer() else number
