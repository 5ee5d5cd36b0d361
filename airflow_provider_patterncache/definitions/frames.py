"""The pattern that selects event frames."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from airflow_provider_patterncache.definitions.fields import Mistakes, Model, Name, Wildcard
from airflow_provider_patterncache.definitions.pattern import Definition
from airflow_provider_patterncache.definitions.role import Names


class FrameFilter(Model):
    """Which event frames. With no key, all of them."""

    template: Name | None = Field(default=None, description="Includes derived templates.")
    name: Names | None = None
    category: Name | None = None
    element: Wildcard | None = Field(
        default=None, description="The name of an element that the frame references, with * and ?."
    )
    element_template: Name | None = Field(
        default=None, description="The template of an element that the frame references."
    )


class TimeFramePattern(Definition):
    """Event frames, searched for afresh over each run's window."""

    frames: Annotated[FrameFilter, BeforeValidator(lambda frames: frames or {})]

    @model_validator(mode="before")
    @classmethod
    def _never_cached(cls, typed: Any) -> Any:
        if isinstance(typed, dict) and "cache" in typed:
            why = "event frames are never cached: they open and close all the time, so each run searches its window"
            raise Mistakes({("cache",): f"{why}; remove 'cache'"})
        return typed
