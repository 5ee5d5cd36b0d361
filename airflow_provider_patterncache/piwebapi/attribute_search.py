"""The attributes of many elements in one listing, whose details PI Web API leaves open."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import count
from typing import Any

from airflow_provider_patterncache.basics.parallel import ordered_map
from airflow_provider_patterncache.exceptions import HierarchyChangedError
from airflow_provider_patterncache.matching.hierarchy import Owner, Search
from airflow_provider_patterncache.piwebapi.client import Client, resource
from airflow_provider_patterncache.piwebapi.handles import LISTED_FIELDS, ListedHandle
from airflow_provider_patterncache.piwebapi.lookup import selected
from airflow_provider_patterncache.piwebapi.paging import within_cap
from airflow_provider_patterncache.piwebapi.replies import Items
from airflow_provider_patterncache.piwebapi.webids import encoded_guid, encoded_owner

_PAGE = 1000  # may count elements, each with all of its attributes


def search_attributes(
    client: Client, database_web_id: str, search: Search, owners: Sequence[Owner], associations: str | None
) -> dict[str, list[bytes]]:
    """
    By GUID, the packed attributes of those owners for which the listing is known to be whole.

    Hidden attributes may be left out.
    """
    guids = {encoded_guid(owner.id): owner.id for owner in owners}
    found: dict[str, list[bytes]] = defaultdict(list)
    with_children: set[str] = set()
    lists_children = False
    handles = _listing(
        client,
        f"assetdatabases/{database_web_id}/elementattributes",
        elementTemplate=search.template,
        elementCategory=search.category,
        elementNameFilter=search.name,
        searchFullHierarchy=True,
        associations=associations,
        selectedFields=selected("Items.", LISTED_FIELDS),
        webIdType="IDOnly",
    )
    try:
        for handle in handles:
            guid = guids.get(encoded_owner(handle.web_id))
            if guid and not handle.is_excluded:
                found[guid].append(handle.as_listed().packed())
                lists_children = lists_children or "|" in handle.own_path
                if handle.has_children:
                    with_children.add(guid)
    except HierarchyChangedError:
        return {}
    return {guid: packed for guid, packed in found.items() if lists_children or guid not in with_children}


def _listing(client: Client, route: str, **parameters: Any) -> Iterator[ListedHandle]:
    """Whether a page counts attributes or elements, each starts with something that the one before had."""

    def page(start: int, size: int) -> list[ListedHandle]:
        wanted = resource(route, **parameters, sortField="ID", startIndex=start, maxCount=size)
        return client.get(wanted, Items[ListedHandle]).items or []

    before, largest = within_cap(client, lambda largest: page(0, min(largest, _PAGE)))
    size = min(largest, _PAGE)
    yield from before
    if len(before) < size:
        return
    starts = count(size - 1, size - 1)
    with closing(ordered_map(lambda start: page(start, size), starts, client.endpoint.max_requests)) as pages:
        for following in pages:
            if not following and len(before) > size:
                return  # it counts elements, and the page before had the last of them
            seen = {handle.web_id for handle in before}
            if not following or following[0].web_id not in seen:
                raise HierarchyChangedError("a listing of attributes shifted between its pages")
            yield from (handle for handle in following if handle.web_id not in seen)
            if len(following) < size:
                return
            before = following
