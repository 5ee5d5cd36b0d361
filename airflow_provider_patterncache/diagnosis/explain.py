"""The requests that a build sends, found by sending them."""

from __future__ import annotations

import re
from collections import deque
from typing import NamedTuple

from airflow_provider_patterncache.caching import live
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.exceptions import NoMatchesError
from airflow_provider_patterncache.resources import Resources, open_database

_WHAT_VARIES = re.compile(r"&(startIndex|path|webId)=[^&]*|(?<=/)I1[^/?]*")
_AFTER_THE_FIRST_TWO = re.compile(r"((?:&(?:path|webId)=[^&]*){2})(?:&(?:path|webId)=[^&]*)+")


class Request(NamedTuple):
    phase: str
    times: int
    """How many like it: further pages, or further elements."""
    url: str


def explain(resources: Resources, pattern: Pattern) -> list[Request]:
    """One example of each kind of request, in order. Nothing is stored."""
    sent: list[tuple[str, str]] = []
    phase = "search"
    with open_database(resources, pattern, on_request=lambda resource: sent.append((phase, resource))) as database:
        try:
            resolution = live.search(pattern, database)
            phase = "write"
            deque(live.finish(pattern, database, resolution.drafts()), maxlen=0)
        except NoMatchesError:
            pass  # which is just when one wants to try the requests
    kinds: dict[tuple[str, str], Request] = {}
    for phase, resource in sent:
        kind = phase, _WHAT_VARIES.sub("", resource)
        example = _AFTER_THE_FIRST_TWO.sub(r"\1", resource)
        first = kinds.get(kind, Request(phase, 0, f"{database.endpoint.url}/{example}"))
        kinds[kind] = first._replace(times=first.times + 1)
    return list(kinds.values())
