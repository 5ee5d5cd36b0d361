"""A match as users see it, and as a flat row."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.definitions.fields import split_database
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.exceptions import UnknownNameError
from airflow_provider_patterncache.matching.columns import ELEMENT_FIELDS, Columns

# The field order of these structs is part of the store's format.


class Attribute(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """The handle for reading an attribute. ``value`` is ``None`` unless it was asked for and is good."""

    web_id: str
    type: str
    unit: str | None = None
    value: Any = None
    plug_in: str | None = None
    """Its data reference, such as ``PI Point``, or empty for a constant. ``None`` where the build does not say."""
    configuration: int | None = None
    """A checksum of the settings that decide its values."""
    point: int | None = None
    """A checksum of the PI point that it reads, if AF could find that."""
    factor: float = 1.0
    """A value that PI gives is in ``unit`` once multiplied by this, with ``offset`` added. ``value`` already is."""
    offset: float = 0.0


class Element(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """An AF element. ``attributes`` has every alias of its role, with ``None`` for a missing one."""

    id: str
    name: str
    path: str
    template: str | None
    attributes: dict[str, Attribute | None]
    streams: dict[str, Attribute] = {}
    """The attributes that pass its role's ``streams``, by path, such as ``Flow`` or ``Motor|Current``."""

    def __hash__(self) -> int:
        return hash(self.id)


class Layout(Struct, frozen=True):
    """Where each role is in a match, and which columns it has in a flat row."""

    positions: dict[str, int]
    aliases: dict[str, dict[str, bool]]
    """By role, then alias: whether the value is stored."""
    columns: tuple[str, ...]
    """Their names. ``Matches.columns`` has their types too."""
    stream_roles: tuple[str, ...] = ()
    """The roles that have ``streams``."""
    any_server: bool = False
    """Whether the database has a bare name, so that the pattern does not say how its elements' paths begin."""

    @classmethod
    def of(cls, pattern: Pattern) -> Layout:
        aliases = {
            name: {alias: spec.value for alias, spec in role.attributes.items()}
            for name, role in pattern.filled_roles.items()
        }
        positions = {role: position for position, role in enumerate(aliases)}
        stream_roles = tuple(name for name, role in pattern.filled_roles.items() if role.streams)
        any_server = split_database(pattern.database)[0] is None
        return cls(positions, aliases, Columns(pattern).names, stream_roles, any_server)

    def cells(self, role: str, element: Element | None) -> tuple[Any, ...]:
        """One role's part of a flat row."""
        cells: tuple[Any, ...] = (None,) * len(ELEMENT_FIELDS)
        if element:
            cells = element.id, element.name, element.path, element.template
        for alias, has_value in self.aliases[role].items():
            found = element.attributes[alias] if element else None
            cells += (found.web_id, found.unit) if found else (None, None)
            if has_value:
                cells += (found.value if found else None,)
        return cells


class Match(Struct, frozen=True, gc=False):
    """One combination of elements. ``match["pump"]`` is that role's element, or ``None`` if unfilled."""

    key: str
    elements: tuple[Element | None, ...]
    layout: Layout

    def __getitem__(self, role: str) -> Element | None:
        try:
            return self.elements[self.layout.positions[role]]
        except KeyError:
            raise UnknownNameError(f"unknown role '{role}'{suggest(str(role), self)}") from None

    def __iter__(self) -> Iterator[str]:
        return iter(self.layout.positions)

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        roles = ", ".join(f"{role}={element and element.name!r}" for role, element in self.items())
        return f"Match({self.key}, {roles})"

    def __str__(self) -> str:
        return ", ".join(f"{role} {element.path}" for role, element in self.items() if element)

    def items(self) -> Iterator[tuple[str, Element | None]]:
        """Each role with its element."""
        return zip(self.layout.positions, self.elements, strict=True)

    def row(self) -> dict[str, Any]:
        """The match as a flat row: ``key``, ``pump__id``, ``pump__flow__web_id`` and so on."""
        cells = [self.key, *(cell for pair in self.items() for cell in self.layout.cells(*pair))]
        return dict(zip(self.layout.columns, cells, strict=True))


def key_parts(role: str, elements: Iterable[Element]) -> list[bytes]:
    return [f"{role}={element.id.lower()};".encode() for element in elements]


def match_keys(parts: Iterable[Iterable[bytes]]) -> list[str]:
    """From each match's ``key_parts``, in the order of the roles' names. Every watermark rests on this."""
    return ["k1" + digest.hexdigest()[:32] for digest in map(hashlib.sha256, map(b"".join, parts))]
