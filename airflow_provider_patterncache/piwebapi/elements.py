"""Listing and looking up elements."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from msgspec import field

from airflow_provider_patterncache.exceptions import EndpointError, UnavailableError
from airflow_provider_patterncache.matching.hierarchy import Node, Search
from airflow_provider_patterncache.piwebapi.client import Client, resource
from airflow_provider_patterncache.piwebapi.lookup import look_up, selected
from airflow_provider_patterncache.piwebapi.paging import first_of_each, list_all, list_each
from airflow_provider_patterncache.piwebapi.replies import Items, Reply, WebException
from airflow_provider_patterncache.piwebapi.webids import element_web_id

_BASIC = ("Id", "Name", "Path", "TemplateName", "Errors")
_WHOLE = (*_BASIC, "Paths", "CategoryNames", "HasChildren")
_ALWAYS_NEEDED = {"id", "name", "path", "paths", "templatename", ""}  # an error that names no field may be about any


class _Element(Node, eq=False, gc=False, kw_only=True):
    """A ``Node`` under PI Web API's field names, so that a page is decoded in one call."""

    id: str = field(name="Id")
    name: str = field(name="Name")
    path: str = field(name="Path")
    template: str | None = field(name="TemplateName", default=None)
    paths: tuple[str | None, ...] | None = field(name="Paths", default=None)
    categories: tuple[str, ...] | None = field(name="CategoryNames", default=None)
    has_children: bool | None = field(name="HasChildren", default=None)
    errors: list[Any] | None = field(name="Errors", default=None)
    web_exception: WebException | None = field(name="WebException", default=None)

    def fault(self) -> str | None:
        if self.web_exception or not _ALWAYS_NEEDED.isdisjoint(self._failed_fields()):
            return f"errors on {self.path}: {self.web_exception or self.errors}"
        return None

    def may_have_children(self) -> bool:
        return self.has_children is not False or "haschildren" in self._failed_fields()

    def is_in(self, category: str) -> bool:
        if "categorynames" in self._failed_fields():
            raise UnavailableError(f"PI Web API could not give the categories of {self.path}: {self.errors}")
        return category in (self.categories or ())

    def _failed_fields(self) -> list[str]:
        names = (error.get("FieldName") if isinstance(error, dict) else None for error in self.errors or ())
        return [str(name or "").lower() for name in names]


class _Elements(Items[_Element]):
    def __post_init__(self) -> None:
        """Drop what is said twice, which is a third of a large listing's memory."""
        for item in self.items or ():
            item.template = item.template and sys.intern(item.template)
            if item.paths == (item.path,):
                item.paths = ()

    def fault(self) -> str | None:
        faults = (item.fault() for item in self.items or () if item.errors or item.web_exception)
        return next(filter(None, faults), None)


class _Id(Reply):
    id: str


class ElementReader:
    """Reads the elements of one database."""

    def __init__(self, client: Client, database_web_id: str) -> None:
        self._client = client
        self._database = database_web_id

    def search(self, search: Search) -> list[Node]:
        fields = selected("Items.", [*_BASIC, "Paths", "HasChildren"] if search.all_routes else _BASIC)
        asked = {"associations": "Paths" if search.all_routes else None, "selectedFields": fields}
        found = list_all(self._client, self._route(None), _Elements, **_filters(search), **asked)
        return _with_paths(found) if search.all_routes else list(found)

    def finds_more_than(self, search: Search, count: int, below: Node | None) -> bool:
        fields = selected("Items.", ["Id"])
        probe = resource(self._route(below), **_filters(search), startIndex=count, maxCount=1, selectedFields=fields)
        return bool(self._client.get(probe, Items[_Id]).items)

    def children(self, parent: Node | None) -> list[Node]:
        return list(list_all(self._client, self._route(parent), _Elements, selectedFields=selected("Items.", _BASIC)))

    def child_ids(self, parents: Sequence[Node]) -> list[set[str]]:
        routes = list(map(self._route, parents))
        listings = list_each(self._client, routes, Items[_Id], selectedFields=selected("Items.", ["Id"]))
        return [{child.id for child in children} for children in listings]

    def ids_below(self, parents: Sequence[Node | None], search: Search, direct: bool, most: int | None) -> set[str]:
        routes = list(map(self._route, parents))
        asked = _filters(search) | {"searchFullHierarchy": not direct, "selectedFields": selected("Items.", ["Id"])}
        if most is None:
            listings = list_each(self._client, routes, Items[_Id], **asked)
        else:
            listings = first_of_each(self._client, routes, Items[_Id], most, **asked)
        return {found.id for listing in listings for found in listing}

    def descendants(self, parents: Sequence[Node]) -> list[list[Node]]:
        routes, fields = list(map(self._route, parents)), selected("Items.", _WHOLE)
        asked = {"searchFullHierarchy": True, "associations": "Paths", "selectedFields": fields}
        return list(map(_with_paths, list_each(self._client, routes, _Elements, **asked)))

    def at(self, paths: Sequence[str]) -> list[Node | None]:
        return self._look_up("path", paths)

    def with_ids(self, guids: Sequence[str]) -> list[Node | None]:
        return self._look_up("webId", [element_web_id(self._database, guid) for guid in guids])

    def _look_up(self, by: str, wanted: Sequence[str]) -> list[Node | None]:
        return list(look_up(self._client, "elements", by, wanted, _Element, _WHOLE, associations="Paths"))

    def _route(self, parent: Node | None) -> str:
        if parent is None:
            return f"assetdatabases/{self._database}/elements"
        return f"elements/{element_web_id(self._database, parent.id)}/elements"


def _filters(search: Search) -> dict[str, Any]:
    filters = {"templateName": search.template, "categoryName": search.category, "nameFilter": search.name}
    return {"searchFullHierarchy": True, **filters}


def _with_paths(found: Sequence[Node]) -> list[Node]:
    if found and found[0].paths is None:
        raise EndpointError("this PI Web API does not list an element's paths; 2018 SP1 or later is needed")
    return list(found)
