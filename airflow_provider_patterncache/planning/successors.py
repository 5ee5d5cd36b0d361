"""Which match takes over from which, when a change of partner changes a key."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Set
from typing import NamedTuple

Members = Mapping[str, Collection[str]]
"""By key, the GUIDs of a match's elements."""


class Lineage(NamedTuple):
    """For a match that has arrived: the departed ones whose elements it keeps in the list."""

    forerunners: set[str]
    is_plain: bool
    """There is one of them, and this match is its only successor."""


def lineages(departed: Members, arrived: Members, staying: Set[str]) -> dict[str, Lineage]:
    """
    For those arrivals that have any forerunner.

    An element that is also in a ``staying`` match, as a site is, says nothing about who replaced whom.
    """
    was_in: dict[str, set[str]] = defaultdict(set)
    for key, elements in departed.items():
        for element in elements:
            if element not in staying:
                was_in[element].add(key)
    is_in: dict[str, set[str]] = defaultdict(set)
    for key, elements in arrived.items():
        for element in elements:
            if element in was_in:
                is_in[element].add(key)

    # An element that moved from exactly one match to exactly one other ties the two together.
    tied_to: dict[str, set[str]] = defaultdict(set)
    tied_from: dict[str, set[str]] = defaultdict(set)
    for element, new_keys in is_in.items():
        if len(new_keys) == len(was_in[element]) == 1:
            ((new,), (old,)) = new_keys, was_in[element]
            tied_to[new].add(old)
            tied_from[old].add(new)

    found = {}
    for key, elements in arrived.items():
        ties = tied_to.get(key, set())
        if len(ties) == 1 and all(tied_from[old] == {key} for old in ties):
            found[key] = Lineage(ties, True)
        elif shared := [was_in[element] for element in elements if element in was_in]:
            found[key] = Lineage(ties or min(shared, key=len), False)
    return found
