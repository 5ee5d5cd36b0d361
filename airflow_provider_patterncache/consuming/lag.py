"""How far behind a consumer is."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.exceptions import PatternCacheError
from airflow_provider_patterncache.store.records import Build
from airflow_provider_patterncache.store.roster import Consumer
from airflow_provider_patterncache.store.store import Store


class Lag(NamedTuple):
    read_until: datetime | None = None
    """By its slowest match."""
    behind: int = 0
    """Matches that its last run, or else its newest watermark, has left behind."""
    unread: int = 0
    """Matches of the current build that it has not yet taken up."""


def lag_of(store: Store, consumer: Consumer, current: Build | None) -> Lag:
    """Matches that are gone do not count. With a run on record and no new build, no watermark is read."""
    finished = next((run for run in consumer.runs if run.finished_at), None)
    read_until, behind, places = consumer.read_until, finished.behind if finished else 0, 0
    listed = _listed(store, consumer)
    if read_until is None:
        read_until, behind_newest, places = _by_watermarks(store, consumer, _later(listed, current))
        behind = max(behind, behind_newest)
    if current is None or _later(listed, current) is listed or (listed and listed.edition == current.edition):
        return Lag(read_until, behind)
    unread = _unread(store, consumer.subject, consumer.name, consumer.of_frames, current.id, consumer.build_id, places)
    return Lag(read_until, behind, unread)


def _listed(store: Store, consumer: Consumer) -> Build | None:
    try:
        return store.builds.get(consumer.build_id) if consumer.build_id else None
    except PatternCacheError:
        return None


def _later(listed: Build | None, current: Build | None) -> Build | None:
    return max(filter(None, (listed, current)), key=lambda build: build.number, default=None)


def _by_watermarks(store: Store, consumer: Consumer, build: Build | None) -> tuple[datetime | None, int, int]:
    """The oldest place, how many are behind the newest, and how many there are."""
    marks = store.watermarks(consumer.subject, consumer.name, of_frames=consumer.of_frames)
    places, newest = marks.extent()
    behind = marks.behind(newest or clock.now())
    if behind and build and build.stored and not consumer.of_frames:
        behind = {key: behind[key] for key in _keys(store, build) if key in behind}
    return min(behind.values(), default=newest or consumer.first_start), len(behind), places


@lru_cache(maxsize=1024)
def _unread(store: Store, subject: str, name: str, of_frames: bool, build_id: str, *_version: object) -> int:
    """It reads the whole build, so the count is kept until the consumer's list, or its number of places, changes."""
    keys = _keys(store, store.builds.get(build_id))
    return store.watermarks(subject, name, of_frames=of_frames).count_unknown(keys)


def _keys(store: Store, build: Build) -> Iterator[str]:
    try:
        for chunk in store.parts.chunks(build, range(build.chunks)):
            yield from chunk.keys
    except PatternCacheError:  # purged meanwhile or damaged, which is no reason to show nothing
        return
