"""Part of an AF database, read one element's children at a time, with no search, filter or choice of fields."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from random import Random

from airflow_provider_patterncache.matching.hierarchy import Owner
from airflow_provider_patterncache.matching.match import Attribute
from airflow_provider_patterncache.piwebapi.client import Client
from airflow_provider_patterncache.piwebapi.current import TimedValue
from airflow_provider_patterncache.piwebapi.paging import list_all
from airflow_provider_patterncache.piwebapi.replies import Items, Reply
from airflow_provider_patterncache.piwebapi.webids import element_web_id, id_only


class Walked(Reply, eq=False):
    web_id: str
    id: str
    name: str
    path: str
    template_name: str | None = None
    category_names: list[str] | None = None
    has_children: bool | None = None


class _Attribute(Reply):
    web_id: str
    id: str
    path: str
    type: str | None = None
    data_reference_plug_in: str | None = None
    is_excluded: bool | None = None


class Walk:
    """``None`` stands for the database, where an element would be."""

    def __init__(self, client: Client, database_web_id: str) -> None:
        self.elements: dict[str, Walked] = {}
        self._client, self._database = client, database_web_id
        self._children: dict[Walked | None, list[Walked]] = {}
        self._parents: dict[Walked, list[Walked]] = defaultdict(list)
        self._attributes: dict[str, dict[str, _Attribute]] = {}
        self._values: dict[str, object] = {}

    def descend(self, path: str) -> Walked | None:
        """Walk down a path from the database root. Gives ``None`` if a name on it is not there."""
        place = None
        for name in path.lower().split("\\"):
            place = next((child for child in self._open(place) if child.name.lower() == name), None)
            if place is None:
                break
        return place

    def explore(self, start: Walked | None, may_go_on: Callable[[], bool], random: Random) -> None:
        """Depth first, so that if it has to stop, some branches are whole."""
        ahead, seen = [start], {start}
        while ahead and may_go_on():
            unseen = [child for child in self._open(ahead.pop()) if child not in seen]
            seen.update(unseen)
            ahead += random.sample(unseen, len(unseen))

    def children(self, parent: Walked | None) -> list[Walked] | None:
        """``None`` if they have not been read."""
        return [] if parent and parent.has_children is False else self._children.get(parent)

    def parents(self, child: Walked) -> Iterable[Walked]:
        """Those that the walk has come by."""
        return self._parents[child]

    def attribute(self, element: Owner, path: str, *, with_value: bool = False) -> Attribute | None:
        if element.id not in self._attributes:
            route = f"elements/{element_web_id(self._database, element.id)}/attributes"
            listed = list_all(self._client, route, Items[_Attribute], searchFullHierarchy=True, showHidden=True)
            self._attributes[element.id] = {each.path.partition("|")[2].lower(): each for each in listed}
        found = self._attributes[element.id].get(path.lower())
        if found is None or found.is_excluded:
            return None
        web_id = id_only(found.web_id)
        if with_value and web_id not in self._values:
            kind = "streams" if found.data_reference_plug_in else "attributes"
            self._values[web_id] = self._client.get(f"{kind}/{web_id}/value", TimedValue).usable()
        return Attribute(web_id, found.type or "", value=self._values.get(web_id))

    def _open(self, parent: Walked | None) -> list[Walked]:
        if (known := self.children(parent)) is not None:
            return known
        owner = f"elements/{id_only(parent.web_id)}" if parent else f"assetdatabases/{self._database}"
        listed = list_all(self._client, f"{owner}/elements", Items[Walked])
        children = self._children[parent] = [self.elements.setdefault(child.id, child) for child in listed]
        if parent:
            for child in children:
                self._parents[child].append(parent)
        return children
