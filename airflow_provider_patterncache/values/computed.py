"""Values that PI works out for each step: interpolations and summaries."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice, takewhile
from typing import Any

from airflow_provider_patterncache.definitions.reading import Interpolated, Summary
from airflow_provider_patterncache.piwebapi.streams import SummaryItem, TimedItem, get_streams
from airflow_provider_patterncache.piwebapi.times import ARCHIVE_TICK, format_time
from airflow_provider_patterncache.planning.grid import Grid
from airflow_provider_patterncache.planning.spans import SECOND, Span
from airflow_provider_patterncache.values.block import Block
from airflow_provider_patterncache.values.cursor import Ask, Cursor, Rows, grouped
from airflow_provider_patterncache.values.kinds import holds_numbers, holds_text
from airflow_provider_patterncache.values.requester import Answer, Requester

Results = dict[str | None, list[TimedItem]]
"""One stream's, by measure: an item for each step."""

_TYPES = {
    "average": "Average",
    "minimum": "Minimum",
    "maximum": "Maximum",
    "range": "Range",
    "stddev": "StdDev",
    "count": "Count",
    "total": "Total",
    "percent_good": "PercentGood",
}


def read_computed(
    requester: Requester, cursors: Sequence[Cursor], budget: int | None, way: Interpolated | Summary, grid: Grid
) -> None:
    """Move each cursor on by whole steps: to its end if ``budget`` results are enough for all."""
    per_step = len(way.measures) if isinstance(way, Summary) else 1
    limit = steps_within(grid, budget and max(budget // (len(cursors) * per_step), 1))

    def request(ask: Ask, size: int) -> Answer[Results]:
        steps = _equal_steps(grid, ask.span, max(size // per_step - 1, 1))
        if isinstance(way, Summary):
            return Answer(_summaries(requester, ask, steps, way), size)
        return Answer(_interpolations(requester, ask, steps), size)

    def size(ask: Ask) -> int:
        most = requester.most_per_stream(len(ask.web_ids))
        return min(most, (ask.span.length // grid.step + 3 if way.step else 2) * per_step)

    while due := [cursor for cursor in cursors if cursor.is_open and cursor.reached < limit(cursor.span)]:
        asks: list[Ask] = []
        # PI may refuse a whole request for one summary that a stream of states cannot give.
        for numeric in (True, False):
            alike = [cursor for cursor in due if holds_numbers(cursor.attribute) == numeric]
            asks += grouped((_rest(cursor, limit(cursor.span), way), cursor) for cursor in alike)
        for ask, answer in requester.send(asks, request, size):
            _take(ask, answer.by_stream, _equal_steps(grid, ask.span, max(answer.size // per_step - 1, 1)))


def steps_within(grid: Grid, most: int | None) -> Callable[[Span], int]:
    """Gives the end of a span's first ``most`` steps."""

    @cache
    def end(span: Span) -> int:
        if most is None or span.length // grid.step < most:
            return span.end
        return max(step.end for step in islice(grid.steps(span), most))

    return end


def _rest(cursor: Cursor, limit: int, way: Interpolated | Summary) -> Span:
    return Span(cursor.reached, min(cursor.rest.end, limit) if way.step else limit)


def _equal_steps(grid: Grid, span: Span, most: int) -> list[Span]:
    """A request has one step length, in seconds, so the server's own time zone never comes into it."""
    first, *rest = islice(grid.steps(span), most)
    return [first, *takewhile(lambda step: step.length == first.length, rest)]


def _interpolations(requester: Requester, ask: Ask, steps: list[Span]) -> dict[str, Results]:
    query = {**_range(steps), "interval": f"{steps[0].length // SECOND}s"}
    found = get_streams(requester.client, "interpolated", ask.web_ids, TimedItem, **query)
    # The end comes back too, and is the next step's.
    return {web_id: {None: items[: len(steps)]} for web_id, items in found.items() if len(items) >= len(steps)}


def _summaries(requester: Requester, ask: Ask, steps: list[Span], way: Summary) -> dict[str, Results]:
    measures = list(way.measures) if holds_numbers(ask.cursors[0].attribute) else ["count"]
    # Weighted by time, Count would be a duration.
    by_event = [measure for measure in measures if way.weighting == "event" or measure == "count"]
    by_time = [measure for measure in measures if measure not in by_event]
    found: dict[str, Results] = {web_id: {} for web_id in ask.web_ids}
    for basis, wanted in (("TimeWeighted", by_time), ("EventWeighted", by_event)):
        replies = get_summaries(requester, ask.web_ids, steps, wanted, basis) if wanted else {}
        for web_id, results in replies.items():
            found[web_id] |= results
    return {
        web_id: {measure: results[measure] for measure in measures}
        for web_id, results in found.items()
        if all(len(results.get(measure, ())) == len(steps) for measure in measures)
    }


def get_summaries(
    requester: Requester, web_ids: Sequence[str], steps: list[Span], measures: Sequence[str], basis: str
) -> dict[str, Results]:
    """Of steps that are all as long."""
    query = {**_range(steps), "timeType": "EarliestTime", "calculationBasis": basis}
    if len(steps) > 1:
        query["summaryDuration"] = f"{steps[0].length // SECOND}s"
    elif basis == "EventWeighted":  # a single interval also counts an event at its end
        query["endTime"] = format_time(max(steps[0].end - ARCHIVE_TICK, steps[0].start))
    types = [_TYPES[measure] for measure in measures]
    replies = get_streams(requester.client, "summary", web_ids, SummaryItem, **query, summaryType=types)
    return {
        web_id: {measure: _of_type(items, _TYPES[measure])[: len(steps)] for measure in measures}
        for web_id, items in replies.items()
    }


def _of_type(items: list[SummaryItem], kind: str) -> list[TimedItem]:
    found = [item.timed for item in items if item.type == kind]
    if kind == "Count":  # some servers answer an interval that has no events with an error or a state
        return [item if isinstance(item.value, int | float) else TimedItem(value=0, good=True) for item in found]
    return found


def _range(steps: list[Span]) -> dict[str, Any]:
    return {"startTime": format_time(steps[0].start), "endTime": format_time(steps[-1].end), "timeZone": "UTC"}


def _take(ask: Ask, found: dict[str, Results], steps: list[Span]) -> None:
    series = [
        (cursor, measure, items) for cursor in ask.cursors for measure, items in found[cursor.attribute.web_id].items()
    ]
    times = [step.start for step in steps] * len(series)
    block = Block.of(times, [(items, holds_text(cursor.attribute)) for cursor, _, items in series])
    for place, (cursor, measure, _) in enumerate(series):
        cursor.rows.append(Rows(block, place * len(steps), (place + 1) * len(steps), measure))
    for cursor in ask.cursors:
        cursor.move_to(steps[-1].end)
