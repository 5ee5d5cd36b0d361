"""The stored values that an attribute gives, at one time or over a range."""

from collections.abc import Callable, Iterator
from itertools import chain, islice

from airflow_provider_patterncache.simulator.af import times
from airflow_provider_patterncache.simulator.af.archive import Event
from airflow_provider_patterncache.simulator.af.attributes import NO_DATA, State, Static
from airflow_provider_patterncache.simulator.af.objects import EventFrame, InstanceAttribute
from airflow_provider_patterncache.simulator.af.streams import Constant, Stream, open_stream
from airflow_provider_patterncache.simulator.api.call import Call

Reader = Callable[[InstanceAttribute], list[Event]]

_NEVER_WRITTEN = Event(0, State("Pt Created", 253, system=True), good=False)
_ARCHIVE_STEPS_PER_SECOND = 65536


def stream_of(call: Call, item: InstanceAttribute) -> Stream:
    return open_stream(call.plant.archive, item, call.now)


def value_at(call: Call, item: InstanceAttribute, moment: int) -> Event:
    return stream_of(call, item).at_or_before(moment) or _NEVER_WRITTEN


def current_value(call: Call, item: InstanceAttribute) -> Event:
    """The value when no time is given: the present one, or that at the end of the attribute's event frame."""
    if not isinstance(item.owner, EventFrame):
        return value_at(call, item, call.now)
    event = value_at(call, item, min(item.owner.end, call.now))
    is_captured = isinstance(item.attribute.source, Static) and item.attribute.source.plug_in
    return Event(item.owner.start, event.value, event.good) if is_captured else event


def end_of(call: Call, item: InstanceAttribute) -> Event:
    return value_at(call, item, times.END_OF_TIME)


def range_reader(call: Call) -> Reader:
    """Read the request's time range from any stream. What ``maxCount`` cuts off leaves no sign."""
    call.parameters.refuse("filterExpression")
    behaviour = call.behaviour
    start, end = call.time("startTime", "*-1d"), call.time("endTime", "*")
    outside = call.parameters.choice("boundaryType", "Inside", "Outside") == "Outside"
    limit, backwards = call.max_count(), end < start
    call.check_stream_cap("maxCount", limit)
    if not behaviour.inside_includes_end and not outside:
        end += 1 if backwards else -1
    first, last = (end, start) if backwards else (start, end)
    if behaviour.coarse_time_bounds:
        first, last = _archive_step_below(first), -_archive_step_below(-last)

    def read(item: InstanceAttribute) -> list[Event]:
        stream = stream_of(call, item)
        if isinstance(stream, Constant):
            return [Event(start if behaviour.static_timestamp == "start" else 0, stream.event.value, stream.event.good)]
        if not behaviour.recorded_includes_snapshot:
            stream = WithoutSnapshot(stream)
        events = stream.events(first, last, backwards)
        if outside:
            before = _beyond(call, first, stream.at_or_before(first), stream.at_or_before(first - 1))
            after = _beyond(call, last, stream.at_or_after(last), stream.at_or_after(last + 1))
            events = chain(after, events, before) if backwards else chain(before, events, after)
        return call.work.scan(islice(events, limit), stream.cost)

    return read


class WithoutSnapshot(Stream):
    def __init__(self, whole: Stream) -> None:
        self._whole = whole
        self._snapshot = whole.snapshot()
        self.cost = whole.cost

    def events(self, first: int, last: int, backwards: bool = False) -> Iterator[Event]:
        if self._snapshot is None or not first <= self._snapshot.time <= last:
            return self._whole.events(first, last, backwards)
        if backwards:
            return islice(self._whole.events(first, last, backwards), 1, None)
        newest = self._snapshot.time
        return chain(self._whole.events(first, newest - 1), list(self._whole.events(newest, newest))[:-1])


def _beyond(call: Call, bound: int, nearest: Event | None, strictly_beyond: Event | None) -> list[Event]:
    """What ``Outside`` adds on one side. ``nearest`` may lie on the bound itself."""
    if nearest is None:
        return [Event(bound, NO_DATA, good=False)] if call.behaviour.outside_pads_no_data else []
    if strictly_beyond is None or (nearest.time == bound and call.behaviour.outside_stops_on_bound):
        return []
    return [strictly_beyond]


def _archive_step_below(ticks: int) -> int:
    return ticks * _ARCHIVE_STEPS_PER_SECOND // times.SECOND * times.SECOND // _ARCHIVE_STEPS_PER_SECOND
