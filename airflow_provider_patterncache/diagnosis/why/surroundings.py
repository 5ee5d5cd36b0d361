"""The elements that could fill a role near some others, found without listing the whole database."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain

from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.definitions.role import Role
from airflow_provider_patterncache.matching.branch import are_worth_visiting, is_worth_walking, walk
from airflow_provider_patterncache.matching.candidates import distinct
from airflow_provider_patterncache.matching.hierarchy import Hierarchy, Node, Search
from airflow_provider_patterncache.matching.relations import Ancestry
from airflow_provider_patterncache.matching.selection import Pools, in_any_case, order

SAMPLE = 100
_BRANCHES_SIZED = 3  # they stand for the rest


class Surroundings:
    """
    Each method gives elements for the role ``name``. ``via`` is the role whose relation is followed.

    With ``sample``, a long list is cut short, and ``cuts`` counts that.
    """

    def __init__(self, pattern: Pattern, hierarchy: Hierarchy) -> None:
        self.pattern, self.hierarchy = pattern, hierarchy
        self.pools = Pools(pattern, hierarchy)
        self.cuts = 0
        self._ancestors: dict[tuple[object, ...], list[Node]] = {}

    def anchors(self, via: Role, nodes: list[Node], *, sample: bool) -> list[Node]:
        """Those that these elements could be related to, if they filled that role."""
        assert via.anchor is not None
        return self.below(via.anchor, nodes, via, sample=sample) if via.above else self.above(via.anchor, nodes, via)

    def above(self, name: str, lowers: list[Node], via: Role) -> list[Node]:
        """The deepest first."""
        direct, primary = via.is_direct, via.references == "primary"
        asked = (direct, primary, *lowers)
        if asked not in self._ancestors:
            ancestry = Ancestry(self.hierarchy, None, lowers, direct=direct, primary=primary)
            self._ancestors[asked] = list(ancestry.uppers_above())
        found = self._ancestors[asked]
        if self.pattern.roles[name].category:  # some may be among the lower ones, and a search gives no categories
            found = distinct(self.hierarchy.elements_with_ids([node.id for node in found]))
        return sorted(self._fitting(name, found), key=order, reverse=True)

    def below(self, name: str, uppers: list[Node], via: Role, *, sample: bool) -> list[Node]:
        uppers = [upper for upper in uppers if upper.may_have_children()]
        if not uppers:
            return []
        found = self._at_least_those_below(name, uppers, via.is_direct, sample)
        ancestry = Ancestry(self.hierarchy, uppers, found, direct=via.is_direct, primary=via.references == "primary")
        return sorted(distinct(chain.from_iterable(ancestry.lowers_by_upper().values())), key=order)

    def sample_of_all(self, name: str) -> list[Node] | None:
        """``None`` if there are too few to need one."""
        return self._sample(name, self._ids(self.pools.searches[name], [self.pools.root], direct=False, most=SAMPLE))

    def named(self, name: str, names: Iterable[str]) -> list[Node]:
        searches = [search._replace(name=in_any_case(each)) for each in names for search in self.pools.searches[name]]
        return self._with_ids(name, self._ids(searches, [None], direct=False))

    def _at_least_those_below(self, name: str, uppers: list[Node], direct: bool, sample: bool) -> list[Node]:
        hierarchy, searches = self.hierarchy, self.pools.searches[name]
        if self.pattern.roles[name].path:
            return self.pools.fill(name, [])
        if not are_worth_visiting(hierarchy, len(uppers), searches):
            return self.pools.search(name)
        if direct or sample:
            ids = self._ids(searches, uppers, direct=direct, most=SAMPLE if sample else None)
            if sample and (some := self._sample(name, ids)) is not None:
                return some
            if direct:
                return self._with_ids(name, ids)
        if all(is_worth_walking(hierarchy, upper, searches) for upper in uppers[:_BRANCHES_SIZED]):
            return self._fitting(name, walk(hierarchy, uppers))
        return self.pools.search(name)

    def _ids(
        self, searches: list[Search], parents: Sequence[Node | None], *, direct: bool, most: int | None = None
    ) -> set[str]:
        return set().union(*(self.hierarchy.ids_below(parents, each, direct=direct, most=most) for each in searches))

    def _sample(self, name: str, ids: set[str]) -> list[Node] | None:
        if len(ids) < SAMPLE:
            return None
        self.cuts += 1
        return self._with_ids(name, sorted(ids)[:SAMPLE])

    def _with_ids(self, name: str, ids: Iterable[str]) -> list[Node]:
        return self._fitting(name, distinct(self.hierarchy.elements_with_ids(sorted(ids))))

    def _fitting(self, name: str, nodes: list[Node]) -> list[Node]:
        if self.pattern.roles[name].path:
            (only,) = self.pools.fill(name, [])
            return [node for node in nodes if node.id == only.id]
        return [node for node in nodes if not self.pools.selector_fault(name, node)]
