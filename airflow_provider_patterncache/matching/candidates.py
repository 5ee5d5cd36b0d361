"""For each partial match, the elements that could fill one more role."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cache
from itertools import chain, product, repeat

from airflow_provider_patterncache.definitions.role import Role
from airflow_provider_patterncache.exceptions import ResolutionError
from airflow_provider_patterncache.matching.conditions import (
    Comparable,
    comparable,
    compile_condition,
    filing_keys,
    probing_keys,
)
from airflow_provider_patterncache.matching.hierarchy import Hierarchy, Node, Wanted
from airflow_provider_patterncache.matching.relations import Ancestry
from airflow_provider_patterncache.matching.selection import Pools, order
from airflow_provider_patterncache.matching.streams import Streams
from airflow_provider_patterncache.matching.wording import condition_fault

Filled = Mapping[str, Sequence[Node | None]]
JoinValues = tuple[Comparable | None, ...]
Chooser = Callable[[Node | None, JoinValues], Sequence[Node]]


def distinct(nodes: Iterable[Node | None]) -> list[Node]:
    return [node for node in dict.fromkeys(nodes) if node is not None]


class Candidates:
    """One role's relation, conditions and value joins, each answered from an index."""

    def __init__(self, name: str, role: Role, pools: Pools, hierarchy: Hierarchy) -> None:
        self._name, self._role, self._pools, self._hierarchy = name, role, pools, hierarchy
        self._own_values: list[dict[Node, Comparable]] = []
        """For each of the role's joins, in their order."""

    def for_each(self, columns: Filled, rows: int, among: list[Node] | None) -> list[Sequence[Node]]:
        """One group of candidates per partial match. Equal groups are one object, so this stays small."""
        role = self._role
        anchors = columns[role.anchor] if role.anchor else [None] * rows
        pool = self._pools.fill(self._name, distinct(anchors), among)
        compared = [[path] for path, condition in role.where.items() if condition.exists is None]
        self._pools.require_attributes(self._name, [*compared, *(spec.paths for spec in role.attributes.values())])
        if role.streams and among is None:
            Streams(self._hierarchy, role.streams).require_any(self._name, pool)
        choose = self._nearest_above(pool, anchors) if role.above else self._any_related(pool, anchors)
        joined = [self._values(columns, other, path) for other, path in role.joins.values()]
        return list(map(cache(choose), anchors, zip(*joined, strict=True) if joined else repeat(())))

    def _ancestry(self, uppers: list[Node], lowers: list[Node]) -> Ancestry:
        primary = self._role.references == "primary"
        return Ancestry(self._hierarchy, uppers, lowers, direct=self._role.is_direct, primary=primary)

    def _any_related(self, pool: list[Node], anchors: Sequence[Node | None]) -> Chooser:
        groups: dict[Node | None, list[Node]] = {None: pool}
        if anchor_role := self._role.anchor:
            ancestry = self._ancestry(self._pools[anchor_role], pool)
            related = ancestry.lowers_by_upper()
            if ancestry.doubtful:
                self._pools.confirm(anchor_role)
            groups = {anchor: related[anchor] for anchor in distinct(anchors) if anchor in related}
        if self._role.where or self._role.joins:
            passing = self._passing(chain.from_iterable(groups.values()))
            groups = {anchor: [n for n in group if n in passing] for anchor, group in groups.items()}

        @cache
        def index(anchor: Node | None) -> dict[Hashable, list[Node]]:
            filed: dict[Hashable, list[Node]] = defaultdict(list)
            for node in groups.get(anchor, ()):
                for key in self._filing_keys(node):
                    filed[key].append(node)
            return filed

        def choose(anchor: Node | None, values: JoinValues) -> Sequence[Node]:
            if not values:
                return groups.get(anchor, ())
            filed = index(anchor)
            found = [filed[key] for key in _probing_keys(values) if key in filed]
            return found[0] if len(found) == 1 else sorted(chain.from_iterable(found), key=order)

        return choose

    def _nearest_above(self, pool: list[Node], anchors: Sequence[Node | None]) -> Chooser:
        ancestry = self._ancestry(pool, distinct(anchors))
        reachable = ancestry.uppers_above()
        if ancestry.doubtful and self._role.above:
            self._pools.confirm(self._role.above)
        passing = self._passing(node for node in pool if node in reachable)

        def choose(anchor: Node | None, values: JoinValues) -> Sequence[Node]:
            probes = set(_probing_keys(values))

            def fits(node: Node) -> bool:
                return node in passing and not (values and probes.isdisjoint(self._filing_keys(node)))

            return sorted(ancestry.nearest(anchor, fits), key=order) if anchor else ()

        return choose

    def _passing(self, reachable: Iterable[Node]) -> set[Node]:
        """Those that pass ``where``. Each condition reads only the elements that passed the ones before."""
        nodes = distinct(reachable)
        if None in self._role.joins:
            self._own_values.append({node: ("text", node.name.lower()) for node in nodes})
        for path, condition in self._role.where.items():
            (found,) = self._hierarchy.attributes([Wanted(nodes, path, condition.needs_value)])
            passes = compile_condition(condition)
            kept = {node: value for node, value in zip(nodes, found, strict=True) if passes(value)}
            if self._role.path and nodes and not kept and not condition.joined:
                fault = condition_fault(path, condition, found[0])
                raise ResolutionError(f"role '{self._name}' is {nodes[0].path}, but {fault}")
            if condition.joined:
                values = {node: comparable(attribute) for node, attribute in kept.items()}
                self._own_values.append({node: value for node, value in values.items() if value})
            nodes = list(kept)
        return set(nodes)

    def _filing_keys(self, node: Node) -> Iterable[Hashable]:
        return product(*(filing_keys(values[node]) for values in self._own_values))

    def _values(self, columns: Filled, role: str, path: str) -> list[Comparable | None]:
        """An earlier role's value, for each partial match."""
        self._pools.require_attributes(role, [[path]])
        nodes = distinct(columns[role])
        (found,) = self._hierarchy.attributes([Wanted(nodes, path, value=True)])
        values: dict[Node | None, Comparable | None] = dict(zip(nodes, map(comparable, found), strict=True))
        return list(map(values.get, columns[role]))


def _probing_keys(values: JoinValues) -> Iterable[Hashable]:
    return product(*(probing_keys(value) if value else () for value in values))
