"""What the resolver needs to know about one AF database."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from msgspec import Struct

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
    """One bulk listing. ``template`` includes derived ones."""

    template: str | None = None
    category: str | None = None
    name: str | None = None
    within: Node | None = None
    """Nothing outside this element is needed, though it may be returned."""
    all_routes: bool = True


class Wanted(NamedTuple):
    """One attribute of several elements."""

    owners: Sequence[Owner]
    path: str
    value: bool = False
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
    def is_stream(self) -> bool:
        """A constant has no history, and a hidden attribute is a working part of some other one."""
        return bool(self.attribute.plug_in) and not self.hidden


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

    def elements_with_ids(self, guids: Sequence[str]) -> list[Node | None]: ...

    def below(self, parent: Node | None, *, deep: bool = False) -> list[Node]:
        """The children or all descendants of one element, or of the database."""

    def attributes(self, wanted: Sequence[Wanted]) -> list[list[Attribute | None]]:
        """For each request, each owner's attribute, or ``None`` where it has none."""

    def list_attributes(self, owners: Sequence[Owner], name: str | None = None) -> list[list[Listed]]:
        """Each owner's attributes at any depth, in the order of their paths. ``name`` may leave others out."""

    def template_attribute_paths(self, template: str) -> list[str]: ...
