"""One AF database through PI Web API: the resolver's ``Hierarchy``."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cached_property
from threading import Lock
from typing import Any, TypeVar

from airflow_provider_patterncache.basics.wording import listed, suggest
from airflow_provider_patterncache.definitions.fields import split_database
from airflow_provider_patterncache.exceptions import (
    ConfigurationError,
    EndpointError,
    HierarchyChangedError,
    RequestError,
    ResolutionError,
)
from airflow_provider_patterncache.matching.hierarchy import Listed, Node, Owner, Search, Template, Wanted
from airflow_provider_patterncache.matching.match import Attribute
from airflow_provider_patterncache.piwebapi.attributes import AttributeReader
from airflow_provider_patterncache.piwebapi.client import Client, resource
from airflow_provider_patterncache.piwebapi.elements import ElementReader
from airflow_provider_patterncache.piwebapi.endpoint import Endpoint
from airflow_provider_patterncache.piwebapi.lookup import selected
from airflow_provider_patterncache.piwebapi.paging import within_cap
from airflow_provider_patterncache.piwebapi.replies import Items, Reply
from airflow_provider_patterncache.piwebapi.webids import id_only

log = logging.getLogger(__name__)
T = TypeVar("T")


class _Named(Reply):
    web_id: str = ""
    name: str = ""
    path: str = ""
    base_template: str | None = None
    instance_type: str = "Element"
    type: str | None = None


class _Database(Reply):
    web_id: str
    path: str


def _names(client: Client, route: str, *fields: str, **parameters: Any) -> list[_Named]:
    chosen = selected("Items.", ["WebId", "Name", "Path", *fields])
    wanted = resource(route, selectedFields=chosen, webIdType="IDOnly", **parameters)
    return client.get(wanted, Items[_Named]).items or []


def check_endpoint(endpoint: Endpoint) -> str:
    """Try the address and the login once, and say what was found."""
    with closing(Client(endpoint.model_copy(update={"retries": 0}))) as client:
        servers = listed([server.name for server in _servers(client)])
    return f"Connected to {endpoint.url}. AF servers: {servers or 'none'}"


def database_paths(client: Client, server: str | None = None) -> list[str]:
    """Of one AF server, or of all."""
    return [
        database.path
        for found in _servers(client)
        if server is None or server.lower() == found.name.lower()
        for database in _names(client, f"assetservers/{found.web_id}/assetdatabases")
    ]


def _servers(client: Client) -> list[_Named]:
    try:
        return _names(client, "assetservers")
    except RequestError as error:
        if error.status == 404:
            advice = "the connection's host should be like https://pi.example.com/piwebapi"
            raise EndpointError(f"{client.endpoint.url} is not a PI Web API; {advice}", 404) from error
        raise


class AfDatabase:
    """
    Nothing is requested before the first use.

    :param fresh: Have the server refresh its metadata cache, which can be five minutes old. That blocks the
        login's other requests for a moment, so it is asked for once, on the first request.
    """

    def __init__(self, client: Client, path: str, *, fresh: bool = True) -> None:
        self._client = client
        self._typed_path = path
        self._fresh = fresh
        self._lock = Lock()
        self._reader: AttributeReader | None = None

    @property
    def client(self) -> Client:
        return self._client

    @property
    def endpoint(self) -> Endpoint:
        return self._client.endpoint

    @property
    def requests_made(self) -> int:
        return self._client.requests_made

    def despite_edits(self, attempt: Callable[[], T]) -> T:
        """Call ``attempt``, and again if AF changed while it was reading."""
        return self._client.retrying(attempt, on=HierarchyChangedError)

    @property
    def path(self) -> str:
        return self._found.path

    @cached_property
    def web_id(self) -> str:
        web_id = id_only(self._found.web_id)
        if not web_id.startswith("I1RD"):
            raise EndpointError(f"{self._client.endpoint.url} does not give WebID 2.0, which this provider needs")
        return web_id

    @cached_property
    def _full_path(self) -> str:
        server, name = split_database(self._typed_path)
        server = server or self.endpoint.asset_server
        if not server:
            servers = [found.name for found in _servers(self._client)]
            if len(servers) != 1:
                raise ConfigurationError(
                    f"database '{name}' names no asset server, and {self.endpoint.url} has {len(servers)}; "
                    f"set the connection's 'asset_server' extra{suggest('', servers)}"
                )
            (server,) = servers
        return f"\\\\{server}\\{name}"

    @cached_property
    def _found(self) -> _Database:
        fields = selected("", ["WebId", "Path"])
        wanted = resource("assetdatabases", path=self._full_path, selectedFields=fields, webIdType="IDOnly")
        try:
            return self._client.get(wanted, _Database, {"Cache-Control": "no-cache"} if self._fresh else None)
        except RequestError as error:
            if error.status not in (400, 404):
                raise
            raise ResolutionError(self._why_unknown()) from error

    def _why_unknown(self) -> str:
        _, _, server, _ = self._full_path.split("\\")
        unknown = f"unknown database '{self._full_path}'"
        if databases := database_paths(self._client, server):
            return unknown + suggest(self._full_path, databases)
        hint = suggest(server, (found.name for found in _servers(self._client)))
        return f"{unknown}: this login sees no database on an AF server '{server}'{hint}"

    @cached_property
    def _templates(self) -> dict[str, _Named]:
        return self._list_templates()

    def _list_templates(self, query: str | None = None) -> dict[str, _Named]:
        route, fields = f"assetdatabases/{self.web_id}/elementtemplates", ("BaseTemplate", "InstanceType")
        found, most = within_cap(self._client, lambda n: _names(self._client, route, *fields, query=query, maxCount=n))
        if len(found) == most and query is None:
            log.info("PI Web API lists only the first %d templates; the others are still found by name", most)
        return {template.name.lower(): template for template in found}

    def _template(self, name: str) -> _Named | None:
        if name.lower() not in self._templates:
            self._templates.update(self._list_templates(name))  # the list has no second page
        return self._templates.get(name.lower())

    def template(self, name: str) -> Template | None:
        found = self._template(name)
        return Template(found.name, found.base_template or None, found.instance_type) if found else None

    def template_names(self) -> list[str]:
        return [template.name for template in self._templates.values()]

    def template_attributes(self, template: str) -> dict[str, str]:
        found = self._template(template)
        if found is None:
            return {}
        route = f"elementtemplates/{found.web_id}/attributetemplates"
        attributes: list[_Named] = []

        def next_page(size: int) -> list[_Named]:
            everything = {"showInherited": True, "showDescendants": True}
            return _names(self._client, route, "Type", **everything, startIndex=len(attributes), maxCount=size)

        while True:
            page, size = within_cap(self._client, next_page)
            attributes += page
            if len(page) != size:
                return {attribute.path.partition("|")[2]: attribute.type or "" for attribute in attributes}

    @cached_property
    def _categories(self) -> list[_Named]:
        return _names(self._client, f"assetdatabases/{self.web_id}/elementcategories")

    def category_names(self) -> list[str]:
        return [category.name for category in self._categories]

    @cached_property
    def _elements(self) -> ElementReader:
        return ElementReader(self._client, self.web_id)

    def search(self, search: Search) -> list[Node]:
        return self._elements.search(search)

    def finds_more_than(self, search: Search, count: int, below: Node | None = None) -> bool:
        return self._elements.finds_more_than(search, count, below)

    def below(self, parent: Node | None) -> list[Node]:
        return self._elements.children(parent)

    def child_ids(self, parents: Sequence[Node]) -> list[set[str]]:
        return self._elements.child_ids(parents)

    def ids_below(
        self, parents: Sequence[Node | None], search: Search, *, direct: bool, most: int | None = None
    ) -> set[str]:
        return self._elements.ids_below(parents, search, direct, most)

    def descendants(self, parents: Sequence[Node]) -> list[list[Node]]:
        return self._elements.descendants(parents)

    def elements_at(self, paths: Sequence[str]) -> list[Node | None]:
        return self._elements.at(paths)

    def elements_with_ids(self, guids: Sequence[str]) -> list[Node | None]:
        return self._elements.with_ids(guids)

    @property
    def _attributes(self) -> AttributeReader:
        with self._lock:  # it keeps counts, so threads must share one
            self._reader = self._reader or AttributeReader(self._client, self.web_id)
            return self._reader

    def attributes(self, wanted: Sequence[Wanted]) -> list[list[Attribute | None]]:
        if not any(each.owners for each in wanted):
            return [[] for _ in wanted]
        return self._attributes.read(wanted)

    def list_attributes(self, owners: Sequence[Owner]) -> list[list[Listed]]:
        return self._attributes.list_each(owners)

    def search_attributes(self, search: Search, owners: Sequence[Owner]) -> dict[str, list[bytes]]:
        return self._attributes.search(search, owners)
