"""Why a trial ended with no match."""

from __future__ import annotations

from airflow_provider_patterncache.definitions.role import Role
from airflow_provider_patterncache.diagnosis.why.faults import relation_in_words, where_fault
from airflow_provider_patterncache.diagnosis.why.finding import Fault
from airflow_provider_patterncache.diagnosis.why.surroundings import Surroundings
from airflow_provider_patterncache.diagnosis.why.trial import DeadEnd
from airflow_provider_patterncache.matching.candidates import distinct
from airflow_provider_patterncache.matching.conditions import comparable, filing_keys, probing_keys
from airflow_provider_patterncache.matching.hierarchy import Hierarchy, Node, Wanted
from airflow_provider_patterncache.matching.match import Attribute
from airflow_provider_patterncache.matching.wording import either, names_in_words, value_in_words


def passed_over(around: Surroundings, end: DeadEnd, node: Node) -> Fault:
    """The element passes the role's own tests, and yet no partial match takes it."""
    role = around.pattern.roles[end.role]
    if fault := _join_fault(around.hierarchy, role, end, node):
        return fault
    if role.above:
        example = f"; {end.candidates[0].path} is nearer" if end.candidates else ""
        reason = f"it is not the nearest fitting element above any '{role.above}'{example}"
        return Fault(("roles", end.role, "above"), reason)
    return Fault(("roles", end.role), _already_in_match(end, node))


def without_partner(around: Surroundings, end: DeadEnd, pool: list[Node]) -> Fault:
    """Another role drops every match that the element would be in. ``pool`` passes that role's selectors."""
    role = around.pattern.roles[end.role]
    if role.presence == "absent":
        reason = f"it has a '{end.role}', which the pattern says must be absent: {end.candidates[0].path}"
        return Fault(("roles", end.role, "presence"), reason)
    place = f"in {around.pattern.root or 'the database'}"
    if role.anchor:
        anchors = distinct(end.before[role.anchor])
        others = f" or {len(anchors) - 1:,} more in role '{role.anchor}'" if len(anchors) > 1 else ""
        place = f"{relation_in_words(role)} {anchors[0].path}{others}"
    if role.joins or not pool:
        detail = f"nothing that is {place} {' and '.join(_demands(around.hierarchy, role, end)) or 'is left'}"
    else:
        fault = where_fault(around, end.role, pool[0])
        detail = f"for {pool[0].path}, {fault.reason if fault else _already_in_match(end, pool[0])}"
    return Fault(("roles", end.role), f"it has no partner for role '{end.role}': {detail}")


def _demands(hierarchy: Hierarchy, role: Role, end: DeadEnd) -> list[str]:
    demands = []
    if role.templates:
        demands.append(f"has the template {either(role.templates)}{'' if role.derived else ' itself'}")
    if role.name and names_in_words(role.name):
        demands.append(f"has a name that fits (it must {names_in_words(role.name)})")
    if role.category:
        demands.append(f"is in category '{role.category}'")
    if role.joins and role.where.keys() - role.joins.keys():
        demands.append("passes the role's conditions")
    for own, (other, path) in role.joins.items():
        values = set(map(value_in_words, _values(hierarchy, end, other, path)))
        which = f", which {values.pop()}" if len(values) == 1 else ""
        demands.append(f"has its {_own(own)} equal to '{other}|{path}'{which}")
    return demands


def _join_fault(hierarchy: Hierarchy, role: Role, end: DeadEnd, node: Node) -> Fault | None:
    """The first join that leaves no partial match."""
    rows: set[int] | None = None
    for own, (other, path) in role.joins.items():
        mine = hierarchy.attributes([Wanted([node], own, value=True)])[0][0] if own else _as_attribute(node.name)
        theirs = _values(hierarchy, end, other, path)
        equal = {row for row, value in enumerate(theirs) if _are_equal(mine, value)}
        rows = equal if rows is None else rows & equal
        if rows:
            continue
        values = set(map(value_in_words, theirs))
        if len(values) == 1:
            unmet = f"must equal '{other}|{path}', which {values.pop()}"
        else:
            unmet = f"no '{other}|{path}' in a match equals that{' and passes the other joins' if equal else ''}"
        setting = ("where", own) if own else ("name",)
        return Fault(("roles", end.role, *setting), f"its {_own(own)} {value_in_words(mine)}, and {unmet}")
    return None


def _values(hierarchy: Hierarchy, end: DeadEnd, other: str, path: str) -> list[Attribute | None]:
    """An earlier role's attribute, for each partial match."""
    nodes = distinct(end.before[other])
    (found,) = hierarchy.attributes([Wanted(nodes, path, value=True)])
    by_node: dict[Node | None, Attribute | None] = dict(zip(nodes, found, strict=True))
    return list(map(by_node.get, end.before[other]))


def _as_attribute(name: str) -> Attribute:
    return Attribute("", "String", value=name)


def _are_equal(mine: Attribute | None, theirs: Attribute | None) -> bool:
    filed, probe = comparable(mine), comparable(theirs)
    return bool(filed and probe and not set(filing_keys(filed)).isdisjoint(probing_keys(probe)))


def _own(path: str | None) -> str:
    return f"'{path}'" if path else "name"


def _already_in_match(end: DeadEnd, node: Node) -> str:
    roles = [role for role, column in end.before.items() if any(each.id == node.id for each in distinct(column))]
    return f"it already fills {either(roles)}, and cannot fill a second role in one match"
