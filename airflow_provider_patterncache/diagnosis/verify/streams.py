"""Streams read one at a time, with every field, to hold other answers against."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from airflow_provider_patterncache.basics.clock import to_microseconds
from airflow_provider_patterncache.matching.columns import listed_stream_name, stream_name
from airflow_provider_patterncache.matching.match import Attribute, Match
from airflow_provider_patterncache.piwebapi.client import Client, resource
from airflow_provider_patterncache.piwebapi.replies import Items, Reply
from airflow_provider_patterncache.piwebapi.times import format_time

MOST_VALUES = 1000


class Sampled(NamedTuple):
    match: Match
    name: str
    """Such as ``pump__flow``."""
    attribute: Attribute


class Event(Reply):
    timestamp: str | None = None
    value: Any = None
    good: bool | None = None
    errors: Any = None

    @property
    def time(self) -> int:
        """In nanoseconds, cut to whole microseconds."""
        return to_microseconds(datetime.fromisoformat(self.timestamp)) * 1000 if self.timestamp else 0

    @property
    def number(self) -> float | None:
        """Its value, if that is a good number."""
        return self.value if self.good and not self.errors and type(self.value) in (int, float) else None


class Summarised(Reply):
    type: str
    value: Event


def streams_of(matches: Sequence[Match]) -> Iterator[Sampled]:
    """Each stream once."""
    seen = set()
    for match in matches:
        for role, element in match.items():
            if element is None:
                continue
            named = {stream_name(role, alias): attribute for alias, attribute in element.attributes.items()}
            named |= {listed_stream_name(role, path): attribute for path, attribute in element.streams.items()}
            for name, attribute in named.items():
                if attribute and attribute.plug_in and attribute.web_id not in seen:
                    seen.add(attribute.web_id)
                    yield Sampled(match, name, attribute)


def between(start: int, end: int) -> dict[str, str]:
    return {"startTime": format_time(start), "endTime": format_time(end)}


def recorded(client: Client, attribute: Attribute, start: int, end: int, most: int = MOST_VALUES) -> list[Event]:
    wanted = resource(f"streams/{attribute.web_id}/recorded", **between(start, end), maxCount=most)
    return client.get(wanted, Items[Event]).items or []


def newest(client: Client, attribute: Attribute) -> Event:
    return client.get(f"streams/{attribute.web_id}/end", Event)
