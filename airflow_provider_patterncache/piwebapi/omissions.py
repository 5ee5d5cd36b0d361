"""Telling an empty list from a failure, on a server whose ``selectedFields`` leaves out an empty ``Items``."""

from __future__ import annotations

import re

import msgspec
from msgspec import Raw

from airflow_provider_patterncache.piwebapi.replies import Items, Reply, decode

_ONE_STREAMS_VALUES = re.compile(r"streams/[^/]+/(recorded|interpolated)")
_SETS_OF_LISTS = re.compile(r"streamsets/(recorded|interpolated|summary)\w*\?.*selectedFields=")


class _Stream(Reply):
    web_id: str = ""
    items: Raw = Raw()
    errors: object = None


def with_all_fields(resource: str) -> str:
    return re.sub(r"selectedFields=[^&]*&?", "", resource).rstrip("?&")


def with_envelope(resource: str) -> str:
    """So that an empty list's reply holds something, which tells it from the ``{}`` of a fault."""
    field = "UnitsAbbreviation" if _ONE_STREAMS_VALUES.match(resource) else "Links"
    return re.sub(r"selectedFields=(?=[^&]*Items)", f"selectedFields={field}%3B", resource)


def unexplained_stream(resource: str, body: bytes | Raw) -> str | None:
    """If a stream in this reply has neither ``Items`` nor an error, the same request for all fields of that one."""
    # Counting first spares a large and ordinary reply a second decoding.
    if not _SETS_OF_LISTS.match(resource) or bytes(body).count(b'"Items"') > resource.count("webId="):
        return None
    try:
        streams = decode(body, Items[_Stream]).items or ()
    except msgspec.DecodeError:
        return None
    for stream in streams:
        if stream.web_id and not (stream.items or stream.web_exception or stream.errors):
            route, _, query = with_all_fields(resource).partition("?")
            others = [parameter for parameter in query.split("&") if not parameter.startswith("webId=")]
            return f"{route}?{'&'.join(others)}&webId={stream.web_id}"
    return None
