"""Why one element is or is not matched, found by watching the resolver at work."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.matching.candidates import condition_fault, distinct
from airflow_provider_patterncache.matching.conditions import compile_condition
from airflow_provider_patterncache.matching.hierarchy import Hierarchy, Node, Wanted
from airflow_provider_patterncache.matching.relations import Ancestry
from airflow_provider_patterncache.matching.resolve import Resolution
from airflow_provider_patterncache.matching.selection import either, template_in_words

_RELATED = {"child_of": "a child of", "under": "under", "above": "the nearest fitting element above"}


class Stage(IntEnum):
    """How far an element got in a role. The role in which it got furthest gives the reason."""

    TEMPLATE = 0
    SELECTED = 1
    PLACED = 2
    FILTERED = 3
    PARTNERED = 4
    MATCHED = 5


class Finding(NamedTuple):
    stage: Stage
    role: str
    reason: str


class Inquiry:
    """One live resolve, with a note of which elements were still in a match after each role."""

    def __init__(self, pattern: Pattern, hierarchy: Hierarchy) -> None:
        self._pattern, self._hierarchy = pattern, hierarchy
        self._resolution = Resolution(pattern, hierarchy)
        self._left_after: dict[str, dict[str, set[str]]] = {}
        for name in pattern.roles:
            self._resolution.extend(name)
            columns = self._resolution.columns
            self._left_after[name] = {role: {node.id for node in distinct(columns[role])} for role in columns}

    def about(self, node: Node) -> Finding:
        findings = [self._in_role(name, node) for name in self._pattern.roles]
        best = max(findings, key=lambda finding: finding.stage)
        if best.stage is not Stage.TEMPLATE:
            return best
        needed = either(template for role in self._pattern.roles.values() for template in role.templates)
        return Finding(Stage.TEMPLATE, "", f"{template_in_words(node)}, and the pattern's roles need {needed}")

    def _in_role(self, name: str, node: Node) -> Finding:
        role, pools = self._pattern.roles[name], self._resolution.pools
        if node.id in self._left_after[name].get(name, ()):
            return self._once_in(name, node)
        if fault := pools.template_fault(name, node):
            return Finding(Stage.TEMPLATE, name, fault)
        # A role that names no template says little about which elements were meant for it.
        meant = Stage.PLACED if role.templates else Stage.SELECTED
        if fault := pools.selector_fault(name, node):
            return Finding(Stage.SELECTED, name, fault)
        if role.path:
            return Finding(Stage.SELECTED, name, f"the role is only for {pools[name][0].path}")
        if fault := self._placement_fault(name, node):
            return Finding(meant, name, fault)
        for path, condition in role.where.items():
            ((found,),) = self._hierarchy.attributes([Wanted([node], path, condition.needs_value)])
            if not compile_condition(condition)(found):
                return Finding(Stage.FILTERED, name, condition_fault(path, condition, found))
        return Finding(Stage.FILTERED if role.templates else meant, name, self._last_reason(name, node))

    def _once_in(self, name: str, node: Node) -> Finding:
        for later, left in self._left_after.items():
            if name in left and node.id not in left[name]:
                if self._pattern.roles[later].presence == "absent":
                    return Finding(Stage.PARTNERED, name, f"it has a '{later}', which the pattern says must be absent")
                return Finding(Stage.PARTNERED, name, f"it has no partner for role '{later}'")
        count = sum(1 for found in self._resolution.columns[name] if found and found.id == node.id)
        return Finding(Stage.MATCHED, name, f"it is in {count:,} {'match' if count == 1 else 'matches'}")

    def _placement_fault(self, name: str, node: Node) -> str | None:
        role, pools = self._pattern.roles[name], self._resolution.pools
        if role.anchor is None:
            inside = pools.root is None or pools.root.id == node.id or pools.below_root([node])
            return None if inside else f"it is outside the root, {self._pattern.root}"
        if role.above:
            return None
        ancestry = Ancestry(self._hierarchy, None, [node], direct=role.is_direct, primary=role.references == "primary")
        uppers = [up for up in ancestry.uppers_above() if up.id != node.id]
        uppers = [up for up in uppers if not pools.selector_fault(role.anchor, up)]
        names = list(self._pattern.roles)
        still_in = self._left_after[names[names.index(name) - 1]][role.anchor]
        if any(upper.id in still_in for upper in uppers):
            return None
        if not uppers:
            return f"it is not {_RELATED[role.relation or '']} any element that fits role '{role.anchor}'"
        upper = max(uppers, key=lambda up: len(up.path))
        return f"its '{role.anchor}', {upper.path}, is not matched: {self._in_role(role.anchor, upper).reason}"

    def _last_reason(self, name: str, node: Node) -> str:
        role = self._pattern.roles[name]
        if role.presence == "absent":
            return "it fits a role that must be absent, so it rules matches out and is in none"
        if role.joins:
            own = " and ".join(self._own_value(node, path) for path in role.joins)
            others = " and ".join(f"'{other}|{path}'" for other, path in role.joins.values())
            return f"{own}, and no {others} in a match equals that"
        if role.above:
            return f"it is not {_RELATED['above']} any matched '{role.above}'"
        return "it has no partner: the roles before it leave no match that it could join"

    def _own_value(self, node: Node, path: str | None) -> str:
        if path is None:
            return f"its name is {node.name!r}"
        ((found,),) = self._hierarchy.attributes([Wanted([node], path, value=True)])
        return f"its '{path}' is {found and found.value!r}"
