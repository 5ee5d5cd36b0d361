"""Read values, from one attribute or a set of them."""

from collections.abc import Callable
from functools import cache, partial
from operator import attrgetter
from typing import Any

from airflow_provider_patterncache.simulator.af import times
from airflow_provider_patterncache.simulator.af.archive import stream_key
from airflow_provider_patterncache.simulator.af.attributes import Static
from airflow_provider_patterncache.simulator.af.names import fold
from airflow_provider_patterncache.simulator.af.objects import ElementAttribute
from airflow_provider_patterncache.simulator.api import addresses, paging, readings
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.messages import ApiError, Reply, timeout_error
from airflow_provider_patterncache.simulator.api.selection import Fields
from airflow_provider_patterncache.simulator.api.values import POINT_IS_GONE, event_builder, missing_point_value

_NOT_A_STREAM = "The attribute has no data reference, so it does not support this operation."


def attribute_value(call: Call, web_id: str) -> Reply:
    item = call.lookup.attribute(web_id)
    if not isinstance(item.attribute.source, Static):
        raise ApiError(400, "This call is for attributes with no data reference; use the streams controller.")
    return _value_now(call, item)


def stream_value(call: Call, web_id: str) -> Reply:
    call.parameters.refuse("time", "desiredUnits")
    return _value_now(call, _stream(call, web_id))


def _value_now(call: Call, item: ElementAttribute) -> Reply:
    build = event_builder(call, call.selection, item.attribute.source.unit)
    return Reply(build(readings.value_at(call, item, times.now())), items=1)


def recorded(call: Call, web_id: str) -> Reply:
    call.parameters.refuse("desiredUnits")
    item = _stream(call, web_id)
    source = item.attribute.source
    read = readings.range_reader(call)
    values = list(map(event_builder(call, call.selection.below("Items"), source.unit), read(item)))
    build = call.selection.builder({"UnitsAbbreviation": lambda _: source.unit}, Items=lambda _: values)
    return Reply(build(None), items=len(values))


def set_value(call: Call) -> Reply:
    moment = call.parameters.time("time", "*")
    selection = call.selection.below("Items").below("Value")
    builder_for = cache(partial(event_builder, call, selection))

    def value(item: ElementAttribute) -> Any:
        if readings.is_broken(call, item):
            return missing_point_value(call, selection)
        return builder_for(item.attribute.source.unit)(readings.value_at(call, item, moment))

    return _stream_set(call, {}, Value=value)


def set_recorded(call: Call) -> Reply:
    if call.behaviour.cap_counts_all_streams:
        call.check_cap("maxCount * streams", call.max_count() * len(set(call.parameters.all("webId"))))
    read = readings.range_reader(call)
    selection = call.selection.below("Items").below("Items")
    builder_for = cache(partial(event_builder, call, selection))

    def values(item: ElementAttribute) -> list[Any]:
        if readings.is_broken(call, item):
            return [missing_point_value(call, selection)]
        return list(map(builder_for(item.attribute.source.unit), read(item)))

    reply = _stream_set(call, {"UnitsAbbreviation": attrgetter("attribute.source.unit")}, Items=values)
    reply.items = sum(len(stream.get("Items", ())) for stream in reply.body.get("Items", ()))
    return reply


def _stream_set(call: Call, more: Fields[ElementAttribute], **data: Callable[[ElementAttribute], Any]) -> Reply:
    selection = call.selection.below("Items")
    heading: Fields[ElementAttribute] = {
        "WebId": lambda item: addresses.attribute_web_id(call, call.form, item),
        "Name": attrgetter("attribute.name"),
        "Path": attrgetter("path"),
        "Links": lambda item: {
            "Source": f"{call.base_url}/attributes/{addresses.attribute_web_id(call, call.link_form, item)}"
        },
        **more,
        **call.unused("WebException"),
    }
    build = selection.builder(heading, **data)
    build_failed = selection.builder({**heading, "WebException": lambda _: timeout_error().web_exception})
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
        members.sort(key=lambda item: fold(item.name), reverse=paging.is_descending(call))
    return members, unknown


def _stream(call: Call, web_id: str) -> ElementAttribute:
    item = call.lookup.attribute(web_id)
    if isinstance(item.attribute.source, Static) and call.behaviour.static_in_streamsets != "included":
        raise ApiError(409, _NOT_A_STREAM)
    if readings.is_broken(call, item):
        raise ApiError(410, POINT_IS_GONE)
    return item
