"""Read values, from one attribute or a set of them."""

from collections.abc import Callable
from functools import cache, partial
from itertools import chain, islice
from operator import attrgetter
from typing import Any

from airflow_provider_patterncache.simulator.af import times
from airflow_provider_patterncache.simulator.af.archive import Event, stream_key
from airflow_provider_patterncache.simulator.af.attributes import NO_DATA, State, Static
from airflow_provider_patterncache.simulator.af.names import fold
from airflow_provider_patterncache.simulator.af.objects import ElementAttribute
from airflow_provider_patterncache.simulator.api import views
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.messages import ApiError, Reply, passing_error
from airflow_provider_patterncache.simulator.api.selection import Fields
from airflow_provider_patterncache.simulator.api.values import POINT_IS_GONE, event_builder, missing_point_value

_NEVER_WRITTEN = State("Pt Created", 253, system=True)
_NOT_A_STREAM = "The attribute has no data reference, so it does not support this operation."
_ARCHIVE_STEPS_PER_SECOND = 65536


def attribute_value(call: Call, web_id: str) -> Reply:
    item = _unbroken(call, call.lookup.attribute(web_id))
    build = event_builder(call, call.selection, item.attribute.source.unit)
    return Reply(build(_value_at(call, item, times.now())), items=1)


def recorded(call: Call, web_id: str) -> Reply:
    call.parameters.refuse("desiredUnits")
    item = _unbroken(call, call.lookup.attribute(web_id))
    source = item.attribute.source
    if isinstance(source, Static) and call.behaviour.static_in_streamsets != "included":
        raise ApiError(409, _NOT_A_STREAM)
    values = list(map(event_builder(call, call.selection.below("Items"), source.unit), _reader(call)(item)))
    build = call.selection.builder({"UnitsAbbreviation": lambda _: source.unit}, Items=lambda _: values)
    return Reply(build(None), items=len(values))


def set_value(call: Call) -> Reply:
    moment = call.parameters.time("time", "*")
    selection = call.selection.below("Items").below("Value")
    builder_for = cache(partial(event_builder, call, selection))

    def value(item: ElementAttribute) -> Any:
        if _is_broken(call, item):
            return missing_point_value(call, selection)
        return builder_for(item.attribute.source.unit)(_value_at(call, item, moment))

    return _stream_set(call, {}, Value=value)


def set_recorded(call: Call) -> Reply:
    if call.behaviour.cap_counts_all_streams:
        call.check_cap("maxCount * streams", call.max_count() * len(set(call.parameters.all("webId"))))
    read = _reader(call)
    selection = call.selection.below("Items").below("Items")
    builder_for = cache(partial(event_builder, call, selection))

    def values(item: ElementAttribute) -> list[Any]:
        if _is_broken(call, item):
            return [missing_point_value(call, selection)]
        return list(map(builder_for(item.attribute.source.unit), read(item)))

    reply = _stream_set(call, {"UnitsAbbreviation": attrgetter("attribute.source.unit")}, Items=values)
    reply.items = sum(len(stream.get("Items", ())) for stream in reply.body.get("Items", ()))
    return reply


def _stream_set(call: Call, more: Fields[ElementAttribute], **data: Callable[[ElementAttribute], Any]) -> Reply:
    selection = call.selection.below("Items")
    heading: Fields[ElementAttribute] = {
        "WebId": lambda item: views.attribute_web_id(call, call.form, item),
        "Name": attrgetter("attribute.name"),
        "Path": attrgetter("path"),
        "Links": lambda item: {
            "Source": f"{call.base_url}/attributes/{views.attribute_web_id(call, call.link_form, item)}"
        },
        **more,
        **call.unused("WebException"),
    }
    build = selection.builder(heading, **data)
    build_failed = selection.builder({**heading, "WebException": lambda _: passing_error().web_exception})
    members, unknown = _members(call)
    failing = call.failing_index(len(members))
    items = [(build_failed if index == failing else build)(item) for index, item in enumerate(members)]
    items += [
        selection.prune({"WebId": web_id, "WebException": error.web_exception}) for web_id, error in unknown.items()
    ]
    return call.collection(items[::-1] if call.behaviour.reverse_streamsets else items)


def _members(call: Call) -> tuple[list[ElementAttribute], dict[str, ApiError]]:
    """The streams asked for, each once, and the WebIDs that name none."""
    call.parameters.required("webId")
    web_ids = call.parameters.all("webId")
    call.check_cap("webId", len(web_ids))
    found, unknown = {}, {}
    for web_id in web_ids:
        try:
            item = call.lookup.attribute(web_id)
        except ApiError as error:
            if call.behaviour.bad_web_id_fails_call:
                raise
            unknown[web_id] = error
            continue
        static_rule = call.behaviour.static_in_streamsets if isinstance(item.attribute.source, Static) else None
        if static_rule == "conflict":
            raise ApiError(409, _NOT_A_STREAM)
        if static_rule != "omitted":
            found[stream_key(item)] = item
    members = list(found.values())
    if call.parameters.choice("sortField", "", "Name"):
        descending = call.parameters.choice("sortOrder", "Ascending", "Descending") == "Descending"
        members.sort(key=lambda item: fold(item.name), reverse=descending)
    return members, unknown


def _reader(call: Call) -> Callable[[ElementAttribute], list[Event]]:
    """Read the request's time range from any stream. What ``maxCount`` cuts off leaves no sign."""
    call.parameters.refuse("filterExpression")
    start, end = call.parameters.time("startTime", "*-1d"), call.parameters.time("endTime", "*")
    outside = call.parameters.choice("boundaryType", "Inside", "Outside") == "Outside"
    limit, backwards = call.max_count(), end < start
    if not call.behaviour.inside_includes_end and not outside:
        end += 1 if backwards else -1
    first, last = (end, start) if backwards else (start, end)
    if call.behaviour.coarse_time_bounds:
        first, last = _archive_step_below(first), -_archive_step_below(-last)

    def read(item: ElementAttribute) -> list[Event]:
        source = item.attribute.source
        if isinstance(source, Static) or source.excluded:
            return [_value_at(call, item, start)]
        between = partial(call.plant.archive.read, stream_key(item), source)
        events = between(first, last, backwards)
        if outside:
            before = islice(between(-times.END_OF_TIME, first - 1, True), 1)
            after = islice(between(last + 1, times.END_OF_TIME, False), 1)
            events = chain(after, events, before) if backwards else chain(before, events, after)
        return list(islice(events, limit))

    return read


def _archive_step_below(ticks: int) -> int:
    return ticks * _ARCHIVE_STEPS_PER_SECOND // times.SECOND * times.SECOND // _ARCHIVE_STEPS_PER_SECOND


def _value_at(call: Call, item: ElementAttribute, moment: int) -> Event:
    source = item.attribute.source
    if source.excluded:
        return Event(0, NO_DATA)
    if isinstance(source, Static):
        return Event(0, source.value)
    earlier = call.plant.archive.read(stream_key(item), source, -times.END_OF_TIME, moment, backwards=True)
    return next(earlier, Event(0, _NEVER_WRITTEN))


def _is_broken(call: Call, item: ElementAttribute) -> bool:
    return not isinstance(item.attribute.source, Static) and stream_key(item) in call.plant.archive.broken


def _unbroken(call: Call, item: ElementAttribute) -> ElementAttribute:
    if _is_broken(call, item):
        raise ApiError(410, POINT_IS_GONE)
    return item
