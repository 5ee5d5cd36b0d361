"""The elements below one element, whether or not the server's search follows weak references."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

from airflow_provider_patterncache.matching.hierarchy import Hierarchy, Node, Search

_SMALL_BRANCH = 500
_LISTED_PER_WALKED = 8
"""About how many elements can be listed for the cost of walking to one."""


def is_worth_walking(hierarchy: Hierarchy, top: Node, searches: Sequence[Search]) -> bool:
    """
    Whether the branch is much smaller than what the searches find in the whole database.

    A search of the whole database is exact too, so the cheaper of the two is used. Either way, the cost follows
    the size of the branch.
    """
    size = _SMALL_BRANCH
    while any(hierarchy.finds_more_than(search, size * _LISTED_PER_WALKED) for search in searches):
        if not hierarchy.finds_more_than(Search(), size, below=top):
            return True
        size *= 2
    return False


def are_worth_visiting(hierarchy: Hierarchy, count: int, searches: Sequence[Search]) -> bool:
    """Whether asking that many elements for their children is cheaper than the searches of the whole database."""
    if count <= _SMALL_BRANCH:
        return True
    return any(hierarchy.finds_more_than(search, count * _LISTED_PER_WALKED) for search in searches)


def walk(hierarchy: Hierarchy, tops: list[Node]) -> list[Node]:
    """
    The elements and all that is below them, with their categories.

    A search sees past a folder that the login may not read, and a list of direct children has the weak
    references for certain. So each parent that a search finds is asked for its children, and the search is
    repeated below any that are new.
    """
    known: dict[str, Node] = {}
    while tops:
        found = chain(tops, *hierarchy.descendants(_parents_among(tops)))
        fresh = {node.id: node for node in found if node.id not in known}
        known |= fresh
        children = set().union(*hierarchy.child_ids(_parents_among(list(fresh.values()))))
        tops = [node for node in hierarchy.elements_with_ids(sorted(children - known.keys())) if node]
    return list(known.values())


def _parents_among(nodes: list[Node]) -> list[Node]:
    return [node for node in nodes if node.may_have_children()]
