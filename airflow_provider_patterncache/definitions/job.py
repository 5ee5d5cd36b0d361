"""What a consumer asks for when it runs a function once per match or event frame."""

from __future__ import annotations

import re
from datetime import date, datetime, timedelta
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from airflow_provider_patterncache.basics.times import parse_duration, parse_zoned_time
from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.definitions.fields import Duration, Mistakes, Model, Texts
from airflow_provider_patterncache.definitions.frames import TimeFramePattern
from airflow_provider_patterncache.definitions.loading import explain
from airflow_provider_patterncache.definitions.pattern import Definition, Pattern
from airflow_provider_patterncache.exceptions import ConfigurationError


def _first_start(typed: object) -> datetime | timedelta:
    if not isinstance(typed, date) and not re.match(r"\s*\d+[-/]\d+", str(typed)):
        return parse_duration(typed.removesuffix(" ago") if isinstance(typed, str) else typed)
    return parse_zoned_time(typed)


Delay = Annotated[timedelta, BeforeValidator(parse_duration), Field(ge=timedelta(0))]


def watermark_subject(pattern: Definition | None, frames: Definition | None) -> str:
    """A pattern's name or, for frames with matches, both names."""
    return "+".join(each.name for each in (pattern, frames) if each)


class Job(Model):
    """The settings of ``for_each_match``."""

    pattern: Pattern | None = None
    frames: TimeFramePattern | None = None
    consumer: str = Field(min_length=1)
    """Whose watermarks these are. Under a new name, everything is read again."""
    start: Annotated[datetime | timedelta, BeforeValidator(_first_start)]
    """Where a first window starts: a time, or a duration before ``until``."""
    lag: Delay = timedelta(minutes=1)
    """How far ``until`` stays behind the run's time, so that late values are not missed."""
    per: Literal["match", "chunk"] = "match"
    mode: Literal["auto", "read", "live"] = "auto"
    attributes: Texts | None = None
    """Which to read values of, such as ``pump__flow``."""
    allow_missing: bool = False
    """Process a match whose element lacks one of those attributes, where by default it fails."""
    referencing: str | None = None
    """Pair a frame only with the matches whose element in this role it references."""
    look_back: Delay = timedelta(days=1)
    """How late an event frame may be recorded."""
    max_window: Duration | None = None
    """Catch up in windows no longer than this."""
    chunk_size: int = Field(1000, ge=1)
    max_tasks: int = Field(4, ge=1)
    wait: Delay = timedelta(minutes=10)
    """How long to wait for matches that an overlapping run is working on."""

    @classmethod
    def of(cls, pattern: Definition, **settings: object) -> Job:
        """:raises ConfigurationError: naming each setting that is wrong."""
        if isinstance(pattern, TimeFramePattern) and settings.get("frames"):
            raise ConfigurationError(
                f"'{pattern.name}' selects event frames; pass it as frames=, with an asset pattern"
            )
        try:
            return cls.model_validate({**settings, "pattern" if isinstance(pattern, Pattern) else "frames": pattern})
        except ValidationError as error:
            found = (f"{'.'.join(map(str, at))}: {message}".removeprefix(": ") for at, message in explain(error))
            raise ConfigurationError("; ".join(found)) from None

    @model_validator(mode="after")
    def _role_exists(self) -> Self:
        if self.referencing and not (self.pattern and self.frames):
            raise Mistakes({("referencing",): "this needs both an asset pattern and 'frames'"})
        if self.referencing and self.pattern and self.referencing not in (roles := self.pattern.filled_roles):
            raise Mistakes({("referencing",): f"unknown role '{self.referencing}'{suggest(self.referencing, roles)}"})
        return self

    @property
    def subject(self) -> str:
        """What the watermarks belong to."""
        return watermark_subject(self.pattern, self.frames)

    @property
    def main(self) -> Definition:
        """The asset pattern if there is one, and otherwise the frames."""
        main = self.pattern or self.frames
        assert main is not None  # see of()
        return main

    def first_start(self, until: datetime) -> datetime:
        return until - self.start if isinstance(self.start, timedelta) else self.start
