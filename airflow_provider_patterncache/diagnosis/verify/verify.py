"""All of the checks, in an order that leaves the walk whatever requests the others do not need."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import cache
from random import Random

from airflow_provider_patterncache.caching import live
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.diagnosis.verify.behaviours import Behaviours
from airflow_provider_patterncache.diagnosis.verify.findings import Budget, Finding, OutOfRequestsError, Result
from airflow_provider_patterncache.diagnosis.verify.matches import check_attributes, check_matches
from airflow_provider_patterncache.diagnosis.verify.streams import streams_of
from airflow_provider_patterncache.diagnosis.verify.values import check_summaries, check_values, choose_groups
from airflow_provider_patterncache.diagnosis.verify.walk import Walk
from airflow_provider_patterncache.exceptions import PatternCacheError, RequestError
from airflow_provider_patterncache.matching.match import Layout, Match
from airflow_provider_patterncache.matching.resolve import Resolution
from airflow_provider_patterncache.piwebapi.client import Client
from airflow_provider_patterncache.piwebapi.database import AfDatabase
from airflow_provider_patterncache.resources import Resources, open_client

log = logging.getLogger(__name__)

_SAMPLE = 20


def verify(resources: Resources, pattern: Pattern, most_requests: int, random: Random) -> list[Finding]:
    """It only reads, and uses no store. A batch counts as the requests inside it."""
    budget = Budget(most_requests)
    with open_client(resources, pattern, on_request=budget) as client:
        findings = list(_attempt("search", lambda: _checks(client, pattern, budget, random)))
    refused = " and ".join(client.gateway_refusals) or "nothing that was sent"
    return [
        *findings,
        Finding("gateway", Result.OK, f"refuses {refused}"),
        Finding("requests", Result.OK, f"{budget.spent:,} of at most {budget.most:,}"),
    ]


def _checks(client: Client, pattern: Pattern, budget: Budget, random: Random) -> Iterator[Finding]:
    database = AfDatabase(client, pattern.database)
    # With no matches, the walk can still show that there should be some.
    resolution = live.search(pattern.model_copy(update={"allow_empty": True}), database)
    places = random.sample(range(resolution.size), min(resolution.size, _SAMPLE))
    matches = _finished(resolution, places, database)
    yield Finding("search", Result.OK, f"{resolution.size:,} matches, of which {len(matches)} are the sample")

    streams, walk = list(streams_of(matches)), Walk(client, database.web_id)
    groups = cache(lambda: choose_groups(client, streams))
    checks: dict[str, Callable[[], Finding]] = {
        "attributes": lambda: check_attributes(pattern, matches, walk),
        "values": lambda: check_values(client, groups()),
        "summaries": lambda: check_summaries(client, groups()),
        **Behaviours(client, [stream.attribute for stream in streams]).checks(),
    }
    findings = [finding for name, check in checks.items() for finding in _attempt(name, lambda c=check: [c()])]
    yield from _attempt("matches", lambda: check_matches(resolution, places, walk, database, budget, random))
    yield from findings


def _finished(resolution: Resolution, places: Sequence[int], database: AfDatabase) -> list[Match]:
    """The matches at those places, with their attributes."""
    sample, pattern = copy(resolution), resolution.pattern
    sample.columns = {role: [column[place] for place in places] for role, column in resolution.columns.items()}
    sample.size = len(places)
    chunks = live.finish(pattern, database, sample.drafts())
    return [match for chunk in chunks for match in chunk.matches(Layout.of(pattern))]


def _attempt(name: str, check: Callable[..., Iterable[Finding]]) -> Iterator[Finding]:
    """An error's own words can hold hosts and names, so they are only logged."""
    try:
        yield from check()
    except OutOfRequestsError as error:
        yield Finding(name, Result.FAILED, str(error))
    except PatternCacheError as error:
        log.info("%s: %s", name, error)
        status = f" with status {error.status}" if isinstance(error, RequestError) and error.status else ""
        yield Finding(name, Result.FAILED, f"{type(error).__name__}{status}; --details says more")
