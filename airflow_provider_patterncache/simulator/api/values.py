"""The JSON form of a timed value."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from airflow_provider_patterncache.simulator.af import times
from airflow_provider_patterncache.simulator.af.archive import Event
from airflow_provider_patterncache.simulator.af.attributes import State, Value
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.messages import Json
from airflow_provider_patterncache.simulator.api.selection import Selection

POINT_IS_GONE = "The PI Point for the attribute was not found."


def json_value(call: Call, value: Value) -> Any:
    if isinstance(value, State):
        return {"Name": value.name, "Value": value.value, "IsSystem": value.system}
    return call.time_text(times.to_ticks(value)) if isinstance(value, datetime) else value


def event_builder(call: Call, selection: Selection, unit: str) -> Callable[[Event], Json]:
    return selection.builder(
        {
            "Timestamp": lambda event: call.time_text(event.time),
            "Value": lambda event: json_value(call, event.value),
            "UnitsAbbreviation": lambda _: unit,
            "Good": lambda event: event.good and not (isinstance(event.value, State) and event.value.system),
            **dict.fromkeys(("Questionable", "Substituted", "Annotated"), lambda _: False),
            **call.unused("Errors", "WebException"),
        }
    )


def missing_point_value(call: Call, selection: Selection) -> Any:
    """``Good`` stays true, as it can on a real server: only ``Errors`` tells."""
    value = event_builder(call, Selection(None, hides_errors=False), "")(Event(times.now(), 0))
    errors = [{"FieldName": "Value", "Message": [POINT_IS_GONE]}]
    return selection.prune(value | {"Value": None, "Errors": errors})
