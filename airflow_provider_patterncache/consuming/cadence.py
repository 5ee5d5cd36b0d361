"""How often a consumer runs, and so how far behind the clock it may be."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from croniter import CroniterError, croniter

from airflow_provider_patterncache.consuming.load_job import LoadJob
from airflow_provider_patterncache.definitions.cache import describe_cadence
from airflow_provider_patterncache.definitions.job import Job

INTERVALS = 3
UNSCHEDULED_MAX_LAG = INTERVALS * timedelta(days=1)


class Cadence(NamedTuple):
    every: timedelta | None = None
    cron: str | None = None
    timezone: str = "UTC"

    @classmethod
    def of_load(cls, job: LoadJob) -> Cadence:
        return cls(job.load.every, job.load.cron, job.load.timezone)

    @classmethod
    def of_cron(cls, cron: str, timezone: str) -> Cadence | None:
        """Airflow takes more than a definition does: a fixed offset for a zone, or a date that never comes."""
        try:
            croniter(cron).get_next()
        except CroniterError:
            return None
        return cls(cron=cron, timezone=timezone if timezone in available_timezones() else "UTC")

    def __str__(self) -> str:
        from cron_descriptor import FormatException  # slow to import

        try:
            return describe_cadence(*self)
        except FormatException:
            return f"{self.cron} ({self.timezone})"

    def max_lag(self, job: Job, now: datetime) -> timedelta:
        """The three intervals from ``now`` on, so that a weekend without runs is one; and the job's own ``lag``."""
        if self.every:
            return INTERVALS * self.every + job.lag
        ticks = croniter(self.cron or "", (now + timedelta(seconds=1)).astimezone(ZoneInfo(self.timezone)))
        first: datetime = ticks.get_prev(datetime)
        *_, last = (ticks.get_next(datetime) for _ in range(INTERVALS))
        return last.astimezone(UTC) - first.astimezone(UTC) + job.lag
