"""Who is above whom, worked out from the paths that AF lists for each element."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice

from airflow_provider_patterncache.exceptions import HierarchyChangedError
from airflow_provider_patterncache.matching.hierarchy import Hierarchy, Node

ParentPaths = tuple[str, ...]

_DATABASE_SEPARATORS = 3  # in \\server\database


class Ancestry:
    """
    The graph above some lower elements, as far as is needed to relate them to some upper ones.

    A path names an element's parent, but need not show that parent's own further parents. So for a deep
    relation, the ancestors that no listing holds are looked up, in bulk.

    ``doubtful`` turns true if a path leads to no known element. That is usual for a parent that is not an
    upper element or is hidden from the login, but it is also all that shows of a rename between listings.
    """

    def __init__(
        self, hierarchy: Hierarchy, uppers: Sequence[Node], lowers: Sequence[Node], *, direct: bool, primary: bool
    ) -> None:
        self.doubtful = False
        self._hierarchy, self._direct, self._primary = hierarchy, direct, primary
        self._uppers = set(uppers)
        self._lowers = lowers
        self._by_id: dict[str, Node] = {}
        self._at: dict[str, list[Node]] = {}
        self._parents = cache(self._find_parents)
        self._below = cache(self._ids_below)
        for upper in uppers:
            self._learn(upper)
        # Weakly referenced siblings can share a name, and then a path does not say whose child is whose.
        self._namesakes = {upper for found in self._at.values() if len(found) > 1 for upper in found}
        self._loops: dict[str, ParentPaths] = {} if primary else self._closing_references(uppers)
        families: dict[ParentPaths, ParentPaths] = {}
        self._starts = [families.setdefault(start, start) for start in map(self.parent_paths, lowers)]
        if not direct:
            self.look_up_ancestors()

    def parent_paths(self, node: Node) -> ParentPaths:
        """Siblings have the same ones, so whatever depends on them is worked out once per family."""
        if node.paths:
            paths = tuple(_parent(route) for route in node.routes(self._primary) if route)
        else:
            paths = (_parent(node.path),)
        return paths + self._loops.get(node.id, ())

    def look_up_ancestors(self) -> list[Node]:
        """Learn the parents of the lower elements or, for a deep relation, all of their ancestors."""
        seen: set[str] = set()
        parents = {path for start in set(self._starts) for path in start}
        while parents:
            unseen = {above for path in parents for above in self._upwards(path)} - seen
            seen |= unseen
            self._learn_paths(unseen)
            if self._direct:
                break
            reached = [node for path in unseen for node in self._at.get(path.lower(), ())]
            parents = {path for node in reached for path in self.parent_paths(node)}
        return list(self._by_id.values())

    def _learn_paths(self, paths: set[str]) -> None:
        """From the lower elements, which are at hand, and only then from AF."""
        unknown = self._unknown(paths)
        if not unknown:
            return
        for node in self._lowers:
            if node.path in unknown:
                self._learn(node)
        for found in self._hierarchy.elements_at(sorted(self._unknown(unknown))):
            if found:
                self._learn(found)

    def _unknown(self, paths: set[str]) -> set[str]:
        return {path for path in paths if path.lower() not in self._at}

    def lowers_by_upper(self) -> dict[Node, list[Node]]:
        """The lower elements of each upper one, in the order given, each once."""
        found: dict[Node, list[Node]] = defaultdict(list)
        uppers_of = cache(lambda start: list(self._climb(start, self._uppers.__contains__, past=True)))
        for lower, start in zip(self._lowers, self._starts, strict=True):
            for upper in uppers_of(start):
                if not self._namesakes or self._really_holds(upper, lower):
                    found[upper].append(lower)
        return found

    def uppers_above(self) -> set[Node]:
        """Every upper element that is above some lower one."""
        return {up for start in set(self._starts) for up in self._climb(start, self._uppers.__contains__, past=True)}

    def nearest(self, lower: Node, fits: Callable[[Node], bool]) -> list[Node]:
        """On each route up, the first upper element that fits."""

        def stops(node: Node) -> bool:
            return node in self._uppers and node.id != lower.id and fits(node) and self._really_holds(node, lower)

        return list(self._climb(self.parent_paths(lower), stops, past=False))

    def _closing_references(self, uppers: Sequence[Node]) -> dict[str, ParentPaths]:
        """
        By lower element, those of its own descendants that reference it. A server may list no path that
        loops, so these are asked for by path. Few patterns have a lower element above an upper one at all.
        """
        holders = [upper for upper in uppers if upper.has_children is not False]
        ancestors = {parent: list(_path_and_above(parent)) for parent in {_parent(upper.path) for upper in holders}}
        wanted = {path for paths in ancestors.values() for path in paths}
        lowers = {lower.path: lower for lower in self._lowers if lower.path in wanted}
        if not lowers:
            return {}
        pairs = [(up, lowers[path]) for up in holders for path in ancestors[_parent(up.path)] if path in lowers]
        found = self._hierarchy.elements_at([f"{upper.path}\\{lower.name}" for upper, lower in pairs])
        loops: dict[str, ParentPaths] = {}
        for (upper, lower), child in zip(pairs, found, strict=True):
            if child and child.id == lower.id:
                loops[lower.id] = (*loops.get(lower.id, ()), upper.path)
        return loops

    def _climb(self, start: ParentPaths, wanted: Callable[[Node], bool], *, past: bool) -> Iterator[Node]:
        ahead = list(self._parents(start))
        seen = set(ahead)  # so that cycles end
        while ahead:
            node = ahead.pop()
            if is_wanted := wanted(node):
                yield node
            if not self._direct and (past or not is_wanted):
                for parent in self._parents(self.parent_paths(node)):
                    if parent not in seen:
                        seen.add(parent)
                        ahead.append(parent)

    def _find_parents(self, paths: ParentPaths) -> list[Node]:
        own_paths = {path.lower() for path in paths}
        parents: dict[Node, None] = {}
        for path in filter(_is_element, paths):
            found = self._at.get(path.lower(), [])
            if len(found) > 1:  # a child's paths always include the one through its parent's primary path
                found = [node for node in found if node.path.lower() in own_paths]
            if not found:
                self.doubtful = True
                found = [Node(id=path, name="", path=path)]  # unseen, but its path still leads upwards
            parents |= dict.fromkeys(found)
        return list(parents)

    def _upwards(self, path: str) -> Iterator[str]:
        return islice(_path_and_above(path), 1 if self._direct else None)

    def _learn(self, node: Node) -> None:
        known = self._by_id.setdefault(node.id, node)
        if known is not node:
            refuse_if_moved(known, node)
            return
        for route in {route.lower() for route in node.routes(self._primary) if route}:
            self._at.setdefault(route, []).append(node)

    def _really_holds(self, upper: Node, lower: Node) -> bool:
        return upper not in self._namesakes or lower.id in self._below(upper)

    def _ids_below(self, upper: Node) -> set[str]:
        return {node.id for node in self._hierarchy.below(upper, deep=not self._direct)}


def refuse_if_moved(before: Node, after: Node) -> None:
    if set(before.routes()) != set(after.routes()):
        raise HierarchyChangedError(f"{before.path} was renamed or moved while the pattern was resolving")


def _parent(path: str) -> str:
    return path.rpartition("\\")[0]


def _path_and_above(path: str) -> Iterator[str]:
    while _is_element(path):
        yield path
        path = _parent(path)


def _is_element(path: str) -> bool:
    return path.count("\\") > _DATABASE_SEPARATORS
