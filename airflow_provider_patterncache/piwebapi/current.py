"""The current values of many attributes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from airflow_provider_patterncache.exceptions import RequestError
from airflow_provider_patterncache.piwebapi.client import Client, resource
from airflow_provider_patterncache.piwebapi.lookup import REQUESTS_PER_BATCH, SINGLES_PER_BATCH, repeated, selected
from airflow_provider_patterncache.piwebapi.replies import Items, Reply, WebException
from airflow_provider_patterncache.piwebapi.webids import id_only

_NO_VALUE = {404, 410, 501}  # deleted meanwhile; its PI point is gone; a type that the API cannot send


class TimedValue(Reply):
    timestamp: str = ""
    value: Any = None
    good: bool | None = None
    questionable: bool | None = None
    substituted: bool | None = None
    errors: list[Any] | None = None

    def fault(self) -> str | None:
        """A value that could not be read is not one of bad quality, unless its point is gone."""
        if self.errors:
            return None if "pi point not found" in str(self.errors).lower() else f"errors: {self.errors}"
        return "no value" if self.good is None else None

    def usable(self) -> Any:
        """The value, with a state or an enumeration as its name, or ``None`` if its quality is bad."""
        value = self.value
        if not self.good or self.errors:
            return None
        if isinstance(value, dict):
            return None if value.get("IsSystem") or "Errors" in value else value.get("Name", value)
        return None if isinstance(value, float) and not math.isfinite(value) else value


class _Stream(Struct, rename="pascal"):
    web_id: str
    value: TimedValue | None = None
    web_exception: WebException | None = None


def current_values(client: Client, is_stream: Mapping[str, bool]) -> dict[str, Any]:
    """By WebID, each usable value or ``None``. An attribute is a stream if it has a data reference."""
    base = resource(
        "streamsets/value", selectedFields=selected("Items.", ["WebId", "Value", "WebException"]), webIdType="IDOnly"
    )
    values = {}
    for reply in client.get_each(list(repeated(base, "webId", is_stream)), Items[_Stream], REQUESTS_PER_BATCH):
        for stream in () if isinstance(reply, RequestError) else reply.items or ():
            if stream.value and not (stream.web_exception or stream.value.web_exception or stream.value.fault()):
                values[id_only(stream.web_id)] = stream.value.usable()
    # A stream set may leave static attributes out, or refuse them all over one. Singly, each gets a status.
    rest = [web_id for web_id in is_stream if web_id not in values]
    singles = [f"{'streams' if is_stream[web_id] else 'attributes'}/{web_id}/value" for web_id in rest]
    for web_id, single in zip(rest, client.get_each(singles, TimedValue, SINGLES_PER_BATCH), strict=True):
        if isinstance(single, RequestError) and single.status not in _NO_VALUE:
            raise single
        values[web_id] = None if isinstance(single, RequestError) else single.usable()
    return values
