"""Recorded values, many streams per request, with none skipped and none twice."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from more_itertools import divide
from msgspec import Struct

from airflow_provider_patterncache.basics.parallel import ordered_map
from airflow_provider_patterncache.exceptions import EndpointError, LoginRefusedError, RequestError, UnavailableError
from airflow_provider_patterncache.piwebapi.client import Client, resource
from airflow_provider_patterncache.piwebapi.current import TimedValue
from airflow_provider_patterncache.piwebapi.lookup import selected
from airflow_provider_patterncache.piwebapi.replies import Items, WebException
from airflow_provider_patterncache.piwebapi.times import format_time, parse_time
from airflow_provider_patterncache.piwebapi.webids import id_only
from airflow_provider_patterncache.planning.window import Sample, Span

_STREAMS_PER_REQUEST = 45  # keeps a URL under 4 KB
_VALUES_PER_REQUEST = 100_000  # the server's cap, 150,000 by default, may count all streams together
_FEWEST_PER_REQUEST = 100
_MOST_FAILURES_IN_A_ROW = 7  # any more is an outage, not a bad stream
_MARGIN = 1_000_000  # the archive rounds times to about 15 microseconds, so ask for a millisecond more
_VALUE_FIELDS = ("Timestamp", "Value", "Good", "Questionable", "Substituted", "Errors", "WebException")


class _Stream(Struct, rename="pascal"):
    web_id: str = ""
    items: list[TimedValue] | None = None
    web_exception: WebException | None = None


class _Ask(NamedTuple):
    spans: dict[str, Span]
    """What is still to be read of each stream."""
    too_few: int = 0
    """A ``maxCount`` with which this stream got nowhere."""


def read_recorded(client: Client, spans: Mapping[str, Span]) -> dict[str, list[Sample] | str]:
    """By WebID, every sample in the span in order, or else the reason why that stream could not be read."""
    return _Reading(client, spans).run()


class _Reading:
    def __init__(self, client: Client, spans: Mapping[str, Span]) -> None:
        self._client = client
        self._spans = spans
        self._budget = _VALUES_PER_REQUEST
        self._samples: dict[str, list[Sample]] = {web_id: [] for web_id in spans}
        self._faults: dict[str, str] = {}
        self._failures_in_a_row = 0

    def run(self) -> dict[str, list[Sample] | str]:
        asks = list(_grouped({web_id: span for web_id, span in self._spans.items() if span.start < span.end}))
        while asks:
            asks = list(chain.from_iterable(ordered_map(self._ask, asks, self._client.endpoint.max_requests)))
        return {**self._samples, **self._faults}

    def _ask(self, ask: _Ask) -> list[_Ask]:
        """Make one request, and return what is left to ask."""
        try:
            streams, count = self._within_cap(ask)
        except RequestError as error:
            self._failures_in_a_row += isinstance(error, UnavailableError)
            if not _is_about_a_stream(error) or self._failures_in_a_row > _MOST_FAILURES_IN_A_ROW:
                raise
            if len(ask.spans) > 1:  # one bad stream can fail the whole call
                return [_Ask(dict(half)) for half in divide(2, ask.spans.items())]
            self._faults |= dict.fromkeys(ask.spans, str(error))
            return []
        self._failures_in_a_row = 0
        alone, rest = [], {}
        for web_id, span in ask.spans.items():
            values = streams.get(web_id)
            if values is None:
                alone.append(_Ask({web_id: span}))  # by itself it gets a status, and retries
            elif fault := next(filter(None, (value.errors or value.web_exception for value in values)), None):
                self._faults[web_id] = str(fault)
            elif (reached := self._take(web_id, values, span, truncated=len(values) >= count)) == span.start:
                alone.append(_Ask({web_id: span}, count))  # a whole reply at one time, or before the span
            elif reached < span.end:
                rest[web_id] = Span(reached, span.end)
        return [*alone, *_grouped(rest)]

    def _take(self, web_id: str, values: list[TimedValue], span: Span, *, truncated: bool) -> int:
        """Keep the samples that are complete, and return the time up to which they are."""
        samples = list(map(_sample, values))
        # Truncation is silent, and may fall between values that share a time: read that time again.
        reached = min(max(samples[-1].time_ns, span.start), span.end) if truncated else span.end
        self._samples[web_id] += (sample for sample in samples if span.start <= sample.time_ns < reached)
        return reached

    def _within_cap(self, ask: _Ask) -> tuple[dict[str, list[TimedValue]], int]:
        """The reply and its ``maxCount``, which comes down until the server takes it."""
        count = max(self._budget // len(ask.spans), ask.too_few * 4, 2)
        while True:
            try:
                streams = self._request(ask.spans, count)
            except RequestError as error:
                least = ask.too_few or _FEWEST_PER_REQUEST // len(ask.spans)
                if error.status != 400 or count <= least + 1:
                    raise
                count = (count + least + 1) // 2
            else:
                self._budget = min(self._budget, count * len(ask.spans))
                return streams, count

    def _request(self, spans: dict[str, Span], count: int) -> dict[str, list[TimedValue]]:
        query = {
            "startTime": format_time(min(span.start for span in spans.values()) - _MARGIN),
            "endTime": format_time(max(span.end for span in spans.values()) + _MARGIN),
            "boundaryType": "Inside",
            "maxCount": count,
        }
        if len(spans) == 1:
            (web_id,) = spans
            wanted = resource(f"streams/{web_id}/recorded", **query, selectedFields=selected("Items.", _VALUE_FIELDS))
            return {web_id: self._client.get(wanted, Items[TimedValue]).items or []}
        fields = selected("Items.", ["WebId", "WebException", *(f"Items.{field}" for field in _VALUE_FIELDS)])
        wanted = resource("streamsets/recorded", **query, selectedFields=fields, webIdType="IDOnly", webId=list(spans))
        return {
            id_only(stream.web_id): stream.items
            for stream in self._client.get(wanted, Items[_Stream]).items or ()
            if stream.items is not None and not stream.web_exception
        }


def _grouped(spans: Mapping[str, Span]) -> Iterator[_Ask]:
    """A request has one time range, so streams share one only if it is at most twice their own."""
    group: dict[str, Span] = {}
    start = end = shortest = 0
    for web_id, span in sorted(spans.items(), key=lambda item: item[1]):
        length = span.end - span.start
        end, shortest = max(end, span.end), min(shortest, length)
        if not group or len(group) == _STREAMS_PER_REQUEST or end - start > 2 * shortest:
            if group:
                yield _Ask(group)
            group, (start, end), shortest = {}, span, length
        group[web_id] = span
    if group:
        yield _Ask(group)


def _is_about_a_stream(error: RequestError) -> bool:
    if isinstance(error, LoginRefusedError):
        return error.status == 403  # no right to that point's data
    return not isinstance(error, EndpointError) and error.status not in (None, 429, 503)


def _sample(found: TimedValue) -> Sample:
    value, state, good = found.value, None, bool(found.good)
    if isinstance(value, dict):
        good = good and not value.get("IsSystem") and "Errors" not in value
        state = value.get("Name") or str(value.get("Errors"))
        value = value.get("Value")
    elif not good and isinstance(value, str):
        state = value
    flags = (good, bool(found.questionable), bool(found.substituted))
    return Sample(*parse_time(found.timestamp), value if good else None, state, *flags)
