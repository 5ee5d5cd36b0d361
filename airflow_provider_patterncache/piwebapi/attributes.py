"""Finding attributes, for many elements at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, groupby, islice
from operator import itemgetter

from more_itertools import chunked

from airflow_provider_patterncache.matching.hierarchy import Listed, Owner, Search, Wanted
from airflow_provider_patterncache.matching.match import Attribute
from airflow_provider_patterncache.matching.selection import in_any_case
from airflow_provider_patterncache.piwebapi.attribute_search import search_attributes
from airflow_provider_patterncache.piwebapi.client import Client
from airflow_provider_patterncache.piwebapi.current import CurrentValues, Source
from airflow_provider_patterncache.piwebapi.handles import (
    HANDLE_FIELDS,
    LISTED_FIELDS,
    Handle,
    ListedHandle,
    PointLookup,
)
from airflow_provider_patterncache.piwebapi.lookup import look_up, selected
from airflow_provider_patterncache.piwebapi.paging import list_each
from airflow_provider_patterncache.piwebapi.replies import Items, Reply
from airflow_provider_patterncache.piwebapi.units import Units
from airflow_provider_patterncache.piwebapi.webids import belongs_to, element_web_id, id_only, server_web_id

_AT_A_TIME = 40_000  # bounds the memory that replies take


class _Placed(Reply):
    path: str


class AttributeReader:
    """Reads attributes of the elements of one database."""

    def __init__(self, client: Client, database_web_id: str) -> None:
        self._client = client
        self._database = database_web_id
        self._values = CurrentValues(client)
        self._units = Units(client, server_web_id(database_web_id))
        self._with_points = PointLookup()

    def read(self, wanted: Sequence[Wanted]) -> list[list[Attribute | None]]:
        asked = ((owner, each) for each in wanted for owner in each.owners)
        answers = chain.from_iterable(map(self._read, chunked(asked, _AT_A_TIME)))
        return [self._in_unit(each, list(islice(answers, len(each.owners)))) for each in wanted]

    def list_each(self, owners: Sequence[Owner]) -> list[list[Listed]]:
        listings = self._with_points(partial(self._listings, owners, None))
        return [[handle.as_listed() for handle in handles] for handles in listings]

    def search(self, search: Search, owners: Sequence[Owner]) -> dict[str, list[bytes]]:
        return self._with_points(partial(search_attributes, self._client, self._database, search, owners))

    def _read(self, asked: list[tuple[Owner, Wanted]]) -> list[Attribute | None]:
        find = partial(self._handles, [(owner, each.path) for owner, each in asked])
        handles = self._with_points(find) if any(each.stored for _, each in asked) else find(None)
        sources = {
            place: Source(id_only(handle.web_id), f"{owner.path}|{each.path}", bool(handle.data_reference_plug_in))
            for place, (handle, (owner, each)) in enumerate(zip(handles, asked, strict=True))
            if handle and each.value
        }
        values = dict(zip(sources, self._values.read(list(sources.values())), strict=True))
        return [handle.as_attribute(values.get(place)) if handle else None for place, handle in enumerate(handles)]

    def _in_unit(self, wanted: Wanted, found: list[Attribute | None]) -> list[Attribute | None]:
        if wanted.unit is None:
            return found
        paths = (f"{owner.path}|{wanted.path}" for owner in wanted.owners)
        present = [(path, attribute) for path, attribute in zip(paths, found, strict=True) if attribute]
        converted = iter(self._units.convert(present, wanted.unit))
        return [attribute and next(converted) for attribute in found]

    def _handles(self, asked: list[tuple[Owner, str]], associations: str | None) -> list[Handle | None]:
        """By path, which is the only bulk way; but a path may have come to mean another element, or none."""
        paths = [f"{owner.path}|{path}" for owner, path in asked]
        handles = look_up(self._client, "attributes", "path", paths, Handle, HANDLE_FIELDS, associations=associations)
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
        for index, handle in zip(astray, self._by_owner([asked[index] for index in astray], associations), strict=True):
            handles[index] = handle
        return [None if handle is None or handle.is_excluded else handle for handle in handles]

    def _by_owner(self, asked: list[tuple[Owner, str]], associations: str | None) -> Iterator[Handle | None]:
        for path, group in groupby(asked, key=itemgetter(1)):
            name = in_any_case(path.rpartition("|")[2])
            for handles in self._listings([owner for owner, _ in group], name, associations):
                yield next((handle for handle in handles if handle.own_path.lower() == path.lower()), None)

    def _listings(
        self, owners: Sequence[Owner], name: str | None, associations: str | None
    ) -> list[list[ListedHandle]]:
        return list_each(
            self._client,
            [f"elements/{element_web_id(self._database, owner.id)}/attributes" for owner in owners],
            Items[ListedHandle],
            nameFilter=name,
            searchFullHierarchy=True,
            showHidden=True,
            associations=associations,
            selectedFields=selected("Items.", LISTED_FIELDS),
            webIdType="IDOnly",
        )
