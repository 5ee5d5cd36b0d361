"""Finding attributes, for many elements at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import Any
from zlib import crc32

from more_itertools import chunked
from msgspec import field

from airflow_provider_patterncache.matching.hierarchy import Listed, Owner, Wanted
from airflow_provider_patterncache.matching.match import Attribute
from airflow_provider_patterncache.matching.selection import in_any_case
from airflow_provider_patterncache.piwebapi.client import Client
from airflow_provider_patterncache.piwebapi.current import current_values
from airflow_provider_patterncache.piwebapi.lookup import look_up, selected
from airflow_provider_patterncache.piwebapi.paging import list_each
from airflow_provider_patterncache.piwebapi.replies import Items, Reply
from airflow_provider_patterncache.piwebapi.webids import belongs_to, element_web_id, id_only

_HANDLE = (
    "WebId",
    "Type",
    "DefaultUnitsNameAbbreviation",
    "IsExcluded",
    "DataReferencePlugIn",
    "ConfigString",
    "DataReference.PIPoint.Id",
    "DataReference.PIPoint.Path",
)
_LISTING: dict[str, Any] = {
    "searchFullHierarchy": True,
    "showHidden": True,
    "selectedFields": selected("Items.", [*_HANDLE, "Id", "Path", "CategoryNames", "IsHidden"]),
    "webIdType": "IDOnly",
}
_AT_A_TIME = 40_000  # bounds the memory that replies take


class _Point(Reply):
    id: int | None = None
    path: str | None = None


class _DataReference(Reply):
    point: _Point | None = field(name="PIPoint", default=None)


class _Handle(Reply):
    web_id: str
    type: str | None = None
    default_units_name_abbreviation: str | None = None
    is_excluded: bool | None = None
    data_reference_plug_in: str | None = None
    config_string: str | None = None
    data_reference: _DataReference | None = None

    def as_attribute(self, web_id: str, value: Any) -> Attribute:
        kind, unit, plug_in = self.type or "", self.default_units_name_abbreviation or None, self.data_reference_plug_in
        if not plug_in:
            return Attribute(web_id, kind, unit, value, "")
        point = self.data_reference and self.data_reference.point
        configuration = crc32(f"{plug_in};{self.config_string};{kind};{unit}".lower().encode())
        # A point's number is unique only within its archive.
        archive = (point.path or "").lower().rpartition("\\")[0] if point else ""
        identity = crc32(f"{archive};{point.id}".encode()) if point and point.id is not None else None
        return Attribute(web_id, kind, unit, value, plug_in, configuration, identity)


class _ListedHandle(_Handle, kw_only=True):
    id: str
    path: str
    category_names: list[str] | None = None
    is_hidden: bool | None = None

    @property
    def own_path(self) -> str:
        return self.path.partition("|")[2]

    def as_listed(self) -> Listed:
        attribute = self.as_attribute(id_only(self.web_id), None)
        return Listed(self.own_path, self.category_names or (), bool(self.is_hidden), attribute)


class _Placed(Reply):
    path: str


class AttributeReader:
    """Reads attributes of the elements of one database."""

    def __init__(self, client: Client, database_web_id: str) -> None:
        self._client = client
        self._database = database_web_id

    def read(self, wanted: Sequence[Wanted]) -> list[list[Attribute | None]]:
        asked = ((owner, each) for each in wanted for owner in each.owners)
        answers = chain.from_iterable(map(self._read, chunked(asked, _AT_A_TIME)))
        return [list(islice(answers, len(each.owners))) for each in wanted]

    def list_each(self, owners: Sequence[Owner], name: str | None) -> list[list[Listed]]:
        return [
            sorted((handle.as_listed() for handle in handles), key=lambda listed: listed.path.lower())
            for handles in self._listings(owners, name)
        ]

    def _read(self, asked: list[tuple[Owner, Wanted]]) -> Iterator[Attribute | None]:
        handles = [
            None if handle is None or handle.is_excluded else handle
            for handle in self._handles([(owner, each.path) for owner, each in asked])
        ]
        web_ids = [id_only(handle.web_id) if handle else "" for handle in handles]
        found = list(zip(handles, web_ids, (each.value for _, each in asked), strict=True))
        is_stream = {web_id: bool(h.data_reference_plug_in) for h, web_id, with_value in found if h and with_value}
        values = current_values(self._client, is_stream)
        for handle, web_id, with_value in found:
            if handle is None:
                yield None
            else:
                value = values[web_id] if with_value else None
                if handle.type in ("Double", "Single") and value is not None:
                    # JSON sends 100.0 as 100, and NaN as text.
                    value = float(value) if isinstance(value, int | float) else None
                yield handle.as_attribute(web_id, value)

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
            owner, path = asked[index]
            if element is None:
                handles[index] = None
            elif element.path != owner.path or handles[index] or in_any_case(path) != path:
                astray.append(index)
        for index, handle in zip(astray, self._by_owner([asked[index] for index in astray]), strict=True):
            handles[index] = handle
        return handles

    def _by_owner(self, asked: list[tuple[Owner, str]]) -> Iterator[_Handle | None]:
        for path, group in groupby(asked, key=itemgetter(1)):
            name = in_any_case(path.rpartition("|")[2])
            for handles in self._listings([owner for owner, _ in group], name):
                yield next((handle for handle in handles if handle.own_path.lower() == path.lower()), None)

    def _listings(self, owners: Sequence[Owner], name: str | None) -> list[list[_ListedHandle]]:
        routes = list(map(self._route, owners))
        return list_each(self._client, routes, Items[_ListedHandle], nameFilter=name, **_LISTING)

    def _route(self, owner: Owner) -> str:
        return f"elements/{element_web_id(self._database, owner.id)}/attributes"
