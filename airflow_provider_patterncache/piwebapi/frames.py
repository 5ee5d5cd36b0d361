"""Finding event frames, by the time that they overlap or by their ids."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from airflow_provider_patterncache.definitions.frames import FrameFilter
from airflow_provider_patterncache.matching.conditions import compile_condition, wildcards
from airflow_provider_patterncache.matching.frame import Frame
from airflow_provider_patterncache.matching.match import Attribute
from airflow_provider_patterncache.matching.selection import (
    in_any_case,
    known_category,
    known_template,
    name_test,
    server_filter,
)
from airflow_provider_patterncache.piwebapi.client import Client
from airflow_provider_patterncache.piwebapi.database import AfDatabase
from airflow_provider_patterncache.piwebapi.frame_attributes import read_attributes, refuse_unknown
from airflow_provider_patterncache.piwebapi.lookup import look_up, selected
from airflow_provider_patterncache.piwebapi.paging import list_all
from airflow_provider_patterncache.piwebapi.replies import Items, Reply
from airflow_provider_patterncache.piwebapi.times import ARCHIVE_TICK, format_time
from airflow_provider_patterncache.piwebapi.webids import element_id, id_only
from airflow_provider_patterncache.planning.spans import Span

_FIELDS = ("Id", "WebId", "Name", "TemplateName", "StartTime", "EndTime", "RefElementWebIds")


class _Frame(Reply):
    id: str
    web_id: str
    name: str
    start_time: str
    end_time: str
    template_name: str | None = None
    ref_element_web_ids: list[str] | None = None


class FrameFinder:
    """The frames of one pattern, each with its own attributes."""

    def __init__(self, client: Client, database: AfDatabase, wanted: FrameFilter) -> None:
        self._client, self._database, self._wanted = client, database, wanted
        self._tests = {path: compile_condition(condition) for path, condition in wanted.where.items()}

    def search(self, span: Span) -> list[Frame]:
        """Those that overlap the span, child frames too, by start time."""
        wanted, database = self._wanted, self._database
        span = Span(max(span.start - ARCHIVE_TICK, 0), span.end)  # or an instant at its start would overlap no span
        found = list_all(
            self._client,
            f"assetdatabases/{database.web_id}/eventframes",
            Items[_Frame],
            searchMode="Overlapped",
            startTime=format_time(span.start),
            endTime=format_time(span.end),
            searchFullHierarchy=True,
            templateName=wanted.template and known_template(database, wanted.template, "EventFrame"),
            categoryName=wanted.category and known_category(database, wanted.category),
            nameFilter=server_filter(wanted.name),
            referencedElementNameFilter=wanted.element and in_any_case(wanted.element),
            referencedElementTemplateName=wanted.element_template
            and known_template(database, wanted.element_template, "Element"),
            selectedFields=selected("Items.", _FIELDS),
            webIdType="IDOnly",
        )
        if wanted.name:
            fits = name_test(wanted.name)
            found = [frame for frame in found if fits(frame.name)]
        frames = sorted(map(_as_frame, found), key=lambda frame: (frame.start, frame.id))
        if wanted.element and in_any_case(wanted.element) != wanted.element:
            frames = self._referencing(frames, wanted.element)
        attributes = self._attributes(frames)
        needed = [*wanted.attributes.values(), *(path for path, test in wanted.where.items() if test.exists is None)]
        unseen = [path for path in needed if frames and not any(own[path] for own in attributes)]
        refuse_unknown(self._client, database, unseen)
        return [self._with(frame, own) for frame, own in zip(frames, attributes, strict=True) if self._passes(own)]

    def look_up(self, frames: Sequence[Frame], *, must_pass: bool) -> dict[str, Frame | None]:
        """By id, each as it is now. ``None`` if it is deleted or, with ``must_pass``, fails ``where``."""
        replies = look_up(self._client, "eventframes", "webId", [frame.web_id for frame in frames], _Frame, _FIELDS)
        found = [_as_frame(reply) for reply in replies if reply]
        now: dict[str, Frame | None] = dict.fromkeys(frame.id for frame in frames)
        for frame, own in zip(found, self._attributes(found), strict=True):
            if self._passes(own) or not must_pass:
                now[frame.id] = self._with(frame, own)
        return now

    def _attributes(self, frames: list[Frame]) -> list[dict[str, Attribute | None]]:
        paths = list(dict.fromkeys([*self._wanted.attributes.values(), *self._wanted.where]))
        return read_attributes(self._client, frames, paths) if frames and paths else [{} for _ in frames]

    def _passes(self, attributes: dict[str, Attribute | None]) -> bool:
        return all(passes(attributes[path]) for path, passes in self._tests.items())

    def _with(self, frame: Frame, attributes: dict[str, Attribute | None]) -> Frame:
        return replace(frame, attributes={alias: attributes[path] for alias, path in self._wanted.attributes.items()})

    def _referencing(self, frames: list[Frame], name: str) -> list[Frame]:
        fits = wildcards([name])
        elements = self._database.elements_with_ids(sorted({guid for frame in frames for guid in frame.elements}))
        named = {element.id.lower() for element in elements if element and fits(element.name)}
        return [frame for frame in frames if not named.isdisjoint(frame.elements)]


def _as_frame(found: _Frame) -> Frame:
    return Frame(
        id=found.id,
        name=found.name,
        template=found.template_name or None,
        start=datetime.fromisoformat(found.start_time).astimezone(UTC),
        end=None if found.end_time.startswith("9999") else datetime.fromisoformat(found.end_time).astimezone(UTC),
        elements=tuple(map(element_id, found.ref_element_web_ids or ())),
        web_id=id_only(found.web_id),
    )
