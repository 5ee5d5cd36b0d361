"""Looking around a database: its tree, templates and attributes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from airflow_provider_patterncache.matching.hierarchy import Hierarchy, Node, Wanted
from airflow_provider_patterncache.matching.selection import order


class Branch(NamedTuple):
    node: Node
    depth: int
    more: int
    """How many further siblings are left out after this one."""


class TemplateRow(NamedTuple):
    template: str
    base: str | None
    kind: str
    attributes: str


class AttributeRow(NamedTuple):
    attribute: str
    type: str
    unit: str | None
    value: Any
    source: str | None
    categories: str


def tree(hierarchy: Hierarchy, parent: Node | None, levels: int, most: int | None, depth: int = 0) -> Iterator[Branch]:
    """Depth first, with at most ``most`` children of each element."""
    children = sorted(hierarchy.below(parent), key=order) if depth < levels else []
    shown = children[:most]
    for child in shown:
        yield Branch(child, depth, len(children) - len(shown) if child is shown[-1] else 0)
        yield from tree(hierarchy, child, levels, most, depth + 1)


def drawn(branches: Iterable[Branch]) -> Iterator[str]:
    for node, depth, more in branches:
        template = f"  [{node.template}]" if node.template else ""
        rest = f"  (and {more:,} more)" if more else ""
        yield f"{'  ' * (depth + 1)}{node.name}{template}{rest}"


def templates(hierarchy: Hierarchy) -> Iterator[TemplateRow]:
    for template in filter(None, map(hierarchy.template, hierarchy.template_names())):
        yield TemplateRow(*template, ", ".join(hierarchy.template_attributes(template.name)))


def attributes(hierarchy: Hierarchy, element: Node) -> Iterator[AttributeRow]:
    every = sorted(hierarchy.list_attributes([element])[0], key=lambda listed: listed.path.lower())
    values = hierarchy.attributes([Wanted([element], listed.path, value=True) for listed in every])
    for listed, (found,) in zip(every, values, strict=True):
        if found:
            categories = ", ".join(listed.categories)
            yield AttributeRow(listed.path, found.type, found.unit, found.value, found.plug_in or None, categories)
