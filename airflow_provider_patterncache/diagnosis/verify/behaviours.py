"""What this server does where AVEVA's documents leave a doubt, and the provider depends on the answer."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar

from airflow_provider_patterncache.diagnosis.verify.findings import Finding, Result
from airflow_provider_patterncache.diagnosis.verify.streams import Event, Summarised, between, newest, recorded
from airflow_provider_patterncache.exceptions import RequestError
from airflow_provider_patterncache.matching.match import Attribute
from airflow_provider_patterncache.piwebapi.client import Client, resource
from airflow_provider_patterncache.piwebapi.replies import Items

log = logging.getLogger(__name__)
T = TypeVar("T")

_MILLISECOND = 10**6
_SECOND = 10**9
_HOUR = 3600 * _SECOND
_ENOUGH = 8
"""Values in a row: a range is cut between the second and third from each end."""


class _NoExampleError(Exception):
    """None of the sample's streams can show it."""


class Behaviours:
    """Each is tried through a stream set, as consumers read, and held against a plain forward read of one stream."""

    def __init__(self, client: Client, streams: Sequence[Attribute]) -> None:
        self._client = client
        self._points = [attribute for attribute in streams if attribute.plug_in == "PI Point"]

    def checks(self) -> dict[str, Callable[[], Finding]]:
        tests = {
            "snapshot": (self._snapshot, "recorded values end with the newest one"),
            "backwards read": (self._backwards, "an end before the start gives the newest values first"),
            "outside boundary": (self._outside, "boundaryType=Outside adds the nearest value beyond each end"),
            "count and total": (self._tally, "event-weighted Count and Total are those of the recorded values"),
            "PI points": (self._names_points, "DataReference.PIPoint says which point an attribute reads"),
        }
        checks = {name: _as_check(name, test, claim) for name, (test, claim) in tests.items()}
        return checks | {"empty lists": self._empty_lists}

    @cached_property
    def _history(self) -> tuple[Attribute, list[Event]]:
        """A stream with some good numbers in a row, well apart and behind its newest value, which may yet go."""
        for attribute in self._points[:3]:
            try:
                end = newest(self._client, attribute).time
                for hours in (1, 24 * 7, 24 * 3650):
                    events = recorded(self._client, attribute, max(end - hours * _HOUR, 0), end, 100)[:-1]
                    for first in range(len(events) - _ENOUGH + 1):
                        if _is_plain(run := events[first : first + _ENOUGH]):
                            return attribute, run
            except RequestError as error:
                log.info("a stream is passed over, because %s", error)
        raise _NoExampleError

    @property
    def _range(self) -> tuple[int, int]:
        """Neither end is on a value, so it does not matter which side such a value falls on."""
        times = [event.time for event in self._history[1]]
        return (times[1] + times[2]) // 2, (times[-3] + times[-2]) // 2

    def _in_set(self, route: str, shape: type[T], start: int, end: int, **parameters: Any) -> list[T]:
        wanted = resource(f"streamsets/{route}", webId=self._history[0].web_id, **between(start, end), **parameters)
        streams = self._client.get(wanted, Items[Items[shape]]).items or []  # type: ignore[valid-type]
        return [item for stream in streams for item in stream.items or ()]

    def _snapshot(self) -> bool:
        time = newest(self._client, self._history[0]).time
        found = self._in_set("recorded", Event, time - _MILLISECOND, time + _HOUR, maxCount=100)
        return any(event.time >= time for event in found)

    def _backwards(self) -> bool:
        found = self._in_set("recorded", Event, self._range[1], 0, maxCount=3)
        return _same([event.time for event in found], [event.time for event in self._history[1][-3:-6:-1]])

    def _outside(self) -> bool:
        found = self._in_set("recorded", Event, *self._range, boundaryType="Outside", maxCount=100)
        return _same([event.time for event in found], [event.time for event in self._history[1][1:-1]])

    def _tally(self) -> bool:
        asked: dict[str, Any] = {"summaryType": ["Count", "Total"], "calculationBasis": "EventWeighted"}
        found = {item.type: item.value.number for item in self._in_set("summary", Summarised, *self._range, **asked)}
        numbers = [event.number or 0 for event in self._history[1][2:-2]]
        total, slack = found.get("Total"), 1e-6 * sum(map(abs, numbers))  # a Float32 point is rounded in JSON
        if total is not None and math.isclose(total, sum(numbers), abs_tol=slack):
            return _same(found.get("Count"), len(numbers))
        return _same(total, sum(numbers))

    def _names_points(self) -> bool:
        if not self._points:
            raise _NoExampleError
        return any(attribute.point is not None for attribute in self._points)

    def _empty_lists(self) -> Finding:
        try:
            start = self._range[0]
        except _NoExampleError:
            return _not_seen("empty lists")
        fields = "Items.WebId;Items.Items.Timestamp;Items.WebException;WebException"
        self._in_set("recorded", Event, start, start + _MILLISECOND // 10, selectedFields=fields)
        seen = "left out, which is handled" if self._client.omits_empty_items else "sent"
        return Finding("empty lists", Result.OK, f"an empty Items is {seen}")


def _as_check(name: str, test: Callable[[], bool], claim: str) -> Callable[[], Finding]:
    def check() -> Finding:
        try:
            holds = test()
        except _NoExampleError:
            return _not_seen(name)
        return Finding(name, Result.OK, claim) if holds else Finding(name, Result.DIFFERS, f"not true here: {claim}")

    return check


def _not_seen(name: str) -> Finding:
    return Finding(name, Result.NOT_SEEN, "the sample has no PI point with a history of numbers")


def _is_plain(events: Sequence[Event]) -> bool:
    gaps = [later.time - earlier.time for earlier, later in pairwise(events)]
    return min(gaps) >= _MILLISECOND and all(event.number is not None for event in events)


def _same(found: object, expected: object) -> bool:
    if found != expected:
        log.info("the server gave %s where %s was expected", found, expected)
    return found == expected
