"""Reading the streams of many matches together, in any of the ways."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from airflow_provider_patterncache.definitions.reading import Recorded, TimeInState, Way
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.piwebapi.client import Client
from airflow_provider_patterncache.planning.grid import grid_of
from airflow_provider_patterncache.planning.spans import Span, as_time
from airflow_provider_patterncache.planning.window import Window
from airflow_provider_patterncache.values.computed import read_computed
from airflow_provider_patterncache.values.cursor import Cursor
from airflow_provider_patterncache.values.probes import find_frontiers
from airflow_provider_patterncache.values.recorded import read_recorded
from airflow_provider_patterncache.values.requester import Requester
from airflow_provider_patterncache.values.series import Series
from airflow_provider_patterncache.values.states import read_time_in_state
from airflow_provider_patterncache.values.streams import Stream, StreamChoice
from airflow_provider_patterncache.values.values import Values


class Portion(NamedTuple):
    """What has been read of one match's streams: all of each over ``span``, or else ``fault`` says why not."""

    span: Span
    cursors: list[tuple[Stream, Cursor]]
    fault: str | None = None
    lacking: Mapping[str, str] = MappingProxyType({})
    """By name, why a stream was left out."""


class Reader:
    """
    :param all_streams: As for ``Requester``.
    :param leaves_out: A stream that cannot be read is no fault of its portion, if that has others.
    """

    def __init__(
        self, client: Client, way: Way, all_streams: Callable[[], Sequence[str]], *, leaves_out: bool = False
    ) -> None:
        self.way, self.grid, self._leaves_out = way, grid_of(way), leaves_out
        self.requester = Requester(client, all_streams)

    def read(
        self, wanted: Sequence[tuple[Span, Sequence[Stream]]], budget: int | None = None, *, with_ends: bool = False
    ) -> tuple[list[Portion], int]:
        """
        The first part of each span, or all of it if ``budget`` values are enough; and how many values that took.

        A stream that many matches share is fetched once.

        :param with_ends: Also find out whether values are still on their way.
        """
        shared: dict[tuple[str, Span], Cursor] = {}
        asked = []
        for span, streams in wanted:
            own = []
            is_in_vain = any(stream.fault for stream in streams) and not self._leaves_out
            for stream in () if is_in_vain else streams:
                if (attribute := stream.attribute) and not stream.fault:
                    cursor = shared.get((attribute.web_id, span))
                    if cursor is None:
                        cursor = shared[attribute.web_id, span] = Cursor(attribute, span, span.start)
                    own.append((stream, cursor))
            asked.append(own)
        if shared:
            self._move(list(shared.values()), budget, with_ends)
        portions = [self._portion(span, streams, own) for (span, streams), own in zip(wanted, asked, strict=True)]
        return portions, sum(rows.stop - rows.first for cursor in shared.values() for rows in cursor.rows)

    def series(self, portion: Portion) -> list[Series]:
        found = []
        for stream, cursor in portion.cursors:
            rows = cursor.rows_before(portion.span.end)
            if isinstance(self.way, Recorded) and self.way.previous and cursor.previous:
                rows = [cursor.previous, *rows]
            elif len(rows) > 1 and rows[0].measure:
                order = list(dict.fromkeys(each.measure for each in rows))
                rows = sorted(rows, key=lambda each: order.index(each.measure))
            assert stream.attribute is not None  # it has a cursor
            found += [Series.of(stream, stream.attribute, each, self.way) for each in rows]
        return found

    def raise_outage(self) -> None:
        """:raises RequestError: the server failed as a whole."""
        if self.requester.outage:
            raise self.requester.outage

    def _move(self, cursors: list[Cursor], budget: int | None, with_ends: bool) -> None:
        way = self.way
        if isinstance(way, Recorded):
            needed = [cursor for cursor in cursors if cursor.span.length or with_ends or way.previous]
            read_recorded(self.requester, needed, budget, with_ends=with_ends or way.previous)
            return
        if with_ends:  # first, so that a value which arrives in between is noticed by the next run
            find_frontiers(self.requester, cursors)
        if isinstance(way, TimeInState):
            read_time_in_state(self.requester, cursors, budget, self.grid)
        else:
            read_computed(self.requester, cursors, budget, way, self.grid)

    def _portion(self, span: Span, streams: Sequence[Stream], own: list[tuple[Stream, Cursor]]) -> Portion:
        faults = {stream.name: stream.fault for stream in streams} | {each.name: cursor.fault for each, cursor in own}
        lacking = {name: f"{name} could not be read: {fault}" for name, fault in faults.items() if fault}
        sound = [(stream, cursor) for stream, cursor in own if not cursor.fault]
        if lacking and not (self._leaves_out and sound):
            return Portion(span, [], next(iter(lacking.values())))
        reached = min((cursor.reached for _, cursor in sound), default=span.end)
        return Portion(Span(span.start, reached), sound, None, lacking)


def read_windows(
    client: Client, windows: Iterable[Window], attributes: Sequence[str] | None, way: Way, *, allow_missing: bool
) -> Values:
    """
    All the values of the windows, each widened to whole steps.

    :raises RequestError: the server failed as a whole.
    """
    grid, choice, wanted = grid_of(way), None, []
    windows = list(windows)
    for window in windows:
        if window.match is None:
            raise ConfigurationError("values are read from a match's attributes, so each window needs a match")
        if window.end < window.start:
            raise ConfigurationError(f"a window ends at {window.end}, before its start at {window.start}")
        choice = choice or StreamChoice(window.match.layout, attributes, way, allow_missing=allow_missing)
        wanted.append((grid.around(window.span), choice.of(window.match)))
    reader = Reader(client, way, lambda: web_ids_of(streams for _, streams in wanted))
    portions, _ = reader.read(wanted)
    reader.raise_outage()
    errors = {window.key: portion.fault for window, portion in zip(windows, portions, strict=True) if portion.fault}
    contents = [
        (window._replace(start=as_time(portion.span.start), end=as_time(portion.span.end)), reader.series(portion))
        for window, portion in zip(windows, portions, strict=True)
        if window.key not in errors
    ]
    return Values(contents, way, list(choice.aliases) if choice else [], errors)


def web_ids_of(streams: Iterable[Sequence[Stream]]) -> list[str]:
    return list({stream.attribute.web_id: None for own in streams for stream in own if stream.attribute})
