"""The changes a test can make to a plant's event frames."""

from collections.abc import Iterable, Iterator
from types import EllipsisType

from airflow_provider_patterncache.simulator.af import guids, times
from airflow_provider_patterncache.simulator.af.attributes import Definitions, Source, Value
from airflow_provider_patterncache.simulator.af.database import Database, ElementOrPath, changes_metadata
from airflow_provider_patterncache.simulator.af.objects import EventFrame


class FrameChanges(Database):
    @property
    def event_frames(self) -> list[EventFrame]:
        """Every event frame, in the order they were added."""
        with self.lock:
            return list(self.frames_by_token.values())

    @changes_metadata
    def add_event_frame(
        self,
        name: str,
        start: times.Time,
        end: times.Time | None = None,
        template: str | None = None,
        categories: Iterable[str] = (),
        elements: Iterable[ElementOrPath] = (),
        parent: EventFrame | None = None,
        attributes: Definitions | None = None,
    ) -> EventFrame:
        own_template = self._template(template, "EventFrame")
        path = self._frame_path(name, parent and self._frame(parent))
        frame = EventFrame(
            *guids.derive(f"{path}{next(self._frame_serials)}"),
            name=name,
            path=path,
            start=times.to_ticks(start),
            end=_end_ticks(end),
            template=own_template,
            categories=self._declare_categories(categories),
            element_tokens=tuple(self.element(each).token for each in elements),
            attributes=self._overlay(own_template.attributes if own_template else {}, attributes or {}),
            parent=parent,
        )
        if parent:
            parent.children.append(frame)
        self.frames_by_token[frame.token] = frame
        return frame

    def close_event_frame(self, frame: EventFrame, end: times.Time) -> None:
        self.edit_event_frame(frame, end=end)

    @changes_metadata
    def edit_event_frame(
        self,
        frame: EventFrame,
        name: str | None = None,
        start: times.Time | None = None,
        end: times.Time | EllipsisType | None = ...,
    ) -> None:
        """Change what is given; ``end=None`` opens the frame again. The GUID stays."""
        self._frame(frame)
        frame.start, frame.end = (
            frame.start if start is None else times.to_ticks(start),
            frame.end if isinstance(end, EllipsisType) else _end_ticks(end),
        )
        frame.name = name or frame.name
        for each in _with_descendants(frame):
            each.path = self._frame_path(each.name, each.parent)

    @changes_metadata
    def set_frame_attribute(self, frame: EventFrame, name: str, value: Value | Source) -> None:
        frame.attributes = self._overlay(self._frame(frame).attributes, {name: value})

    @changes_metadata
    def delete_event_frame(self, frame: EventFrame) -> None:
        """Delete a frame and those below it."""
        for each in _with_descendants(self._frame(frame)):
            del self.frames_by_token[each.token]
        if frame.parent:
            frame.parent.children.remove(frame)

    def _frame(self, frame: EventFrame) -> EventFrame:
        if self.frames_by_token.get(frame.token) is not frame:
            raise KeyError(f"{frame.path} is not in this plant")
        return frame

    def _frame_path(self, name: str, parent: EventFrame | None) -> str:
        return f"{parent.path}\\{name}" if parent else f"{self.path}\\EventFrames[{name}]"


def _end_ticks(end: times.Time | None) -> int:
    return times.END_OF_TIME if end is None else times.to_ticks(end)


def _with_descendants(frame: EventFrame) -> Iterator[EventFrame]:
    yield frame
    for child in frame.children:
        yield from _with_descendants(child)
