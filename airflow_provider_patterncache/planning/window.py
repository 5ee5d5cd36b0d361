"""A stretch of time to process, and the values recorded in it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from airflow_provider_patterncache.basics.clock import to_microseconds
from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.exceptions import ConfigurationError, UnknownNameError
from airflow_provider_patterncache.matching.frame import Frame
from airflow_provider_patterncache.matching.match import Layout, Match

if TYPE_CHECKING:
    import pandas


MISSING = ""
"""In place of the WebID of an attribute that its element lacks."""


class Window(NamedTuple):
    """``[start, end)`` of one match, one event frame, or one of each."""

    start: datetime
    end: datetime
    match: Match | None = None
    frame: Frame | None = None
    closing: bool = False
    """An empty window that only tells of a frame's end, which came to be known after it was read past it."""

    @property
    def key(self) -> str:
        """The key of its watermark."""
        match_key = self.match.key if self.match else ""
        return self.frame.key(match_key, closing=self.closing) if self.frame else match_key

    @property
    def span(self) -> Span:
        return Span(to_microseconds(self.start) * 1000, to_microseconds(self.end) * 1000)

    def __str__(self) -> str:
        frame = self.frame and f"frame '{self.frame.name}'"
        return ", ".join(str(part) for part in (frame, self.match) if part)


class Span(NamedTuple):
    """``[start, end)`` in nanoseconds since 1970. AF keeps times to 100 ns, and ``datetime`` only to 1,000."""

    start: int
    end: int


class Sample(NamedTuple):
    """One recorded value of a stream."""

    time_ns: int
    time: datetime
    value: Any
    state: str | None
    good: bool
    questionable: bool
    substituted: bool


class Record(NamedTuple):
    """
    One recorded value of one match.

    A digital state has its name in ``state`` and its code in ``value``. A bad value has ``good`` false and
    no ``value``, with the reason, such as ``Shutdown``, in ``state``.
    """

    key: str
    frame_id: str | None
    element_id: str
    attribute: str
    """Role and alias, as in ``pump__flow``."""
    time_ns: int
    time: datetime
    value: Any
    state: str | None
    good: bool
    questionable: bool
    substituted: bool


def stream_aliases(layout: Layout, named: Sequence[str] | None) -> list[tuple[str, str]]:
    """The (role, alias) pairs to read: those named, or else all that do not say ``value: true``."""
    known = {f"{role}__{alias}": (role, alias) for role, aliases in layout.aliases.items() for alias in aliases}
    if named is None:
        streams = [(role, alias) for role, alias in known.values() if not layout.aliases[role][alias]]
        if not streams:
            raise ConfigurationError("there are no values to read: give a role 'attributes', without 'value: true'")
        return streams
    for name in named:
        if name not in known:
            raise UnknownNameError(f"unknown attribute '{name}'{suggest(name, known)}")
    return [known[name] for name in dict.fromkeys(named)]


def streams_of(window: Window, aliases: Sequence[tuple[str, str]]) -> Iterator[tuple[str, str, str]]:
    """Element GUID, attribute and WebID (or ``MISSING``) of each stream of the match's filled roles."""
    for role, alias in aliases:
        if element := window.match[role] if window.match else None:
            attribute = element.attributes[alias]
            yield element.id, f"{role}__{alias}", attribute.web_id if attribute else MISSING


class Values:
    """
    The records of some windows: by window, then attribute, then time.

    ``errors`` has the reason, by key, for each window with a stream that could not be read to its end. Such
    a window gives no records at all, and its watermark must stay.
    """

    def __init__(
        self, windows: Sequence[Window], aliases: Sequence[tuple[str, str]], streams: Mapping[str, list[Sample] | str]
    ) -> None:
        self.errors = {
            window.key: f"{attribute} could not be read: {fault}"
            for window in windows
            for _, attribute, web_id in streams_of(window, aliases)
            if isinstance(fault := streams[web_id], str)
        }
        self.windows = [window for window in windows if window.key not in self.errors]
        self._aliases, self._streams = aliases, streams

    def of(self, window: Window) -> Values:
        """Those of one window."""
        return Values([window], self._aliases, self._streams)

    def __iter__(self) -> Iterator[Record]:
        for head, samples in self._runs():
            yield from (Record._make(head + sample) for sample in samples)

    def __len__(self) -> int:
        return sum(len(samples) for _, samples in self._runs())

    def to_pandas(self) -> pandas.DataFrame:
        """A frame with a row per record, whose ``time`` keeps nanoseconds. Needs the ``pandas`` extra."""
        try:
            import pandas
        except ImportError as error:
            raise ConfigurationError("this needs 'airflow-provider-patterncache[pandas]' installed") from error
        frame = pandas.DataFrame(list(self), columns=list(Record._fields))
        frame["time"] = pandas.to_datetime(frame.pop("time_ns").astype("int64"), unit="ns", utc=True)
        return frame

    def _runs(self) -> Iterator[tuple[tuple[Any, ...], Sequence[Any]]]:
        for window in self.windows:
            span = window.span
            for element_id, attribute, web_id in streams_of(window, self._aliases):
                samples = self._streams[web_id]
                first, stop = (bisect_left(samples, edge, key=itemgetter(0)) for edge in span)
                match_key = window.match and window.match.key
                yield (match_key, window.frame and window.frame.id, element_id, attribute), samples[first:stop]
