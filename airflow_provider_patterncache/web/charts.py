"""The bars of the charts of a cache's recent builds."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from airflow_provider_patterncache.store.records import Build


class Bar(NamedTuple):
    value: float
    condition: str
    time: datetime


def match_bars(builds: Sequence[Build], now: datetime) -> list[Bar]:
    """Oldest first. A build that never finished its search has no count, which is not a count of nothing."""
    return [Bar(build.matches, build.condition(now), build.started_at) for build in reversed(builds) if build.endpoint]


def duration_bars(builds: Sequence[Build], now: datetime) -> list[Bar]:
    return [
        Bar((build.built_at - build.started_at).total_seconds(), build.condition(now), build.started_at)
        for build in reversed(builds)
    ]
