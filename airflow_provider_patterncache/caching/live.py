"""Resolving against AF. Builds and live reads both come through here, so their matches cannot differ."""

from __future__ import annotations

from collections.abc import Generator, Iterable

from airflow_provider_patterncache.basics.parallel import ordered_map
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.matching.chunk import Chunk
from airflow_provider_patterncache.matching.finish import Finisher
from airflow_provider_patterncache.matching.resolve import Resolution, resolve
from airflow_provider_patterncache.piwebapi.database import AfDatabase


def search(pattern: Pattern, database: AfDatabase) -> Resolution:
    """Resolve, starting again if AF changes meanwhile."""
    return database.despite_edits(lambda: resolve(pattern, database))


def finish(pattern: Pattern, database: AfDatabase, drafts: Iterable[Chunk]) -> Generator[Chunk, None, None]:
    """The whole chunks in order, reading the attributes of a few at a time."""
    finisher = Finisher(pattern, database)
    if any(role.attributes for role in pattern.roles.values()):
        yield from ordered_map(finisher, drafts, database.endpoint.max_requests)
    else:  # with nothing to wait for, threads would only get in each other's way
        yield from map(finisher, drafts)
