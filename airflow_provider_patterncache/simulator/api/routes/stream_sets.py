"""Read values from many attributes in one call."""

from collections.abc import Callable
from functools import cache, partial
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from airflow_provider_patterncache.simulator.af.archive import Event
from airflow_provider_patterncache.simulator.af.names import fold
from airflow_provider_patterncache.simulator.af.objects import InstanceAttribute
from airflow_provider_patterncache.simulator.af.streams import attribute_key, is_broken
from airflow_provider_patterncache.simulator.api import addresses, lies, paging, readings, samples, webids
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.messages import ApiError, Json, Reply, timeout_error
from airflow_provider_patterncache.simulator.api.routes import filters
from airflow_provider_patterncache.simulator.api.selection import Fields
from airflow_provider_patterncache.simulator.api.summaries import Summariser
from airflow_provider_patterncache.simulator.api.summary_values import summary_writer
from airflow_provider_patterncache.simulator.api.values import NOT_A_STREAM, ValueWriter
from airflow_provider_patterncache.simulator.api.work import ArchiveTimeoutError


class _Members(NamedTuple):
    streams: list[InstanceAttribute]
    unknown: dict[str, ApiError]


def value(call: Call) -> Reply:
    return _values(call, _named(call))


def value_of_owner(call: Call, web_id: str) -> Reply:
    is_frame = webids.has_marker(web_id, webids.EVENT_FRAME)
    owner = call.lookup.event_frame(web_id) if is_frame else call.lookup.element(web_id)
    return _values(call, _Members(_streams_among(call, paging.ordered(call, filters.attributes_of(call, owner))), {}))


def end(call: Call) -> Reply:
    if call.behaviour.end_shape == "value":
        return _one_each(call, _named(call), partial(readings.end_of, call))
    return _many_each(call, lambda item: [readings.end_of(call, item)])


def recorded(call: Call) -> Reply:
    read = readings.range_reader(call)
    return _many_each(call, lambda item: lies.about_values(call, read(item)))


def interpolated(call: Call) -> Reply:
    return _many_each(call, samples.grid_reader(call))


def interpolated_at_times(call: Call) -> Reply:
    return _many_each(call, samples.times_reader(call))


def summary(call: Call) -> Reply:
    summariser = Summariser(call)
    write = summary_writer(call, call.selection.below("Items").below("Items"))

    def summaries(item: InstanceAttribute) -> Any:
        return _packed(write(lies.about_summaries(call, summariser.summarise(item))))

    reply = _stream_set(call, _named(call), {}, Items=summaries)
    reply.items = call.work.summaries_sent
    return reply


def _values(call: Call, members: _Members) -> Reply:
    if call.parameters.text("time"):
        return _one_each(call, members, partial(readings.value_at, call, moment=call.time("time", "*")))
    return _one_each(call, members, partial(readings.current_value, call))


def _one_each(call: Call, members: _Members, read: Callable[[InstanceAttribute], Event]) -> Reply:
    writer_for = cache(partial(ValueWriter, call, call.selection.below("Items").below("Value")))

    def one(item: InstanceAttribute) -> Json:
        writer = writer_for(item.attribute.source.unit)
        call.work.values_sent += 1
        return writer.missing_point() if is_broken(call.plant.archive, item) else writer.one(read(item))

    return _stream_set(call, members, {}, Value=one)


def _many_each(call: Call, read: readings.Reader) -> Reply:
    writer_for = cache(partial(ValueWriter, call, call.selection.below("Items").below("Items")))

    def many(item: InstanceAttribute) -> Any:
        writer = writer_for(item.attribute.source.unit)
        values = [writer.missing_point()] if is_broken(call.plant.archive, item) else writer.many(read(item))
        call.work.values_sent += len(values)
        return _packed(values)

    reply = _stream_set(call, _named(call), {"UnitsAbbreviation": attrgetter("attribute.source.unit")}, Items=many)
    reply.items = call.work.values_sent
    return reply


def _packed(values: list[Json]) -> msgspec.Raw | list[Json]:
    """Encode a stream at once, so that only one stream's values are ever held as objects."""
    return msgspec.Raw(msgspec.json.encode(values)) if values else values


def _stream_set(
    call: Call, members: _Members, more: Fields[InstanceAttribute], **data: Callable[[InstanceAttribute], Any]
) -> Reply:
    selection = call.selection.below("Items")
    heading: Fields[InstanceAttribute] = {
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

    def failed(item: InstanceAttribute, error: ApiError) -> Json:
        return selection.builder({**heading, "WebException": lambda _: error.web_exception})(item)

    def answered(item: InstanceAttribute) -> Json:
        try:
            return call.without_empty_items(build(item))
        except ArchiveTimeoutError as error:
            if call.behaviour.archive_timeout != "item":
                raise
            return failed(item, error)

    streams, unknown = members
    failing = call.failing_index(len(streams))
    items = [
        failed(item, timeout_error()) if index == failing else answered(item) for index, item in enumerate(streams)
    ]
    items += [
        selection.prune({"WebId": web_id, "WebException": error.web_exception}) for web_id, error in unknown.items()
    ]
    return call.collection(items[::-1] if call.behaviour.reverse_streamsets else items)


def _named(call: Call) -> _Members:
    """The streams asked for, each once, and the WebIDs that name none."""
    call.parameters.required("webId")
    web_ids = call.parameters.all("webId")
    call.check_cap("webId", len(web_ids))
    found, unknown = {}, {}
    for web_id in web_ids:
        try:
            item = call.lookup.attribute(web_id)
            found[attribute_key(item)] = item
        except ApiError as error:
            if call.behaviour.bad_web_id_fails_call:
                raise
            unknown[web_id] = error
    streams = _streams_among(call, list(found.values()))
    if call.parameters.choice("sortField", "", "Name"):
        streams.sort(key=lambda item: fold(item.name), reverse=paging.is_descending(call))
    return _Members(streams, unknown)


def _streams_among(call: Call, items: list[InstanceAttribute]) -> list[InstanceAttribute]:
    rule = call.behaviour.static_in_streamsets
    streams = [item for item in items if item.attribute.source.plug_in or rule == "included"]
    if rule == "conflict" and len(streams) < len(items):
        raise ApiError(409, NOT_A_STREAM)
    return streams
