"""The rules that turn a consumer's progress and a run's ``until`` into its next window."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from airflow_provider_patterncache.matching.frame import Frame
from airflow_provider_patterncache.planning.grid import Grid
from airflow_provider_patterncache.planning.progress import Progress
from airflow_provider_patterncache.planning.spans import HOUR, Span, nanoseconds, union, without
from airflow_provider_patterncache.planning.stretches import overlapping


@dataclass(frozen=True)
class Planner:
    until: int
    grid: Grid
    longest: int | None = None
    """``max_window``."""
    whole_frames: bool = False
    """A frame has one window, once it has closed."""
    whole_windows: bool = False
    """A window has one result, so it can only come again as it first came."""

    def fresh(self, progress: Progress, frame: Frame | None = None) -> Span | None:
        """The span after the watermark. It is empty if it only tells of a frame's end."""
        until = self._last_edge
        if frame is None:
            return None if progress.mark == until else self._limited(self.grid.floor(progress.place), until)
        start, end = self.start_in(frame, progress), self.end_of(frame)
        if progress.mark is not None and not self.whole_frames:
            start = max(start, progress.mark)
        if end is None or end > until:
            return None if self.whole_frames else self._limited(start, until)
        if progress.told_end == end:
            return None
        if start >= end:
            return Span(end, end)
        return Span(start, end) if self.whole_frames else self._limited(start, end)

    def delivered(self, progress: Progress, span: Span, frame: Frame | None = None) -> None:
        """Move on past a fresh span, or the first part of one."""
        progress.mark = span.end if progress.mark is None else max(progress.mark, span.end)
        if frame and span.end == self.end_of(frame):
            progress.told_end = span.end

    def revise(self, progress: Progress, spans: list[Span], frame: Frame | None = None) -> None:
        """Add these to the revisions that are owed, and make all of them ones that can be delivered."""
        owed = union([*progress.revisions, *union(spans, bridge=0 if self.whole_windows else HOUR)])
        owed = [self.grid.around(span) for span in owed]
        if progress.ledger:
            owed = [self.grid.around(progress.ledger.around(span)) for span in owed]
        if frame:
            end = self.end_of(frame)
            bounds = Span(self.grid.ceil(nanoseconds(frame.start)), progress.place if end is None else end)
            inside = [span.within(*bounds) for span in owed]
            owed = [bounds if self.whole_frames else span for span in inside if span and progress.mark is not None]
        progress.revisions = union(owed)

    def revision(self, progress: Progress, not_before: int = 0) -> Span | None:
        """The next revision. What lies before ``not_before`` stays owed."""
        owed = [span for span in progress.revisions if span.end > not_before]
        if not owed:
            return None
        start, end = max(owed[0].start, not_before), owed[0].end
        if self.whole_frames:
            return Span(start, end)
        if self.whole_windows and progress.ledger:
            for history in progress.ledger.streams.values():
                for stretch in overlapping(history.stretches, Span(start, end)):
                    end = min(end, stretch.start if stretch.start > start else stretch.end)
        return self._limited(start, end)

    def revised(self, progress: Progress, span: Span) -> None:
        progress.revisions = without(progress.revisions, span)

    def start_in(self, frame: Frame, progress: Progress) -> int:
        """Where a frame's first window starts."""
        start = nanoseconds(frame.start)
        return self.grid.ceil(start if self.whole_frames else max(start, progress.first_start))

    def end_of(self, frame: Frame) -> int | None:
        """A frame has the steps that start within it."""
        return None if frame.end is None else self.grid.ceil(nanoseconds(frame.end))

    @cached_property
    def _last_edge(self) -> int:
        return self.grid.floor(self.until)

    def _limited(self, start: int, end: int) -> Span | None:
        if self.longest and end - start > self.longest:
            end = max(self.grid.floor(start + self.longest), self.grid.after(start))
        return Span(start, end) if start < end else None
