"""The element that someone means by what they typed."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from uuid import UUID

from more_itertools import unique_everseen

from airflow_provider_patterncache.basics.wording import listed
from airflow_provider_patterncache.diagnosis.why.remembered import Remembered
from airflow_provider_patterncache.exceptions import ResolutionError
from airflow_provider_patterncache.matching.candidates import distinct
from airflow_provider_patterncache.matching.hierarchy import Hierarchy, Node, Search
from airflow_provider_patterncache.matching.match import Element
from airflow_provider_patterncache.matching.selection import guid_or_path, in_any_case, typed_element

_MOST_CHOICES = 50


class AmbiguousNameError(ResolutionError):
    """Several elements have the name. ``choices`` has their paths, or some of them, and ``summary`` their number."""

    def __init__(self, name: str, paths: Sequence[str]) -> None:
        self.choices = sorted(paths, key=str.lower)[:_MOST_CHOICES]
        count = f"more than {_MOST_CHOICES}" if len(paths) > _MOST_CHOICES else len(paths)
        self.summary = f"{count} elements are named '{name}'"
        super().__init__(f"{self.summary}; ask by path: {listed(self.choices)}")


def find_subject(hierarchy: Hierarchy, typed: str, remembered: Remembered | None) -> Node | Element:
    """
    The element with that GUID, path or name: in AF or, failing that, at the time of the build.

    It is the build's ``Element`` only if AF no longer has it.

    :raises AmbiguousNameError: several have that name, and none is at the top of the database.
    :raises ResolutionError: there is none.
    """
    wanted = guid_or_path(hierarchy, typed)
    if isinstance(wanted, UUID):
        (node,) = hierarchy.elements_with_ids([str(wanted)])
    else:
        (node,) = hierarchy.elements_at([f"{hierarchy.path}\\{wanted}"])
    if node:
        return node
    if isinstance(wanted, str) and "\\" not in typed:
        return _only_one_named(hierarchy, wanted, remembered)
    if remembered and (element := remembered.element(str(wanted))):
        return _as_now(hierarchy, [element])[0]
    return typed_element(hierarchy, typed)  # for its error, which says where the path goes wrong


def _only_one_named(hierarchy: Hierarchy, name: str, remembered: Remembered | None) -> Node | Element:
    found: Sequence[Node | Element] = _named(hierarchy, name)
    if remembered and not found:
        elements = unique_everseen(remembered.named(name), key=lambda element: element.id)
        found = _as_now(hierarchy, list(islice(elements, _MOST_CHOICES + 1)))
    if not found:
        raise ResolutionError(f"unknown element '{name}': this login sees none of that name in {hierarchy.path}")
    if len(found) > 1:
        raise AmbiguousNameError(name, [each.path for each in found])
    return found[0]


def _named(hierarchy: Hierarchy, name: str) -> list[Node]:
    search = Search(name=in_any_case(name))
    # A filter that was widened finds other names too, so its first few would not do.
    most = _MOST_CHOICES + 1 if search.name == name else None
    ids = hierarchy.ids_below([None], search, direct=False, most=most)
    return [node for node in distinct(hierarchy.elements_with_ids(sorted(ids))) if node.name.lower() == name.lower()]


def _as_now(hierarchy: Hierarchy, elements: list[Element]) -> list[Node | Element]:
    nodes = hierarchy.elements_with_ids([element.id for element in elements])
    return [node or element for node, element in zip(nodes, elements, strict=True)]
