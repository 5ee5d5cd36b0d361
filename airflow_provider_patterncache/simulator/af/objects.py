"""The things a database holds. Change them only through their plant."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from airflow_provider_patterncache.simulator.af.attributes import Attribute, Attributes


@dataclass(slots=True, eq=False, repr=False)
class Named:
    id: str
    token: str
    name: str

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


@dataclass(slots=True, eq=False, repr=False)
class Fixed(Named):
    """A server, database, category or template: its path never changes."""

    path: str


@dataclass(slots=True, eq=False, repr=False)
class Template(Fixed):
    base: Template | None
    instance_type: str
    categories: tuple[str, ...]
    attributes: Attributes
    own_attributes: Attributes

    @property
    def lineage(self) -> list[Template]:
        """This template, then its bases."""
        return [self, *self.base.lineage] if self.base else [self]


@dataclass(slots=True, eq=False, repr=False)
class Element(Named):
    """An element. ``parent`` is the primary one; only the node that stands for the database has none."""

    parent: Element | None
    template: Template | None
    categories: tuple[str, ...]
    attributes: Attributes
    description: str = ""
    hidden: bool = False

    @property
    def path(self) -> str:
        path, ancestor = self.name, self.parent
        while ancestor:
            path, ancestor = f"{ancestor.name}\\{path}", ancestor.parent
        return path


@dataclass(slots=True, eq=False, repr=False)
class EventFrame(Fixed):
    """An event frame. Its plant rewrites ``path`` when it is renamed."""

    start: int
    end: int
    template: Template | None
    categories: tuple[str, ...]
    element_tokens: tuple[str, ...]
    attributes: Attributes
    parent: EventFrame | None
    children: list[EventFrame] = field(default_factory=list)


_Owner = TypeVar("_Owner", bound=Element | EventFrame | Template, covariant=True)


@dataclass(slots=True, eq=False)
class OwnedAttribute(Generic[_Owner]):
    """An attribute on one owner, which is what gives it a GUID and a full path."""

    owner: _Owner
    attribute: Attribute

    @property
    def id(self) -> str:
        return self.attribute.id_on(self.owner.id)

    @property
    def name(self) -> str:
        return self.attribute.name

    @property
    def path(self) -> str:
        return f"{self.owner.path}|{self.attribute.path}"


InstanceAttribute = OwnedAttribute[Element | EventFrame]
TemplateAttribute = OwnedAttribute[Template]
AnyAttribute = OwnedAttribute[Element | EventFrame | Template]
