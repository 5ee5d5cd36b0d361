"""What live resolves cost, and which patterns therefore deserve a cache."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.exceptions import PatternCacheError
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.store.records import parse_pattern
from airflow_provider_patterncache.store.usage import Use

log = logging.getLogger(__name__)

_OFTEN_PER_DAY = 12
_MANY_MATCHES = 100
_SLOW_SECONDS = 1
_DAY = timedelta(days=1)


def record_live_use(resources: Resources, pattern: Pattern, matches: int, seconds: float, requests: int) -> None:
    """Only for tasks. A live read does not need the store, so it never fails for want of one."""
    if dag_id := resources.origin.dag_id:
        try:
            resources.store.usage.add(pattern, dag_id, matches, seconds, requests)
        except PatternCacheError as error:
            log.warning("the cost of this resolve was not recorded, because %s", error)


class LiveUse(NamedTuple):
    """One pattern's live resolves over the last days."""

    pattern: Pattern
    dags: set[str]
    per_day: float | None
    """``None`` while it is too early to say."""
    seconds: float
    """Of one resolve, on average; likewise ``requests``."""
    requests: float
    matches: int
    last_at: datetime

    @property
    def verdict(self) -> tuple[bool | None, str]:
        """Whether a cache is worth having, if that is known yet, and why."""
        if self.per_day is None:
            return None, "its rate of use is known after a day"
        related = any(role.relation for role in self.pattern.roles.values())
        if self.per_day < _OFTEN_PER_DAY:
            return False, "it is seldom used, so a cache would search AF about as often"
        if self.matches >= _MANY_MATCHES or self.seconds >= _SLOW_SECONDS:
            return True, f"it is used often, and each use waits {self.seconds:.1f} s for {self.matches:,} matches"
        if related:
            return True, "it is used often, and relating parents to children takes several searches each time"
        return False, "it is small and quick to resolve"


def live_uses(resources: Resources, may_read: Callable[[str], bool]) -> list[LiveUse]:
    """By the DAGs that may be read, the costliest first."""
    by_pattern: dict[str, list[Use]] = defaultdict(list)
    for use in resources.store.usage.recent():
        if may_read(use.dag_id):
            by_pattern[use.pattern].append(use)
    return sorted(map(_summed, by_pattern.values()), key=lambda use: -(use.per_day or 1) * use.seconds)


def _summed(uses: list[Use]) -> LiveUse:
    resolves, last = sum(use.resolves for use in uses), uses[-1]
    return LiveUse(
        pattern=parse_pattern(last.definition),
        dags={use.dag_id for use in uses},
        per_day=_per_day(uses),
        seconds=sum(use.milliseconds for use in uses) / resolves / 1000,
        requests=sum(use.requests for use in uses) / resolves,
        matches=last.matches,
        last_at=last.last_at,
    )


def _per_day(uses: list[Use]) -> float | None:
    """Counted from the last use of the first day, since only each day's total and last use are stored."""
    first_day, now = uses[0].day, clock.now()
    since = max(use.last_at for use in uses if use.day == first_day)
    if now - since < _DAY:
        return None
    # A daily use is not yet late for a day after the last one.
    until = max(uses[-1].last_at, now - _DAY, since + _DAY)
    return sum(use.resolves for use in uses if use.day != first_day) / ((until - since) / _DAY)
