"""A run of matches, packed with each element once."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import repeat
from operator import add
from typing import Any, TypeVar

from msgspec import Struct

from airflow_provider_patterncache.matching.columns import ColumnType, stream_name
from airflow_provider_patterncache.matching.match import Element, Layout, Match, key_parts, match_keys

T = TypeVar("T")
UNFILLED = -1


class Filling(Struct, frozen=True, array_like=True):
    """What fills one role: its distinct elements, and for each match an index into them or ``UNFILLED``."""

    elements: list[Element]
    picks: list[int]

    def spread(self, per_element: list[T], unfilled: T) -> Iterator[T]:
        """Turn one value per element into one per match."""
        return map([*per_element, unfilled].__getitem__, self.picks)  # index -1 is the last

    def count(self, wanted: list[bool]) -> int:
        """The matches whose element is wanted."""
        return sum(self.spread(wanted, False))


class Chunk(Struct, frozen=True, array_like=True):
    """Matches by role. A draft has no keys and no attributes yet."""

    columns: dict[str, Filling]
    keys: list[str] = []

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).picks)

    def compute_keys(self, key_roles: list[str]) -> list[str]:
        parts = [self.columns[role].spread(key_parts(role, self.columns[role].elements), b"") for role in key_roles]
        return match_keys(zip(*parts, strict=True))

    def types(self) -> Iterator[tuple[str, ColumnType]]:
        """Each attribute's stream name, with each type that AF gives it here."""
        for role, filling in self.columns.items():
            for alias in filling.elements[0].attributes if filling.elements else ():
                found = {attribute.type for element in filling.elements if (attribute := element.attributes[alias])}
                yield from ((stream_name(role, alias), ColumnType.of(af_type)) for af_type in found)

    def matches(self, layout: Layout) -> Iterator[Match]:
        """The matches, each made only when it is reached."""
        columns = [self.columns[role] for role in layout.positions]
        elements: list[Iterator[Any]] = [column.spread(column.elements, None) for column in columns]
        return map(Match, self.keys, zip(*elements, strict=True), repeat(layout))

    def rows(self, layout: Layout) -> Iterator[tuple[Any, ...]]:
        """The flat rows, in the order of ``layout.columns``."""
        rows: Iterator[tuple[Any, ...]] = zip(self.keys)
        for role in layout.positions:
            column = self.columns[role]
            cells = [layout.cells(role, element) for element in column.elements]
            rows = map(add, rows, column.spread(cells, layout.cells(role, None)))
        return rows
