"""A stretch of time to process, as a consumer's function sees it."""

from __future__ import annotations

from datetime import datetime
from typing import NamedTuple

from airflow_provider_patterncache.matching.frame import Frame
from airflow_provider_patterncache.matching.match import Match
from airflow_provider_patterncache.planning.spans import Span, nanoseconds


class Handover(NamedTuple):
    """The key of the match that another took over from, and the time from which the new one's windows count."""

    key: str
    time: datetime
    earlier: tuple[str, ...] = ()
    """The keys before that one."""

    @property
    def keys(self) -> tuple[str, ...]:
        return (*self.earlier, self.key)


class Window(NamedTuple):
    """``[start, end)`` of one match, one event frame, or one of each."""

    start: datetime
    end: datetime
    match: Match | None = None
    frame: Frame | None = None
    closing: bool = False
    """An empty window that only tells of a frame's end, which came to be known after it was read that far."""
    revised: bool = False
    """It comes again. Replace what you have for it."""
    took_over: Handover | None = None
    """For the successor of a match whose partner changed."""
    deleted: bool = False
    """Only for loads: the frame is gone from AF."""

    @property
    def key(self) -> str:
        """The key of its watermark."""
        match_key = self.match.key if self.match else ""
        return self.frame.key(match_key) if self.frame else match_key

    @property
    def span(self) -> Span:
        return Span(nanoseconds(self.start), nanoseconds(self.end))

    def __str__(self) -> str:
        frame = self.frame and f"frame '{self.frame.name}'"
        return ", ".join(str(part) for part in (frame, self.match) if part)
