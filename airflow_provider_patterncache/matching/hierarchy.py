"""What the resolver needs to know about one AF database."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from msgspec import Struct, msgpack

from airflow_provider_patterncache.matching.match import Attribute


class Node(Struct, eq=False, gc=False):
    """An element as AF lists it. Nodes compare by identity, so that joins hash them cheaply."""

    id: str
    name: str
    path: str
    """Through its primary parents."""
    template: str | None = None
    paths: Sequence[str | None] | None = None
    """Every route from the database root, or none for ``path`` alone. With no primary one, ``None`` is first."""
    categories: Sequence[str] | None = None
    has_children: bool | None = None

    def routes(self, primary: bool = False) -> Sequence[str | None]:
        routes = self.paths or (self.path,)
        return routes[:1] if primary else routes

    def may_have_children(self) -> bool:
        return self.has_children is not False

    def is_in(self, category: str) -> bool:
        return category in (self.categories or ())


class Owner(Protocol):
    """An element whose attributes can be looked up."""

    @property
    def id(self) -> str: ...

    @property
    def path(self) -> str: ...


class Template(NamedTuple):
    name: str
    base: str | None
    kind: str
    """``Element``, ``EventFrame`` or another of AF's instance types."""


class Search(NamedTuple):
    """One listing of the whole database. ``template`` includes derived ones."""

    template: str | None = None
    category: str | None = None
    name: str | None = None
    all_routes: bool = True


class Wanted(NamedTuple):
    """One attribute of several elements."""

    owners: Sequence[Owner]
    path: str
    value: bool = False
    unit: str | None = None
    stored: bool = False
    """Whether the handle is kept, so that it is worth finding out which PI point it reads."""


class Listed(NamedTuple):
    """One of all the attributes that an element has."""

    path: str
    """From the element, like ``Flow|High``."""
    categories: Sequence[str]
    hidden: bool
    attribute: Attribute

    @property
    def name(self) -> str:
        return self.path.rpartition("|")[2]

    @property
    def source(self) -> str:
        """Its data reference, or empty for a constant."""
        return self.attribute.plug_in or ""

    def packed(self) -> bytes:
        """In a third of the memory."""
        return msgpack.encode(self)

    @staticmethod
    def unpacked(packed: bytes) -> Listed:
        return msgpack.decode(packed, type=Listed)


class Hierarchy(Protocol):
    """One AF database. A failure is raised, never reported as "missing" or "no more"."""

    @property
    def path(self) -> str:
        """The database's full path, as AF spells it."""

    def template(self, name: str) -> Template | None: ...

    def template_names(self) -> list[str]: ...

    def category_names(self) -> list[str]: ...

    def search(self, search: Search) -> list[Node]:
        """Each element that fits, once, in any order."""

    def elements_at(self, paths: Sequence[str]) -> list[Node | None]:
        """The elements at these full paths, with their categories."""

    def finds_more_than(self, search: Search, count: int, below: Node | None = None) -> bool: ...

    def elements_with_ids(self, guids: Sequence[str]) -> list[Node | None]: ...

    def below(self, parent: Node | None) -> list[Node]:
        """The children of one element, or of the database."""

    def child_ids(self, parents: Sequence[Node]) -> list[set[str]]:
        """The GUIDs of each one's direct children, by any kind of reference."""

    def ids_below(
        self, parents: Sequence[Node | None], search: Search, *, direct: bool, most: int | None = None
    ) -> set[str]:
        """
        The GUIDs of what fits below these elements, or below the database for ``None``.

        :param direct: Only their children. A deeper search below an element may or may not follow weak references.
        :param most: List no more than this below each.
        """

    def descendants(self, parents: Sequence[Node]) -> list[list[Node]]:
        """What a search finds below each, with categories. It may or may not follow weak references."""

    def attributes(self, wanted: Sequence[Wanted]) -> list[list[Attribute | None]]:
        """For each request, each owner's attribute, or ``None`` where it has none."""

    def list_attributes(self, owners: Sequence[Owner]) -> list[list[Listed]]:
        """Each owner's attributes, at any depth and in any order."""

    def search_attributes(self, search: Search, owners: Sequence[Owner]) -> dict[str, list[bytes]]:
        """The same, packed and by GUID, from one listing. It may leave out some owners, and hidden attributes."""

    def template_attributes(self, template: str) -> dict[str, str]:
        """AF's type of each attribute that it declares or inherits, by path."""
