"""Read values from one attribute."""

from airflow_provider_patterncache.simulator.af.archive import Event
from airflow_provider_patterncache.simulator.af.objects import InstanceAttribute
from airflow_provider_patterncache.simulator.af.streams import is_broken
from airflow_provider_patterncache.simulator.api import readings, samples
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.conversion import in_desired_units
from airflow_provider_patterncache.simulator.api.messages import ApiError, Reply
from airflow_provider_patterncache.simulator.api.summaries import Summariser
from airflow_provider_patterncache.simulator.api.summary_values import summary_writer
from airflow_provider_patterncache.simulator.api.values import NOT_A_STREAM, POINT_IS_GONE, ValueWriter


def attribute_value(call: Call, web_id: str) -> Reply:
    item = call.lookup.attribute(web_id)
    if item.attribute.source.plug_in:
        raise ApiError(400, "This call is for attributes with no data reference; use the streams controller.")
    writer = ValueWriter(call, call.selection, item.attribute.source.unit)
    return Reply(writer.one(readings.current_value(call, item)), items=1)


def value(call: Call, web_id: str) -> Reply:
    call.parameters.refuse("time")
    item = _stream(call, web_id)
    return _one(call, item, readings.current_value(call, item))


def end(call: Call, web_id: str) -> Reply:
    item = _stream(call, web_id)
    return _one(call, item, readings.end_of(call, item))


def recorded(call: Call, web_id: str) -> Reply:
    return _many(call, _stream(call, web_id), readings.range_reader(call))


def interpolated(call: Call, web_id: str) -> Reply:
    return _many(call, _stream(call, web_id), samples.grid_reader(call))


def interpolated_at_times(call: Call, web_id: str) -> Reply:
    return _many(call, _stream(call, web_id), samples.times_reader(call))


def summary(call: Call, web_id: str) -> Reply:
    item = _stream(call, web_id)
    write = summary_writer(call, call.selection.below("Items"))
    return call.collection(write(Summariser(call).summarise(item)))


def _one(call: Call, item: InstanceAttribute, event: Event) -> Reply:
    unit, [event] = in_desired_units(call, item.attribute.source.unit, [event])
    call.work.values_sent += 1
    return Reply(ValueWriter(call, call.selection, unit).one(event), items=1)


def _many(call: Call, item: InstanceAttribute, read: readings.Reader) -> Reply:
    unit, events = in_desired_units(call, item.attribute.source.unit, read(item))
    values = ValueWriter(call, call.selection.below("Items"), unit).many(events)
    call.work.values_sent += len(values)
    build = call.selection.builder({"UnitsAbbreviation": lambda _: unit}, Items=lambda _: values)
    return Reply(call.without_empty_items(build(None)), items=len(values))


def _stream(call: Call, web_id: str) -> InstanceAttribute:
    item = call.lookup.attribute(web_id)
    if not item.attribute.source.plug_in and call.behaviour.static_in_streamsets != "included":
        raise ApiError(409, NOT_A_STREAM)
    if is_broken(call.plant.archive, item):
        raise ApiError(410, POINT_IS_GONE)
    return item
