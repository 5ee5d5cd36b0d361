"""The changes a test can make to a plant's values."""

from datetime import timedelta

from airflow_provider_patterncache.simulator.af import times
from airflow_provider_patterncache.simulator.af.archive import Event, Series, can_be_good
from airflow_provider_patterncache.simulator.af.attributes import Point, Spoilt, Value, check_value
from airflow_provider_patterncache.simulator.af.database import Database, ElementOrPath
from airflow_provider_patterncache.simulator.af.objects import InstanceAttribute, OwnedAttribute
from airflow_provider_patterncache.simulator.af.streams import open_stream, point_key


class StreamChanges(Database):
    """Each method acts on the PI point that the named attribute reads at that moment."""

    def record(
        self,
        element: ElementOrPath,
        name: str,
        time: times.Time,
        value: Value | Spoilt,
        good: bool = True,
        *,
        questionable: bool = False,
        substituted: bool = False,
        compressible: bool = False,
    ) -> None:
        """Store a value. Values with one timestamp keep the order they were recorded in.

        :param compressible: if this value becomes the snapshot, it is dropped when a newer one arrives.
        """
        event = _event(time, value, good, questionable, substituted)
        with self.lock:
            series, point = self._series(element, name)
            series.record(point, event, compressible, self.archive.now())

    def edit(self, element: ElementOrPath, name: str, time: times.Time, value: Value | Spoilt) -> None:
        """Replace the first value at a time, recorded or computed, and mark it as substituted."""
        event = _event(time, value, good=True, questionable=False, substituted=True)
        with self.lock:
            series, point = self._series(element, name)
            series.replace(point, event)

    def erase(self, element: ElementOrPath, name: str, time: times.Time) -> None:
        """Delete every value at a time, recorded or computed."""
        with self.lock:
            series, point = self._series(element, name)
            series.erase(point, times.to_ticks(time))

    def stall(self, element: ElementOrPath, name: str, since: times.Time) -> None:
        """Hold back the values after ``since`` until ``resume``, as a buffering collector does."""
        with self.lock:
            self._series(element, name)[0].stalled_since = times.to_ticks(since)

    def resume(self, element: ElementOrPath, name: str) -> None:
        with self.lock:
            self._series(element, name)[0].stalled_since = None

    def delay(self, element: ElementOrPath, name: str, by: timedelta) -> None:
        """Hold back each value until it is this old. Zero ends the delay."""
        if by < timedelta(0):
            raise ValueError(f"a delay cannot be negative, as {by} is")
        with self.lock:
            self._series(element, name)[0].delay = times.to_ticks(times.EPOCH + by)

    def break_point(self, element: ElementOrPath, name: str) -> None:
        """Delete the PI point behind an attribute, leaving the attribute."""
        with self.lock:
            self.archive.broken.add(self._point(element, name)[0])

    def history(self, element: ElementOrPath, name: str, start: times.Time, end: times.Time) -> list[Event]:
        """The events in ``[start, end)`` that have arrived by the simulator's clock, the snapshot included."""
        with self.lock:
            stream = open_stream(self.archive, self._owned(element, name), self.archive.now())
            return list(stream.events(times.to_ticks(start), times.to_ticks(end) - 1))

    def _owned(self, element: ElementOrPath, name: str) -> InstanceAttribute:
        owner = self.element(element)
        return OwnedAttribute(owner, self._attribute(owner, name))

    def _point(self, element: ElementOrPath, name: str) -> tuple[str, Point]:
        item = self._owned(element, name)
        if not isinstance(source := item.attribute.source, Point):
            raise ValueError(f"{item.path} is static or a formula, not a Point")
        return point_key(item, source), source

    def _series(self, element: ElementOrPath, name: str) -> tuple[Series, Point]:
        key, point = self._point(element, name)
        return self.archive.series[key], point


def _event(time: times.Time, value: Value | Spoilt, good: bool, questionable: bool, substituted: bool) -> Event:
    if not isinstance(value, Spoilt):
        check_value(value)
    return Event(times.to_ticks(time), value, good and can_be_good(value), questionable, substituted)
