"""Values and summaries as consumers get them, against the same streams read one at a time."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from statistics import median_low
from typing import NamedTuple

from more_itertools import map_reduce

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.definitions.reading import Recorded, Summary, Way
from airflow_provider_patterncache.diagnosis.verify.findings import Finding
from airflow_provider_patterncache.diagnosis.verify.streams import (
    MOST_VALUES,
    Event,
    Sampled,
    Summarised,
    between,
    recorded,
)
from airflow_provider_patterncache.exceptions import RequestError
from airflow_provider_patterncache.matching.match import Attribute
from airflow_provider_patterncache.piwebapi.client import Client, resource
from airflow_provider_patterncache.piwebapi.replies import Items
from airflow_provider_patterncache.planning.spans import SECOND, Span, as_time, nanoseconds
from airflow_provider_patterncache.planning.window import Window
from airflow_provider_patterncache.values.kinds import holds_numbers
from airflow_provider_patterncache.values.reader import read_windows
from airflow_provider_patterncache.values.values import Record

log = logging.getLogger(__name__)

_NAMES, _STREAMS_PER_NAME, _VALUES_PER_STREAM = 3, 5, 100
_SUMMARY = Summary(of=["average", "minimum", "maximum"])

_Judge = Callable[[Attribute, Span, list[Record] | None], bool | None]
"""Given a stream's records, or ``None`` if they could not be read: whether a single read agrees, if that can tell."""


class Group(NamedTuple):
    """One attribute of several matches, and a stretch of time in which they have some values, but not too many."""

    streams: list[Sampled]
    span: Span


def choose_groups(client: Client, sampled: Sequence[Sampled]) -> list[Group]:
    """:raises RequestError: none of the streams that were tried could be read."""
    points_first = sorted(sampled, key=lambda stream: stream.attribute.plug_in != "PI Point")
    groups, errors = [], []
    for streams in list(map_reduce(points_first, lambda stream: stream.name).values())[:_NAMES]:
        spans = {}
        for stream in streams[:_STREAMS_PER_NAME]:
            try:
                if span := _lately(client, stream.attribute):
                    spans[stream] = span
            except RequestError as error:  # one dead point says nothing about the server
                errors.append(error)
        if spans:
            end, length = median_low(span.end for span in spans.values()), min(span.length for span in spans.values())
            groups.append(Group(list(spans), Span(end - length, end)))
    if errors and not groups:
        raise errors[0]
    return groups


def _lately(client: Client, attribute: Attribute) -> Span | None:
    """In whole seconds, and short of the newest value, since compression may yet drop that."""
    events = recorded(client, attribute, nanoseconds(clock.now()), 0, _VALUES_PER_STREAM)
    seconds = sorted({time // SECOND * SECOND for time in sorted(event.time for event in events)[:-1] if time})
    return Span(seconds[0], seconds[-1]) if len(seconds) > 1 else None


def check_values(client: Client, groups: Sequence[Group]) -> Finding:
    def agrees(attribute: Attribute, span: Span, records: list[Record] | None) -> bool | None:
        events = recorded(client, attribute, *span)
        if len(events) == MOST_VALUES:
            return None
        events = [event for event in events if span.start <= event.time < span.end]
        if records is None or len(records) != len(events):
            return False
        return all(_is_same(record, event, attribute) for record, event in zip(records, events, strict=True))

    verdicts = list(_compare(client, groups, Recorded(), agrees))
    return Finding.of("values", verdicts.count(False), len(verdicts), "streams whose recorded values were read again")


def check_summaries(client: Client, groups: Sequence[Group]) -> Finding:
    def agrees(attribute: Attribute, span: Span, records: list[Record] | None) -> bool | None:
        wanted = resource(f"streams/{attribute.web_id}/summary", **between(*span), summaryType=_SUMMARY.of)
        try:
            singly = {item.type.lower(): item.value for item in client.get(wanted, Items[Summarised]).items or ()}
        except RequestError:
            if records is None:  # PI will not summarise it either way
                return None
            raise
        in_bulk = dict(zip(_SUMMARY.measures, records or (), strict=False))
        if not set(_SUMMARY.of) <= in_bulk.keys() & singly.keys():
            return False
        return all(_has_value(in_bulk[measure], singly[measure], attribute) for measure in _SUMMARY.of)

    numeric = [Group([each for each in streams if holds_numbers(each.attribute)], span) for streams, span in groups]
    verdicts = list(_compare(client, numeric, _SUMMARY, agrees))
    return Finding.of("summaries", verdicts.count(False), len(verdicts), "streams whose summaries were read again")


def _compare(client: Client, groups: Sequence[Group], way: Way, agrees: _Judge) -> Iterator[bool]:
    """Read each group as a consumer does, and give the verdict on each of its streams that has one."""
    for streams, span in groups:
        if not streams:
            continue
        windows = [Window(as_time(span.start), as_time(span.end), stream.match) for stream in streams]
        values = read_windows(client, windows, [streams[0].name], way, allow_missing=False)
        for stream, window in zip(streams, windows, strict=True):
            error = values.errors.get(window.key)
            verdict = agrees(stream.attribute, span, None if error else list(values.of(window)))
            if verdict is False:
                what = f"{stream.name} of {stream.match}, from {window.start} to {window.end}"
                log.info("%s: the %s read in bulk %s", what, way.kind, f"failed: {error}" if error else "differs")
            if verdict is not None:
                yield verdict


def _is_same(record: Record, event: Event, attribute: Attribute) -> bool:
    return 0 <= record.time_ns - event.time < 1000 and _has_value(record, event, attribute)


def _has_value(record: Record, event: Event, attribute: Attribute) -> bool:
    if not record.good:
        return event.number is None or not math.isfinite(event.number)
    if event.number is not None and not isinstance(record.value, str):
        return math.isclose(record.value, event.number * attribute.factor + attribute.offset, abs_tol=1e-12)
    if isinstance(event.value, dict):
        return bool(record.state == event.value.get("Name"))
    return bool(event.good and (record.value == event.value or not isinstance(event.value, str | bool)))
