"""How far behind each consumer is."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.exceptions import PatternCacheError
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.store.overview import Consumer
from airflow_provider_patterncache.store.records import Build


class Lag(NamedTuple):
    consumer: Consumer
    behind: int
    """Present matches that have not reached the consumer's newest watermark."""
    oldest: datetime | None


def lags(resources: Resources, builds: Mapping[str, Build | None]) -> list[Lag]:
    """For the consumers of these patterns. Matches that a pattern's build no longer has do not count."""
    store, found = resources.store, []
    for consumer in store.overview.consumers_of(list(builds)):
        marks = store.watermarks(consumer.pattern, consumer.name, of_frames=consumer.of_frames)
        behind = marks.behind(consumer.newest or clock.now())
        if behind and (build := builds[consumer.pattern]) and build.stored:
            try:
                chunks = store.parts.chunks(build, range(build.chunks))
                behind = {key: behind[key] for chunk in chunks for key in behind.keys() & chunk.keys}
            except PatternCacheError:  # purged meanwhile or damaged, which is no reason to show nothing
                pass
        found.append(Lag(consumer, len(behind), min(behind.values(), default=consumer.newest)))
    return found
