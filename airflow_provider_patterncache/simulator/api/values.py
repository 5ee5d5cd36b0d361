"""The JSON form of a timed value."""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache, partial
from typing import Any

import msgspec

from airflow_provider_patterncache.simulator.af import times
from airflow_provider_patterncache.simulator.af.archive import Event
from airflow_provider_patterncache.simulator.af.attributes import Spoilt, State, Value
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.messages import Json
from airflow_provider_patterncache.simulator.api.selection import Selection

POINT_IS_GONE = "The PI Point for the attribute was not found."
NOT_A_STREAM = "The attribute has no data reference, so it does not support this operation."

# The streams of a set tend to share their times, and writing a time is the dearest part of a value.
_TIME_TEXT = {padded: lru_cache(1 << 15)(partial(times.to_text, padded=padded)) for padded in (False, True)}


def json_value(call: Call, value: Value) -> Any:
    if isinstance(value, State):
        return {"Name": value.name, "Value": value.value, "IsSystem": value.system}
    return call.time_text(times.to_ticks(value)) if isinstance(value, datetime) else value


class ValueWriter:
    """Writes the selected fields of values that have one unit."""

    def __init__(self, call: Call, selection: Selection, unit: str) -> None:
        self._call = call
        self._selection = selection
        self._time_text = _TIME_TEXT[call.behaviour.seven_digit_times]
        self._blank: Json = {
            "Timestamp": None,
            "Value": None,
            "UnitsAbbreviation": unit,
            "Good": True,
            "Questionable": False,
            "Substituted": False,
            "Annotated": False,
            **dict.fromkeys(call.unused("Errors", "WebException")),
        }
        self._selected: Json = selection.prune(self._blank)

    def one(self, event: Event) -> Json:
        fields = self._blank | {
            "Timestamp": self._time_text(event.time),
            "Questionable": event.questionable,
            "Substituted": event.substituted,
        }
        if not isinstance(event.value, Spoilt):
            fields |= {"Value": json_value(self._call, event.value), "Good": event.good}
        elif event.value.kind == "errors":
            fields["Errors"] = _errors("Calc Failed")
        elif event.value.kind == "no_timestamp":
            del fields["Timestamp"]
            fields["Value"] = 0.0
        else:
            fields["Value"] = msgspec.Raw(b"NaN") if event.value.kind == "bare_nan" else "NaN"
        return self._prune(fields)

    def many(self, events: Iterable[Event]) -> list[Json]:
        """The same as ``one`` for each, with a short cut for the plain numbers that most values are."""
        selected, time_text = self._selected, self._time_text
        if "Timestamp" not in selected or "Value" not in selected:
            return list(map(self.one, events))
        return [
            {**selected, "Timestamp": time_text(event.time), "Value": event.value}
            if type(event.value) in (float, int) and event.good and not (event.questionable or event.substituted)
            else self.one(event)
            for event in events
        ]

    def error(self, time: int, message: str, good: bool) -> Json:
        fields = {"Timestamp": self._time_text(time), "UnitsAbbreviation": "", "Good": good}
        return self._prune(self._blank | fields | {"Errors": _errors(message)})

    def missing_point(self) -> Json:
        """``Good`` stays true, as it can on a real server: only ``Errors`` tells."""
        return self.error(self._call.now, POINT_IS_GONE, good=True)

    def _prune(self, fields: Json) -> Json:
        pruned: Json = self._selection.prune(fields)
        return pruned


def _errors(message: str) -> list[Json]:
    return [{"FieldName": "Value", "Message": [message]}]
