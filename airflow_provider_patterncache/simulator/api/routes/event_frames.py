"""Find and search event frames."""

from collections.abc import Callable
from operator import attrgetter

from airflow_provider_patterncache.simulator.af.objects import EventFrame
from airflow_provider_patterncache.simulator.af.times import END_OF_TIME
from airflow_provider_patterncache.simulator.api import paging, views
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.messages import ApiError, Reply
from airflow_provider_patterncache.simulator.api.routes.filters import Names, by_name_template_and_category
from airflow_provider_patterncache.simulator.api.routes.multiple import look_up_each

_RANGE_MODES: dict[str, Callable[[EventFrame, int, int], bool]] = {
    "Overlapped": lambda frame, start, end: frame.start < end and frame.end > start,
    "StartInclusive": lambda frame, start, end: start <= frame.start < end,
    "EndInclusive": lambda frame, start, end: start < frame.end <= end,
    "Inclusive": lambda frame, start, end: start <= frame.start and frame.end <= end,
    "InProgress": lambda frame, start, end: frame.end == END_OF_TIME and start <= frame.start < end,
}
_DIRECTED_MODES = [
    direction + anchor
    for direction in ("Forward", "Backward")
    for anchor in ("FromStartTime", "FromEndTime", "InProgress")
]


def by_web_id(call: Call, web_id: str) -> Reply:
    return call.one(views.event_frame(call), call.lookup.event_frame(web_id))


def multiple(call: Call) -> Reply:
    return look_up_each(call, views.event_frame(call), call.lookup.event_frame, call.lookup.event_frame_at)


def of_database(call: Call, web_id: str) -> Reply:
    call.lookup.database(web_id)
    return paging.page(call, views.event_frame(call), search(call, Names()))


def search(call: Call, names: Names) -> list[EventFrame]:
    call.parameters.refuse("severity", "isAcknowledged", "canBeAcknowledged")
    nested = call.parameters.flag("searchFullHierarchy")
    frames = [frame for frame in call.plant.event_frames if nested or not frame.parent]
    frames = _by_referenced_element(call, by_name_template_and_category(call, frames, names))
    mode = call.parameters.choice("searchMode", *_RANGE_MODES, *_DIRECTED_MODES)
    return (_in_range if mode in _RANGE_MODES else _in_direction)(call, frames, mode)


def _in_range(call: Call, frames: list[EventFrame], mode: str) -> list[EventFrame]:
    start, end = call.time("startTime", "*-8h"), call.time("endTime", "*")
    if end < start:
        raise ApiError(400, "The startTime must be less than or equal to the endTime.")
    found = [frame for frame in frames if _RANGE_MODES[mode](frame, start, end)]
    return paging.ordered(call, found, StartTime=attrgetter("start"), EndTime=attrgetter("end"))


def _in_direction(call: Call, frames: list[EventFrame], mode: str) -> list[EventFrame]:
    if any(map(call.parameters.text, ("endTime", "sortField", "sortOrder"))):
        raise ApiError(400, f"The search mode {mode} takes no endTime, sortField or sortOrder.")
    origin = call.time("startTime", "*-8h")
    anchor = attrgetter("end" if mode.endswith("EndTime") else "start")
    sign = 1 if mode.startswith("Forward") else -1
    if mode.endswith("InProgress"):
        frames = [frame for frame in frames if frame.end == END_OF_TIME]
    found = [frame for frame in frames if sign * (anchor(frame) - origin) >= 0]
    return sorted(found, key=anchor, reverse=sign < 0)


def _by_referenced_element(call: Call, frames: list[EventFrame]) -> list[EventFrame]:
    elements_of = call.lookup.referenced_elements
    if matches := call.parameters.wildcard("referencedElementNameFilter", call.lookup.fold):
        frames = [frame for frame in frames if any(matches(element.name) for element in elements_of(frame))]
    if template := call.parameters.text("referencedElementTemplateName"):
        family = call.lookup.template_family(template)
        frames = [frame for frame in frames if any(element.template in family for element in elements_of(frame))]
    return frames
