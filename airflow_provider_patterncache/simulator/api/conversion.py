"""``desiredUnits``."""

from msgspec.structs import replace

from airflow_provider_patterncache.simulator.af.archive import Event
from airflow_provider_patterncache.simulator.af.streams import CALC_FAILED
from airflow_provider_patterncache.simulator.af.units import Unit
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.curves import is_number
from airflow_provider_patterncache.simulator.api.messages import ApiError


def in_desired_units(call: Call, unit: str, events: list[Event]) -> tuple[str, list[Event]]:
    """The abbreviation of the unit that the reply is in, and the events in that unit."""
    if not (desired := call.parameters.text("desiredUnits")):
        return unit, events
    source, target = call.plant.units.find(unit), call.plant.units.find(desired)
    if target is None:
        raise call.parameters.invalid("desiredUnits", desired)
    if source is None or source.unit_class is not target.unit_class:
        raise ApiError(409, f"The unit of measure '{unit}' cannot be converted to '{desired}'.")
    return target.abbreviation, events if source is target else [_convert(each, source, target) for each in events]


def _convert(event: Event, source: Unit, target: Unit) -> Event:
    if not is_number(event.value):
        return event
    try:
        return replace(event, value=target.from_canonical(source.to_canonical(event.value)))
    except (ValueError, OverflowError):
        return replace(event, value=CALC_FAILED, good=False)
