"""One request for the values or summaries of one stream, or of a set of them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct

from airflow_provider_patterncache.exceptions import RequestError
from airflow_provider_patterncache.piwebapi.client import Client, resource
from airflow_provider_patterncache.piwebapi.lookup import look_up, selected
from airflow_provider_patterncache.piwebapi.replies import Items, Reply, WebException
from airflow_provider_patterncache.piwebapi.webids import id_only

STREAMS_PER_REQUEST = 45  # keeps a URL under 4 KB

_VALUE_FIELDS = ("Timestamp", "Value", "Good", "Questionable", "Substituted", "Errors", "WebException")
# Any other error, such as "Calc Failed", belongs to its one value.
_ABOUT_THE_STREAM = re.compile(r"not found|time(d )?out|connect|support|access|-11091", re.IGNORECASE)


class TimedItem(Struct, rename="pascal", gc=False):
    timestamp: str | None = None
    value: Any = None
    good: bool | None = None
    questionable: bool | None = None
    substituted: bool | None = None
    errors: list[Any] | None = None
    web_exception: WebException | None = None

    @property
    def error(self) -> str | None:
        if self.web_exception:
            return "; ".join(map(str, self.web_exception.errors or [self.web_exception.status_code]))
        return error_text(self.errors) if self.errors else None


class SummaryItem(Struct, rename="pascal", gc=False):
    type: str = ""
    value: TimedItem | None = None
    web_exception: WebException | None = None

    @property
    def timed(self) -> TimedItem:
        return self.value or TimedItem(web_exception=self.web_exception)

    @property
    def error(self) -> str | None:
        return self.timed.error


Item = TypeVar("Item", TimedItem, SummaryItem)


class _Stream(Struct, Generic[Item], rename="pascal"):
    web_id: str = ""
    items: list[Item] | None = None
    web_exception: WebException | None = None


class _Definition(Reply):
    data_reference_plug_in: str | None = None
    is_excluded: bool | None = None


def get_streams(
    client: Client, action: str, web_ids: Sequence[str], shape: type[Item], **query: Any
) -> dict[str, list[Item]]:
    """
    The items of each stream, from one try. One that is left out may be at fault: ask for it by itself.

    :raises RequestError: the request failed, or its only stream did.
    """
    fields: Sequence[str] = _VALUE_FIELDS
    if shape is SummaryItem:
        fields = ["Type", "WebException", *(f"Value.{field}" for field in _VALUE_FIELDS)]
    if len(web_ids) == 1:
        wanted = resource(f"streams/{web_ids[0]}/{action}", **query, selectedFields=selected("Items.", fields))
        items: list[Item] = client.get_once(wanted, Items[shape]).items or []  # type: ignore[valid-type]
        if error := _stream_error(items):
            raise RequestError(f"PI gave an error in place of its values: {error}", 200)
        return {web_ids[0]: items}
    chosen = selected("Items.", ["WebId", "WebException", *(f"Items.{field}" for field in fields)])
    wanted = resource(f"streamsets/{action}", **query, selectedFields=chosen, webIdType="IDOnly", webId=list(web_ids))
    found = {}
    for stream in client.get_once(wanted, Items[_Stream[shape]]).items or ():  # type: ignore[valid-type]
        if stream.web_exception or (stream.items is None and not client.omits_empty_items):
            continue
        if not _stream_error(stream.items or []):
            found[id_only(stream.web_id)] = stream.items or []
    return found


def _stream_error(items: Sequence[TimedItem | SummaryItem]) -> str | None:
    """A 200 tells of a stream that cannot be read by having errors where its values would be."""
    if items and (error := items[0].error) and _ABOUT_THE_STREAM.search(error) and all(item.error for item in items):
        return error
    return None


def error_text(errors: Any) -> str:
    """The messages in an ``Errors`` field, which has several shapes."""
    if isinstance(errors, dict):
        return error_text(errors.get("Message") or errors.get("Errors") or "error")
    return "; ".join(map(error_text, errors)) if isinstance(errors, list) else str(errors)


def no_longer_streams(client: Client, web_ids: Sequence[str]) -> list[str]:
    """Those of the attributes that hold a constant or are excluded now."""
    found = look_up(client, "attributes", "webId", web_ids, _Definition, ["DataReferencePlugIn", "IsExcluded"])
    return [
        web_id
        for web_id, now in zip(web_ids, found, strict=True)
        if now and (now.is_excluded or not now.data_reference_plug_in)
    ]
