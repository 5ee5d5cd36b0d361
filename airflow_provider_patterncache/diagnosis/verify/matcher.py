"""
A pattern's matches in a walk, found by trying each element in each role. It shares no search or join with the resolver.

A walk is seldom whole, so every answer can also be ``None``: the walk cannot tell.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import islice
from random import Random
from typing import NamedTuple

from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.definitions.role import Role
from airflow_provider_patterncache.diagnosis.verify.findings import OutOfRequestsError
from airflow_provider_patterncache.diagnosis.verify.walk import Walk, Walked
from airflow_provider_patterncache.exceptions import RequestError
from airflow_provider_patterncache.matching.conditions import comparable, compile_condition, filing_keys, probing_keys
from airflow_provider_patterncache.matching.hierarchy import Hierarchy, Node
from airflow_provider_patterncache.matching.selection import name_test

Partial = dict[str, Walked | None]

_MOST_MATCHES = 1000


class _Related(NamedTuple):
    elements: list[Walked]
    are_all: bool
    """Whether the walk has seen enough to say that there are no others."""


class Matcher:
    """Make it once the walk is over. It still reads attributes, for as long as the requests last."""

    def __init__(self, pattern: Pattern, walk: Walk, hierarchy: Hierarchy) -> None:
        self._pattern, self._walk, self._hierarchy = pattern, walk, hierarchy
        self._below, self._selects = cache(self._find_below), cache(self._check_selectors)
        self._at = {role.path: walk.descend(role.path) for role in pattern.roles.values() if role.path}
        self._root = walk.descend(pattern.root) if pattern.root else None

    def confirms(self, match: Mapping[str, Node | None]) -> bool | None:
        """Whether the walk has this match of the resolver's."""
        partial = Partial()
        for name, role in self._pattern.roles.items():
            node = match.get(name)
            verdict = self._fills(node, name, partial) if node else self._has_no_candidate(name, partial)
            if not verdict:
                return verdict
            if role.presence != "absent":
                partial[name] = self._walk.elements[node.id] if node else None
        return True

    def some_matches(self, random: Random) -> list[Partial]:
        """A random choice of those that the walk is sure of."""
        partials = [Partial()]
        for name in self._pattern.roles:
            share = max(_MOST_MATCHES // max(len(partials), 1), 1)
            partials = [more for each in partials for more in islice(self._extend(each, name, random), share)]
        return partials

    def _extend(self, partial: Partial, name: str, random: Random) -> Iterator[Partial]:
        presence = self._pattern.roles[name].presence
        if presence != "absent":
            elements = self._related(name, partial).elements
            for element in random.sample(elements, len(elements)):
                if self._fits(element, name, partial):
                    yield {**partial, name: element}
        if presence != "required" and self._has_no_candidate(name, partial):
            yield partial if presence == "absent" else {**partial, name: None}

    def _fills(self, node: Node, name: str, partial: Partial) -> bool | None:
        element = self._walk.elements.get(node.id)
        if element is None:  # not reached, or under a parent that this login cannot see
            return None
        if (element.name, element.path, element.template_name or None) != (node.name, node.path, node.template or None):
            return False
        related = self._related(name, partial)
        if element in related.elements:
            return self._fits(element, name, partial)
        return False if related.are_all or not self._selects(element, name) else None

    def _has_no_candidate(self, name: str, partial: Partial) -> bool | None:
        elements, is_sure = self._related(name, partial)
        for element in elements:
            if fits := self._fits(element, name, partial):
                return False
            is_sure &= fits is not None
        return is_sure or None

    def _related(self, name: str, partial: Partial) -> _Related:
        role = self._pattern.roles[name]
        primary, anchor = role.references == "primary", partial[role.anchor] if role.anchor else None
        if role.path:
            element = self._at[role.path]
            return _Related([element] if element else [], are_all=element is not None)
        if role.anchor and anchor is None:
            return _Related([], are_all=True)
        if role.above and anchor:
            return self._nearest_above(anchor, name, partial)
        if anchor:
            elements, are_all = self._below(anchor, primary, role.is_direct)
        elif self._root:
            elements, are_all = self._below(self._root, False, False)
            elements = list(dict.fromkeys([self._root, *elements]))
        elif self._pattern.root:
            return _Related([], are_all=False)
        else:
            elements, are_all = self._below(None, False, False)
        taken = set(partial.values())
        return _Related([each for each in elements if self._selects(each, name) and each not in taken], are_all)

    def _find_below(self, top: Walked | None, primary: bool, direct: bool) -> _Related:
        found: dict[Walked, None] = {}
        ahead, are_all = [top], True
        while ahead:
            parent = ahead.pop()
            children = self._walk.children(parent)
            are_all &= children is not None
            for child in children or ():
                if _counts(parent, child, primary) and child not in found:
                    found[child] = None
                    ahead += [] if direct else [child]
        return _Related(list(found), are_all)

    def _nearest_above(self, start: Walked, name: str, partial: Partial) -> _Related:
        role = self._pattern.roles[name]
        found, ahead, seen = [], [start], {start}
        are_all = self._below(None, False, False).are_all  # any element might be another parent
        while ahead:
            child = ahead.pop()
            for parent in self._walk.parents(child):
                if parent in seen or not _counts(parent, child, role.references == "primary"):
                    continue
                seen.add(parent)
                fits = self._fits(parent, name, partial)
                are_all &= fits is not None
                if fits:
                    found.append(parent)
                elif fits is not None:
                    ahead.append(parent)
        return _Related(found, are_all)

    def _check_selectors(self, element: Walked, name: str) -> bool:
        role = self._pattern.roles[name]
        categories = {category.lower() for category in element.category_names or ()}
        if not name_test(role.name)(element.name) or (role.category and role.category.lower() not in categories):
            return False
        own = islice(self._lineage(element.template_name), None if role.derived else 1)
        return not role.templates or not {template.lower() for template in role.templates}.isdisjoint(own)

    def _lineage(self, name: str | None) -> Iterator[str]:
        while name and (template := self._hierarchy.template(name)):
            yield template.name.lower()
            name = template.base

    def _fits(self, element: Walked, name: str, partial: Partial) -> bool | None:
        try:
            return self._selects(element, name) and self._holds(element, self._pattern.roles[name], partial)
        except (OutOfRequestsError, RequestError):
            return None

    def _holds(self, element: Walked, role: Role, partial: Partial) -> bool:
        read = self._walk.attribute
        for path, condition in role.where.items():
            if not compile_condition(condition)(read(element, path, with_value=condition.needs_value)):
                return False
        for own_path, (other_role, other_path) in role.joins.items():
            other = partial[other_role]
            theirs = comparable(read(other, other_path, with_value=True)) if other else None
            own = comparable(read(element, own_path, with_value=True)) if own_path else ("text", element.name.lower())
            if not (own and theirs) or set(filing_keys(own)).isdisjoint(probing_keys(theirs)):
                return False
        return True


def _counts(parent: Walked | None, child: Walked, primary: bool) -> bool:
    """Whether a relation goes along this reference. One back up the parent's own path never does."""
    if parent is None or child.path == f"{parent.path}\\{child.name}":
        return True
    return not primary and not f"{parent.path}\\".startswith(f"{child.path}\\")
