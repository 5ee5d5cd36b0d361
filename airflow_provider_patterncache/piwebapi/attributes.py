"""Attribute handles and current values, for many elements at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from msgspec import Struct

from airflow_provider_patterncache.core.hierarchy import Owner, Wanted
from airflow_provider_patterncache.core.match import Attribute
from airflow_provider_patterncache.exceptions import RequestError
from airflow_provider_patterncache.piwebapi.client import Client, resource
from airflow_provider_patterncache.piwebapi.lookup import (
    REQUESTS_PER_BATCH,
    SINGLES_PER_BATCH,
    look_up,
    repeated,
    selected,
    unless_missing,
)
from airflow_provider_patterncache.piwebapi.paging import list_all
from airflow_provider_patterncache.piwebapi.replies import Items, Reply, WebException
from airflow_provider_patterncache.piwebapi.webids import belongs_to, element_web_id, id_only

_HANDLE = ("WebId", "Type", "DefaultUnitsNameAbbreviation", "IsExcluded")
_AT_A_TIME = 40_000  # bounds the memory that replies take
_NO_VALUE = {404, 410, 501}  # deleted meanwhile; its PI point is gone; a type that the API cannot send


class _Handle(Reply):
    web_id: str
    type: str | None = None
    default_units_name_abbreviation: str | None = None
    is_excluded: bool | None = None


class _ListedHandle(_Handle, kw_only=True):
    id: str
    path: str

    @property
    def own_path(self) -> str:
        return self.path.partition("|")[2]


class _Placed(Reply):
    path: str


class TimedValue(Reply):
    timestamp: str = ""
    value: Any = None
    good: bool | None = None
    questionable: bool | None = None
    substituted: bool | None = None
    errors: list[Any] | None = None

    def fault(self) -> str | None:
        return "no value" if self.good is None and not self.errors else None

    def usable(self) -> Any:
        """The value, with a state or an enumeration as its name, or ``None`` if its quality is bad."""
        value = self.value
        if not self.good or self.errors or self.web_exception:
            return None
        if isinstance(value, dict):
            return None if value.get("IsSystem") or "Errors" in value else value.get("Name", value)
        return None if isinstance(value, float) and not math.isfinite(value) else value


class _Stream(Struct, rename="pascal"):
    web_id: str
    value: TimedValue | None = None
    web_exception: WebException | None = None


class AttributeReader:
    """Reads attributes of the elements of one database."""

    def __init__(self, client: Client, database_web_id: str) -> None:
        self._client = client
        self._database = database_web_id

    def read(self, wanted: Sequence[Wanted]) -> list[list[Attribute | None]]:
        asked = ((owner, each) for each in wanted for owner in each.owners)
        found: list[Attribute | None] = []
        while group := list(islice(asked, _AT_A_TIME)):
            found += self._read(group)
        answers = iter(found)
        return [list(islice(answers, len(each.owners))) for each in wanted]

    def paths(self, owner: Owner) -> list[str]:
        return [handle.own_path for handle in self._listed(owner)]

    def _read(self, asked: list[tuple[Owner, Wanted]]) -> Iterator[Attribute | None]:
        handles = [
            None if handle is None or handle.is_excluded else handle
            for handle in self._handles([(owner, each.path) for owner, each in asked])
        ]
        web_ids = [id_only(handle.web_id) if handle else "" for handle in handles]
        values = self._values([web_id for web_id, (_, each) in zip(web_ids, asked, strict=True) if each.value])
        for handle, web_id, (_, each) in zip(handles, web_ids, asked, strict=True):
            if handle is None:
                yield None
            else:
                unit = handle.default_units_name_abbreviation or None
                value = values[web_id] if each.value else None
                if handle.type in ("Double", "Single") and value is not None:
                    # JSON sends 100.0 as 100, and NaN as text.
                    value = float(value) if isinstance(value, int | float) else None
                yield Attribute(web_id, handle.type or "", unit, value)

    def _handles(self, asked: list[tuple[Owner, str]]) -> list[_Handle | None]:
        """By path, which is the only bulk way; but a path may have come to mean another element, or none."""
        paths = [f"{owner.path}|{path}" for owner, path in asked]
        handles = look_up(self._client, "attributes", "path", paths, _Handle, _HANDLE)
        unsure = [
            index
            for index, handle in enumerate(handles)
            if handle is None or not belongs_to(handle.web_id, asked[index][0].id)
        ]
        owners = [element_web_id(self._database, asked[index][0].id) for index in unsure]
        now = look_up(self._client, "elements", "webId", owners, _Placed, ["Path"])
        astray = []
        for index, element in zip(unsure, now, strict=True):
            if element is None:
                handles[index] = None
            elif element.path != asked[index][0].path or handles[index]:
                astray.append(index)
        for index, handle in zip(astray, self._by_owner([asked[index] for index in astray]), strict=True):
            handles[index] = handle
        return handles

    def _by_owner(self, asked: list[tuple[Owner, str]]) -> Iterator[_Handle | None]:
        size = self._client.page_size
        resources = [
            resource(self._route(owner), nameFilter=path.rpartition("|")[2], maxCount=min(size, 100), **_LISTING)
            for owner, path in asked
        ]
        replies = self._client.get_each(resources, Items[_ListedHandle], SINGLES_PER_BATCH)
        for (owner, path), reply in zip(asked, map(unless_missing, replies), strict=True):
            listed = (reply.items or []) if reply else []
            if len(listed) == min(size, 100):
                listed = self._listed(owner)
            yield next((handle for handle in listed if handle.own_path.lower() == path.lower()), None)

    def _listed(self, owner: Owner) -> list[_ListedHandle]:
        return list_all(self._client, self._route(owner), Items[_ListedHandle], **_LISTING)

    def _route(self, owner: Owner) -> str:
        return f"elements/{element_web_id(self._database, owner.id)}/attributes"

    def _values(self, web_ids: list[str]) -> dict[str, Any]:
        distinct = dict.fromkeys(filter(None, web_ids))
        fields = selected("Items.", ["WebId", "Value", "WebException"])
        base = resource("streamsets/value", selectedFields=fields, webIdType="IDOnly")
        values = {}
        resources = list(repeated(base, "webId", distinct))
        for reply in self._client.get_each(resources, Items[_Stream], REQUESTS_PER_BATCH):
            for stream in () if isinstance(reply, RequestError) else reply.items or ():
                if stream.value and not (stream.web_exception or stream.value.web_exception or stream.value.errors):
                    values[id_only(stream.web_id)] = stream.value.usable()
        # A stream set may leave static attributes out, or refuse them all over one. Singly, each gets a status.
        rest = [web_id for web_id in distinct if web_id not in values]
        singles = self._client.get_each([f"attributes/{w}/value" for w in rest], TimedValue, SINGLES_PER_BATCH)
        for web_id, single in zip(rest, singles, strict=True):
            if isinstance(single, RequestError) and single.status not in _NO_VALUE:
                raise single
            values[web_id] = None if isinstance(single, RequestError) else single.usable()
        return values


_LISTING: dict[str, Any] = {
    "searchFullHierarchy": True,
    "showHidden": True,
    "selectedFields": selected("Items.", [*_HANDLE, "Id", "Path"]),
    "webIdType": "IDOnly",
}
