"""The overlap search for event frames."""

from __future__ import annotations

from airflow_provider_patterncache.definitions.frames import FrameFilter
from airflow_provider_patterncache.matching.conditions import wildcards
from airflow_provider_patterncache.matching.frame import Frame
from airflow_provider_patterncache.matching.selection import (
    in_any_case,
    known_category,
    known_template,
    name_test,
    server_filter,
)
from airflow_provider_patterncache.piwebapi.client import Client
from airflow_provider_patterncache.piwebapi.database import AfDatabase
from airflow_provider_patterncache.piwebapi.lookup import selected
from airflow_provider_patterncache.piwebapi.paging import list_all
from airflow_provider_patterncache.piwebapi.replies import Items, Reply
from airflow_provider_patterncache.piwebapi.times import format_time, parse_time
from airflow_provider_patterncache.piwebapi.webids import element_id, id_only
from airflow_provider_patterncache.planning.window import Span

_FIELDS = ("Id", "WebId", "Name", "TemplateName", "StartTime", "EndTime", "RefElementWebIds")


class _Frame(Reply):
    id: str
    web_id: str
    name: str
    start_time: str
    end_time: str
    template_name: str | None = None
    ref_element_web_ids: list[str] | None = None


def search_frames(client: Client, database: AfDatabase, wanted: FrameFilter, span: Span) -> list[Frame]:
    """The frames that overlap the span, child frames too, by start time."""
    found = list_all(
        client,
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
        return _referencing(database, frames, wanted.element)
    return frames


def _referencing(database: AfDatabase, frames: list[Frame], name: str) -> list[Frame]:
    fits = wildcards([name])
    elements = database.elements_with_ids(sorted({guid for frame in frames for guid in frame.elements}))
    named = {element.id.lower() for element in elements if element and fits(element.name)}
    return [frame for frame in frames if not named.isdisjoint(frame.elements)]


def _as_frame(found: _Frame) -> Frame:
    return Frame(
        id=found.id,
        name=found.name,
        template=found.template_name or None,
        start=parse_time(found.start_time)[1],
        end=None if found.end_time.startswith("9999") else parse_time(found.end_time)[1],
        elements=tuple(map(element_id, found.ref_element_web_ids or ())),
        web_id=id_only(found.web_id),
    )
