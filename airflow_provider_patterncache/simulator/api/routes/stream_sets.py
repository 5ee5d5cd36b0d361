"""Read values from many attributes in one call."""

from collections.abc import Callable
from functools import cache, partial
from operator import attrgetter
from typing import Any

import msgspec

from airflow_provider_patterncache.simulator.af.archive import Event
from airflow_provider_patterncache.simulator.af.attributes import Static
from airflow_provider_patterncache.simulator.af.names import fold
from airflow_provider_patterncache.simulator.af.objects import ElementAttribute
from airflow_provider_patterncache.simulator.af.streams import attribute_key, is_broken
from airflow_provider_patterncache.simulator.api import addresses, paging, readings
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.messages import ApiError, Json, Reply, timeout_error
from airflow_provider_patterncache.simulator.api.selection import Fields
from airflow_provider_patterncache.simulator.api.summaries import Summariser
from airflow_provider_patterncache.simulator.api.summary_values import summary_writer
from airflow_provider_patterncache.simulator.api.values import NOT_A_STREAM, ValueWriter
from airflow_provider_patterncache.simulator.api.work import ArchiveTimeoutError


def value(call: Call) -> Reply:
    moment = call.time("time", "*")
    return _one_each(call, lambda item: readings.value_at(call, item, moment))


def end(call: Call) -> Reply:
    if call.behaviour.end_shape == "value":
        return _one_each(call, partial(readings.end_of, call))
    return _many_each(call, lambda item: [readings.end_of(call, item)])


def recorded(call: Call) -> Reply:
    return _many_each(call, readings.range_reader(call))


def summary(call: Call) -> Reply:
    summariser = Summariser(call)
    write = summary_writer(call, call.selection.below("Items").below("Items"))
    reply = _stream_set(call, {}, Items=lambda item: _packed(write(summariser.summarise(item))))
    reply.items = call.work.summaries_sent
    return reply


def _one_each(call: Call, read: Callable[[ElementAttribute], Event]) -> Reply:
    writer_for = cache(partial(ValueWriter, call, call.selection.below("Items").below("Value")))

    def one(item: ElementAttribute) -> Json:
        writer = writer_for(item.attribute.source.unit)
        call.work.values_sent += 1
        return writer.missing_point() if is_broken(call.plant.archive, item) else writer.one(read(item))

    return _stream_set(call, {}, Value=one)


def _many_each(call: Call, read: readings.Reader) -> Reply:
    writer_for = cache(partial(ValueWriter, call, call.selection.below("Items").below("Items")))

    def many(item: ElementAttribute) -> Any:
        writer = writer_for(item.attribute.source.unit)
        values = [writer.missing_point()] if is_broken(call.plant.archive, item) else writer.many(read(item))
        call.work.values_sent += len(values)
        return _packed(values)

    reply = _stream_set(call, {"UnitsAbbreviation": attrgetter("attribute.source.unit")}, Items=many)
    reply.items = call.work.values_sent
    return reply


def _packed(values: list[Json]) -> msgspec.Raw | list[Json]:
    """Encode a stream at once, so that only one stream's values are ever held as objects."""
    return msgspec.Raw(msgspec.json.encode(values)) if values else values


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

    def failed(item: ElementAttribute, error: ApiError) -> Json:
        return selection.builder({**heading, "WebException": lambda _: error.web_exception})(item)

    def answered(item: ElementAttribute) -> Json:
        try:
            return call.without_empty_items(build(item))
        except ArchiveTimeoutError as error:
            if call.behaviour.archive_timeout != "item":
                raise
            return failed(item, error)

    members, unknown = _members(call)
    failing = call.failing_index(len(members))
    items = [
        failed(item, timeout_error()) if index == failing else answered(item) for index, item in enumerate(members)
    ]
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
            raise ApiError(409, NOT_A_STREAM)
        if static_rule != "omitted":
            found[attribute_key(item)] = item
    members = list(found.values())
    if call.parameters.choice("sortField", "", "Name"):
        members.sort(key=lambda item: fold(item.name), reverse=paging.is_descending(call))
    return members, unknown
