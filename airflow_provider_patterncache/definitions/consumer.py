"""The settings that ``for_each_match`` and loads share."""

from __future__ import annotations

import re
from datetime import UTC, date, datetime, timedelta
from typing import Annotated

from pydantic import BeforeValidator, Field, PlainSerializer

from airflow_provider_patterncache.basics.times import describe_duration, parse_duration, parse_zoned_time
from airflow_provider_patterncache.definitions.fields import Duration, Model, Texts
from airflow_provider_patterncache.definitions.reading import Read, Recorded
from airflow_provider_patterncache.exceptions import ConfigurationError

_EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)
_LATEST = datetime(2200, 1, 1, tzinfo=UTC)


def _not_negative(typed: object) -> timedelta:
    duration = parse_duration(typed)
    if duration < timedelta(0):
        raise ValueError("a duration counts back by itself, so it cannot be negative")
    return duration


def time_or_duration(typed: object) -> datetime | timedelta:
    """A time with its zone, or how long ago."""
    if not isinstance(typed, date) and not re.match(r"\s*\d+[-/.]\d+[-/.]", str(typed)):
        return _not_negative(typed.removesuffix(" ago") if isinstance(typed, str) else typed)
    time = parse_zoned_time(typed)
    if not _EARLIEST <= time < _LATEST:
        raise ValueError(f"'{typed}' is outside PI's times; give one from 1970 on")
    return time


def typed_time(setting: str, typed: object, now: datetime) -> datetime:
    """:raises ConfigurationError: it is neither a time with its zone, nor how long ago, nor ``now``."""
    if typed is None or str(typed).strip().lower() == "now":
        return now
    try:
        found = time_or_duration(typed)
    except ValueError as error:
        raise ConfigurationError(f"{setting}: {error}") from error
    return now - min(found, now - _EARLIEST) if isinstance(found, timedelta) else found


def _look_back(typed: object) -> timedelta | None:
    return None if typed is None or str(typed).strip().lower() in ("none", "off") else _not_negative(typed)


def in_words(setting: datetime | timedelta | None) -> str:
    """As it would be typed."""
    if isinstance(setting, timedelta):
        return describe_duration(setting)
    return setting.astimezone(UTC).isoformat() if setting else "none"


_AS_TYPED = PlainSerializer(in_words, when_used="json")
Start = Annotated[datetime | timedelta, BeforeValidator(time_or_duration, json_schema_input_type=str), _AS_TYPED]
Delay = Annotated[timedelta, BeforeValidator(_not_negative, json_schema_input_type=str), _AS_TYPED]
LookBack = Annotated[timedelta | None, BeforeValidator(_look_back, json_schema_input_type=str), _AS_TYPED]


class ConsumerSettings(Model):
    start: Start = Field(description="Where reading starts: a time with its zone, or a duration such as '90 days'.")
    lag: Delay = Field(default=timedelta(minutes=1), description="How far reading stays behind the run's time.")
    look_back: LookBack = Field(
        default=timedelta(days=7), description="How far back changes in PI are followed. 'none' reads forward only."
    )
    read: Read = Field(default_factory=Recorded, description="How the values are read.")
    attributes: Texts | None = Field(
        default=None, min_length=1, description="Which to read, such as 'pump__flow'. By default, every stream."
    )
    allow_missing: bool = Field(
        default=False, description="Go on without a stream that an element lacks, where by default its match fails."
    )
    referencing: str | None = Field(
        default=None, description="Pair a frame only with the matches whose element in this role it references."
    )
    max_window: Duration | None = Field(default=None, description="No window is longer than this.")
    max_tasks: int = Field(default=4, ge=1, description="The most mapped tasks in one run.")

    def start_before(self, time: datetime) -> datetime:
        """``start``, with a duration counted back from that time."""
        if isinstance(self.start, timedelta):
            return time - min(self.start, time - _EARLIEST)
        return self.start
