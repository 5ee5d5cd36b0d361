"""The values that an attribute gives, at one time or over a range."""

from collections.abc import Callable
from functools import partial
from itertools import chain, islice

from airflow_provider_patterncache.simulator.af import times
from airflow_provider_patterncache.simulator.af.archive import Event, stream_key
from airflow_provider_patterncache.simulator.af.attributes import NO_DATA, State, Static
from airflow_provider_patterncache.simulator.af.objects import ElementAttribute
from airflow_provider_patterncache.simulator.api.call import Call

_NEVER_WRITTEN = State("Pt Created", 253, system=True)
_ARCHIVE_STEPS_PER_SECOND = 65536


def range_reader(call: Call) -> Callable[[ElementAttribute], list[Event]]:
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
            return [value_at(call, item, start)]
        between = partial(call.plant.archive.read, stream_key(item), source)
        events = between(first, last, backwards)
        if outside:
            before = islice(between(-times.END_OF_TIME, first - 1, backwards=True), 1)
            after = islice(between(last + 1, times.END_OF_TIME, backwards=False), 1)
            events = chain(after, events, before) if backwards else chain(before, events, after)
        return list(islice(events, limit))

    return read


def value_at(call: Call, item: ElementAttribute, moment: int) -> Event:
    source = item.attribute.source
    if source.excluded:
        return Event(0, NO_DATA)
    if isinstance(source, Static):
        return Event(0, source.value)
    earlier = call.plant.archive.read(stream_key(item), source, -times.END_OF_TIME, moment, backwards=True)
    return next(earlier, Event(0, _NEVER_WRITTEN))


def is_broken(call: Call, item: ElementAttribute) -> bool:
    return not isinstance(item.attribute.source, Static) and stream_key(item) in call.plant.archive.broken


def _archive_step_below(ticks: int) -> int:
    return ticks * _ARCHIVE_STEPS_PER_SECOND // times.SECOND * times.SECOND // _ARCHIVE_STEPS_PER_SECOND
