"""The pattern that selects event frames."""

from __future__ import annotations

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from airflow_provider_patterncache.definitions.fields import AttributePath, Location, Mistakes, Model, Name, Wildcard
from airflow_provider_patterncache.definitions.pattern import Definition
from airflow_provider_patterncache.definitions.role import Alias, Names, Test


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
    attributes: dict[Alias, AttributePath] = Field(
        default_factory=dict, description="The frame's own attributes to read, by alias."
    )
    where: dict[AttributePath, Test] = Field(
        default_factory=dict, description="Conditions on the frame's own attributes, all of which must hold."
    )

    @model_validator(mode="after")
    def _stands_alone(self) -> Self:
        found: dict[Location, str] = {}
        for alias in self.attributes.keys() & {"start", "end"}:
            found["attributes", alias] = f"'{alias}' is taken by a column; try '{alias}_alias'"
        for path in (path for path, condition in self.where.items() if condition.same_as):
            found["where", path] = "a frame has no role to join on; remove 'same_as'"
        if found:
            raise Mistakes(found)
        return self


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
