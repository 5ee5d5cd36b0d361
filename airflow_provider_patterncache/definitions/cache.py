"""The ``cache`` block: when a pattern's matches are built and how long they are served."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from functools import cache
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from croniter import CroniterError, croniter
from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, model_validator

from airflow_provider_patterncache.basics.times import describe_duration, parse_time
from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.definitions.fields import Duration, Location, Mistakes, Model

_ON_DEMAND_MAX_TTL = timedelta(hours=1)


def _start(typed: object) -> datetime | None:
    return None if typed is None or str(typed).strip().lower() == "immediately" else parse_time(typed)


def _percent(typed: object) -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?)\s*%", str(typed).strip())
    if not found or float(found[1]) > 100:
        raise ValueError(f"'{typed}' is not a percentage; write it like 50%, from 0% to 100%")
    return float(found[1])


def _fires(cron: str) -> str:
    cron = " ".join(cron.split())
    if not cron.startswith("@") and cron.count(" ") != 4:
        raise ValueError(f"'{cron}' must have five fields, like '0 3 * * 1-5'")
    try:
        croniter(cron).get_next()
    except CroniterError as error:
        raise ValueError(f"'{cron}' is not a schedule that ever fires ({error})") from None
    return cron


def _known_zone(zone: str) -> str:
    try:
        ZoneInfo(zone)
    except (LookupError, ValueError, OSError):
        raise ValueError(f"unknown time zone '{zone}'{suggest(zone, available_timezones())}") from None
    return zone


Cron = Annotated[str, AfterValidator(_fires)]
Zone = Annotated[str, AfterValidator(_known_zone)]
Start = Annotated[datetime | None, BeforeValidator(_start, json_schema_input_type=str)]
Percent = Annotated[
    float, BeforeValidator(_percent, json_schema_input_type=str), PlainSerializer(lambda share: f"{share}%")
]


class Cache(Model):
    """A pattern's cadence and lifetime. Changing it outdates nothing."""

    mode: Literal["continuous", "backfill", "on_demand"] = Field(
        default="continuous", description="Built again and again, built once, or built by its first reader."
    )
    every: Duration | None = Field(default=None, description="The time between builds, such as '6 hours'.")
    cron: Cron | None = Field(default=None, description="When to build, such as '0 3 * * 1-5'.")
    timezone: Zone = Field(default="UTC", description="The zone of 'cron', and of a 'starts' that names none.")
    starts: Start = Field(default=None, description="'immediately', or a date and time that the first build waits for.")
    chunk_size: int = Field(default=1000, ge=1, le=1_000_000, description="Matches stored per pass.")
    max_tasks: int = Field(default=4, ge=1, description="The most mapped tasks in one build.")
    ttl: Duration | None = Field(default=None, description="Evict the build after this long unread.")
    max_ttl: Duration | None = Field(default=None, description="Never serve a build older than this.")
    max_removed: Percent = Field(default=50, description="Hold back a build that would remove more than this share.")
    on_outdated: Literal["resolve_live", "use_cached"] = Field(
        default="resolve_live", description="What readers get between an edit of the pattern and the next build."
    )

    @model_validator(mode="after")
    def _fits_mode(self) -> Self:
        if self.mode == "continuous":
            if self.every and self.cron:
                raise Mistakes({("cron",): "give 'every' or 'cron', not both"})
            if not (self.every or self.cron):
                raise ValueError("a continuous cache needs 'every' or 'cron', such as 'every: 6 hours'")
            return self
        unused = ("every", "cron", "starts") if self.mode == "on_demand" else ("every", "cron")
        found: dict[Location, str] = {
            (key,): f"'{key}' has no meaning with 'mode: {self.mode}'; remove one of them"
            for key in unused
            if getattr(self, key)
        }
        if found:
            raise Mistakes(found)
        return self

    @property
    def first_build_at(self) -> datetime | None:
        """``starts`` with its zone, or ``None`` for at once."""
        if self.starts is None or self.starts.tzinfo:
            return self.starts
        return self.starts.replace(tzinfo=ZoneInfo(self.timezone))

    @property
    def longest_served(self) -> timedelta | None:
        """``max_ttl``, which an on-demand cache always has."""
        return self.max_ttl or (_ON_DEMAND_MAX_TTL if self.mode == "on_demand" else None)

    def build_after(self, previous: datetime | None, now: datetime) -> datetime | None:
        """When the build that follows one at ``previous`` is due, if any is."""
        first = self.first_build_at
        if self.mode == "on_demand" or (previous and self.mode == "backfill"):
            return None
        if first and first > (previous or now):
            return self._tick_after(first - timedelta(seconds=1)) if self.cron else first
        if previous is None:
            return now
        return previous + self.every if self.every else self._tick_after(previous)

    def _tick_after(self, time: datetime) -> datetime:
        return croniter(self.cron or "", time.astimezone(ZoneInfo(self.timezone))).get_next(datetime)

    @property
    def cadence(self) -> str:
        """The cadence in words."""
        if self.every or self.cron:
            return describe_cadence(self.every, self.cron, self.timezone)
        return "once" if self.mode == "backfill" else "on demand"


def describe_cadence(every: timedelta | None, cron: str | None, timezone: str) -> str:
    if every:
        return f"every {describe_duration(every).removeprefix('1 ')}"
    return f"{describe_cron(cron)} ({timezone})"


@cache
def describe_cron(cron: str) -> str:
    from cron_descriptor import Options, get_description  # slow to import, and few patterns need it

    if cron.startswith("@"):
        return cron.removeprefix("@")
    words: str = get_description(cron, Options(use_24hour_time_format=True, locale_code="en_US"))
    return words[0].lower() + words[1:]
