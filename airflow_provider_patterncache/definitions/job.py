"""What a consumer asks for when it runs a function once per match or event frame."""

from __future__ import annotations

from datetime import timedelta
from typing import Literal, Self

from pydantic import Field, ValidationError, model_validator

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.definitions.consumer import ConsumerSettings, Delay
from airflow_provider_patterncache.definitions.fields import Mistakes
from airflow_provider_patterncache.definitions.frames import TimeFramePattern
from airflow_provider_patterncache.definitions.loading import explain
from airflow_provider_patterncache.definitions.pattern import Definition, Pattern
from airflow_provider_patterncache.definitions.reading import Way, as_way, has_no_step
from airflow_provider_patterncache.exceptions import ConfigurationError


def watermark_subject(pattern: Definition | None, frames: Definition | None) -> str:
    """A pattern's name or, for frames with matches, both names."""
    return "+".join(each.name for each in (pattern, frames) if each)


def refusal(error: ValidationError) -> ConfigurationError:
    """Names each setting that is wrong."""
    found = (f"{'.'.join(map(str, at))}: {message}".removeprefix(": ") for at, message in explain(error))
    return ConfigurationError("; ".join(found))


def checked_way(typed: object) -> Way:
    """:raises ConfigurationError: naming each setting that is wrong."""
    try:
        return as_way(typed)
    except ValidationError as error:
        raise refusal(error) from None
    except ValueError as error:
        raise ConfigurationError(f"read: {error}") from None


class Job(ConsumerSettings):
    """The settings of ``for_each_match``."""

    pattern: Pattern | None = None
    frames: TimeFramePattern | None = None
    consumer: str = Field(min_length=1)
    """Whose watermarks these are. Under a new name, everything is read again."""
    per: Literal["match", "chunk"] = "match"
    mode: Literal["auto", "read", "live"] = "auto"
    when: Literal["always", "closed"] = "always"
    """``closed`` waits for a frame's end, and then gives all of it as one window."""
    chunk_size: int = Field(1000, ge=1)
    wait: Delay = timedelta(minutes=10)
    """How long to wait for matches that an overlapping run is working on."""

    @classmethod
    def of(cls, pattern: Definition, **settings: object) -> Self:
        """:raises ConfigurationError: naming each setting that is wrong."""
        if isinstance(pattern, TimeFramePattern) and settings.get("frames"):
            raise ConfigurationError(
                f"'{pattern.name}' selects event frames; pass it as frames=, with an asset pattern"
            )
        try:
            return cls.model_validate({**settings, "pattern" if isinstance(pattern, Pattern) else "frames": pattern})
        except ValidationError as error:
            raise refusal(error) from None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.referencing and not (self.pattern and self.frames):
            raise Mistakes({("referencing",): "this needs both an asset pattern and 'frames'"})
        if self.referencing and self.pattern and self.referencing not in (roles := self.pattern.filled_roles):
            raise Mistakes({("referencing",): f"unknown role '{self.referencing}'{suggest(self.referencing, roles)}"})
        if self.when == "closed" and not self.frames:
            raise Mistakes({("when",): "this needs event frames"})
        return self

    @property
    def follows_frames(self) -> bool:
        """Whether a frame comes again when it changes, and once more when it is deleted."""
        return False

    @property
    def leaves_out_dead_streams(self) -> bool:
        """Whether a match goes on without a stream that cannot be read, and gets that stream's values later."""
        return False

    @property
    def takes_whole_frames(self) -> bool:
        return self.frames is not None and (self.when == "closed" or has_no_step(self.read))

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
