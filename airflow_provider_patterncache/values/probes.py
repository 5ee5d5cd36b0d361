"""Small questions about streams, whose answers show whether what was delivered still holds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.matching.match import Attribute
from airflow_provider_patterncache.piwebapi.streams import TimedItem, get_streams
from airflow_provider_patterncache.piwebapi.times import format_time
from airflow_provider_patterncache.planning.history import Frontier
from airflow_provider_patterncache.planning.spans import HOUR, SECOND, Span, nanoseconds
from airflow_provider_patterncache.values.block import Block, times_of
from airflow_provider_patterncache.values.computed import Results, get_summaries
from airflow_provider_patterncache.values.cursor import Ask, Cursor, grouped
from airflow_provider_patterncache.values.kinds import holds_numbers, holds_text
from airflow_provider_patterncache.values.recorded import read_recorded
from airflow_provider_patterncache.values.requester import Answer, Requester

_TRIES = 4


class Tally(NamedTuple):
    """PI's own event-weighted figures. A stream that does not hold numbers has no ``total``."""

    events: int
    total: float | None


def find_frontiers(requester: Requester, cursors: Sequence[Cursor]) -> None:
    """Give each cursor its stream's last two values, or its fault."""
    soon = nanoseconds(clock.now()) + HOUR  # a collector's clock may be ahead
    recent = Span(soon - SECOND, soon)
    probes = {cursor.attribute.web_id: Cursor(cursor.attribute, recent, recent.start) for cursor in cursors}
    suspects = []

    def request(ask: Ask, size: int) -> Answer[list[TimedItem]]:
        backwards = {"startTime": format_time(soon), "endTime": format_time(0), "maxCount": size}
        return Answer(get_streams(requester.client, "recorded", ask.web_ids, TimedItem, **backwards), size)

    while due := [probe for probe in probes.values() if probe.is_open]:
        for ask, answer in requester.send(grouped((recent, probe) for probe in due), request, lambda _: 2):
            streams = [(answer.by_stream[probe.attribute.web_id], holds_text(probe.attribute)) for probe in ask.cursors]
            block, first = Block.of(times_of([item for own, _ in streams for item in own]), streams), 0
            for probe, (own, _) in zip(ask.cursors, streams, strict=True):
                newest = block.stretch(first, first + 1) if own else None
                probe.frontier = Frontier(newest, max(block.times[first + 1], 0) if len(own) > 1 else 0)
                probe.is_done = True
                if own and not 0 < block.times[first] < recent.start:
                    suspects.append(probe)
                first += len(own)
    requester.refuse_constants(suspects)
    for cursor in cursors:
        cursor.frontier, cursor.fault = probes[cursor.attribute.web_id].frontier, probes[cursor.attribute.web_id].fault


def times_before(requester: Requester, wanted: Sequence[tuple[Attribute, int]]) -> list[int]:
    """For each stream and time, the time of its last value before that, or 0."""
    cursors = [Cursor(attribute, Span(time, time), time) for attribute, time in wanted]
    read_recorded(requester, cursors, None, with_ends=True)
    return [cursor.previous.block.times[cursor.previous.first] if cursor.previous else 0 for cursor in cursors]


def count_events(requester: Requester, wanted: Sequence[tuple[Attribute, Span]]) -> dict[tuple[str, Span], Tally]:
    """By WebID and span. A stream that PI will not summarise is left out."""
    cursors = {(attribute.web_id, span): Cursor(attribute, span, span.start) for attribute, span in wanted}
    tallies = {}

    def request(ask: Ask, size: int) -> Answer[Results]:
        measures = ["count", "total"] if holds_numbers(ask.cursors[0].attribute) else ["count"]
        return Answer(get_summaries(requester, ask.web_ids, [ask.span], measures, "EventWeighted"), size)

    def size(ask: Ask) -> int:
        return requester.most_per_stream(1) * 4  # a summary that fails is no reason to read fewer values

    for _ in range(_TRIES):
        asks: list[Ask] = []
        for numeric in (True, False):
            alike = [each for each in cursors.values() if each.is_open and holds_numbers(each.attribute) == numeric]
            asks += grouped((cursor.span, cursor) for cursor in alike)
        for ask, answer in requester.send(asks, request, size):
            for cursor in ask.cursors:
                cursor.is_done = True
                if tally := _tally(answer.by_stream[cursor.attribute.web_id]):
                    tallies[cursor.attribute.web_id, cursor.span] = tally
    return tallies


def _tally(results: Results) -> Tally | None:
    if any(len(items) != 1 for items in results.values()):
        return None
    events = int(results["count"][0].value)
    if "total" not in results or not events:
        return Tally(events, None)
    total = results["total"][0].value
    return Tally(events, total if isinstance(total, int | float) else None)
