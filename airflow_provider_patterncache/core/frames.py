"""Event frames, and the pattern that selects them."""

from __future__ import annotations

import hashlib
from datetime import datetime
from typing import Annotated, Any

from msgspec import Struct
from pydantic import BeforeValidator, Field, model_validator

from airflow_provider_patterncache.core.fields import Mistakes, Model, Name, Wildcard
from airflow_provider_patterncache.core.pattern import Definition
from airflow_provider_patterncache.core.role import Names

FRAME_KEY_PREFIX = "f1"


class Frame(Struct, frozen=True, array_like=True):
    """An event frame. ``end`` is ``None`` while it is open. ``elements`` are the GUIDs that it references."""

    id: str
    name: str
    template: str | None
    start: datetime
    end: datetime | None
    elements: tuple[str, ...]
    web_id: str

    def key(self, match_key: str = "", *, closing: bool = False) -> str:
        """The key of its watermark, alone or with one match."""
        digest = hashlib.sha256(f"{self.id.lower()};{match_key}".encode()).hexdigest()[:32]
        return f"{FRAME_KEY_PREFIX}{digest}{'-end' if closing else ''}"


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
