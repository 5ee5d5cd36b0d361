"""The values that an attribute is taken to have at chosen times."""

from airflow_provider_patterncache.simulator.af.archive import Event
from airflow_provider_patterncache.simulator.af.objects import InstanceAttribute
from airflow_provider_patterncache.simulator.api import grid, paging
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.curves import Curve
from airflow_provider_patterncache.simulator.api.readings import Reader, stream_of


def grid_reader(call: Call) -> Reader:
    call.parameters.refuse("filterExpression")
    start, end = call.time("startTime", "*-1d"), call.time("endTime", "*")
    moments = _grid(call, min(start, end), max(start, end))

    def read(item: InstanceAttribute) -> list[Event]:
        if not moments:
            return []
        curve = Curve(call, stream_of(call, item), moments[0], moments[-1], item.attribute.source.step)
        return list(map(curve.at, reversed(moments) if end < start else moments))

    return read


def times_reader(call: Call) -> Reader:
    call.parameters.refuse("filterExpression")
    call.parameters.required("time")
    grid.zone_of(call)
    texts = call.parameters.all("time")
    call.check_stream_cap("time", len(texts))
    moments = sorted(
        (call.parameters.time("time", text, call.now) for text in texts), reverse=paging.is_descending(call)
    )

    def read(item: InstanceAttribute) -> list[Event]:
        stream, stepped = stream_of(call, item), item.attribute.source.step
        return [Curve(call, stream, moment, moment, stepped).at(moment) for moment in moments]

    return read


def _grid(call: Call, first: int, last: int) -> list[int]:
    """The times to sample, oldest first."""
    span = grid.span_of(call, "interval", "1h")
    is_synced = bool(call.parameters.text("syncTime"))
    origin = call.time("syncTime", "") if is_synced else last if span.negative else first
    steps = span.steps_within(origin, first, last)
    if call.parameters.choice("syncTimeBoundaryType", "Inside", "Outside") == "Outside" and is_synced:
        steps = range(span.steps_until(origin, first), span.steps_until(origin, last - 1) + 2)
    call.check_stream_cap("interval", len(steps))
    moments = [span.after(origin, step) for step in steps]
    if call.behaviour.off_grid_end == "appended" and not is_synced:
        return sorted({first, *moments, last})
    return moments
