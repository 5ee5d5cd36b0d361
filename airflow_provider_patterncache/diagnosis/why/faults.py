"""The tests of a role that an element fails whatever its partners are."""

from __future__ import annotations

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.definitions.role import Role
from airflow_provider_patterncache.diagnosis.why.finding import Fault
from airflow_provider_patterncache.diagnosis.why.surroundings import Surroundings
from airflow_provider_patterncache.matching.conditions import compile_condition
from airflow_provider_patterncache.matching.hierarchy import Node, Wanted
from airflow_provider_patterncache.matching.wording import condition_fault


def relation_in_words(role: Role) -> str:
    if role.above:
        return "the parent of" if role.is_direct else "above"
    return "a child of" if role.is_direct else "under"


def selector_faults(around: Surroundings, name: str, node: Node) -> list[Fault]:
    faults = [Fault(("roles", name, key), reason) for key, reason in around.pools.selector_faults(name, node)]
    if around.pattern.roles[name].path:
        (only,) = around.pools.fill(name, [])
        if only.id != node.id:
            return [Fault(("roles", name, "path"), f"the role is only for {only.path}"), *faults]
    return faults


def place_fault(around: Surroundings, name: str, node: Node) -> Fault | None:
    role = around.pattern.roles[name]
    if role.anchor is None or role.relation is None:
        if role.path or around.pools.in_scope([node]):
            return None
        return Fault(("root",), f"it is outside the root, {around.pattern.root}")
    if anchors_of(around, role, node):
        return None
    relation = relation_in_words(role)
    if role.references == "primary":
        for anchor in anchors_of(around, role.model_copy(update={"references": "any"}), node):
            reason = f"it is {relation} {anchor.path} only by a reference that 'references: primary' leaves out"
            return Fault(("roles", name, "references"), reason)
    return Fault(("roles", name, role.relation), f"it is not {relation} any element that fits role '{role.anchor}'")


def anchors_of(around: Surroundings, role: Role, node: Node) -> list[Node]:
    """Some of the elements that it is related to as the role says, and none only if there are none."""
    cuts = around.cuts
    anchors = around.anchors(role, [node], sample=True)
    if not anchors and around.cuts > cuts:
        anchors = around.anchors(role, [node], sample=False)
    return [anchor for anchor in anchors if anchor.id != node.id]


def where_fault(around: Surroundings, name: str, node: Node) -> Fault | None:
    for path, condition in around.pattern.roles[name].where.items():
        ((found,),) = around.hierarchy.attributes([Wanted([node], path, condition.needs_value)])
        if not compile_condition(condition)(found):
            hint = "" if found else _similar_attribute(around, node, path)
            return Fault(("roles", name, "where", path), condition_fault(path, condition, found) + hint)
    return None


def _similar_attribute(around: Surroundings, node: Node, path: str) -> str:
    (listed,) = around.hierarchy.list_attributes([node])
    hint = suggest(path, (each.path for each in listed if each.path.lower() != path.lower()))
    return f" ({hint.removeprefix('; ')})" if hint.endswith("?") else ""
