"""Who is above whom, worked out from the paths that AF lists for each element."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain

from airflow_provider_patterncache.exceptions import HierarchyChangedError
from airflow_provider_patterncache.matching.hierarchy import Hierarchy, Node

ParentPaths = tuple[str, ...]

_DATABASE_SEPARATORS = 3  # in \\server\database


class Ancestry:
    """
    The graph above some lower elements, as far as is needed to relate them to some upper ones.

    It rests on the one thing that every server lists: for each of an element's parents, the path through that
    parent's primary path. A reference back to an element's own primary ancestor has no such path without a loop,
    so it never counts.

    A path need not show a parent's own further parents. So for a deep relation, the ancestors that no listing
    holds are looked up, in bulk.

    ``doubtful`` turns true if a path leads to no known parent. That is usual for a parent that is not an
    upper element or is hidden from the login, but it is also all that shows of a rename between listings.

    :param uppers: ``None`` takes every element that is above a lower one.
    """

    def __init__(
        self,
        hierarchy: Hierarchy,
        uppers: Sequence[Node] | None,
        lowers: Sequence[Node],
        *,
        direct: bool,
        primary: bool,
    ) -> None:
        self.doubtful = False
        self._hierarchy, self._direct, self._primary = hierarchy, direct, primary
        self._lowers = lowers
        self._by_id: dict[str, Node] = {}
        self._at: dict[str, list[Node]] = {}
        """By each of their routes, in lower case."""
        self._false_parents: dict[str, set[str]] = {}
        self._parents = cache(self._find_parents)
        for upper in uppers or ():
            self._learn(upper)
        self._starts = self._families()
        if uppers is None or not direct:
            self._look_up_ancestors()
        self._uppers = set(self._by_id.values() if uppers is None else uppers)
        self._tell_namesakes_apart()

    def lowers_by_upper(self) -> dict[Node, list[Node]]:
        """The lower elements of each upper one, in the order given, each once."""
        found: dict[Node, list[Node]] = defaultdict(list)
        uppers_of = cache(lambda start: list(self._climb(start, self._uppers.__contains__, past=True)))
        for lower, start in zip(self._lowers, self._starts, strict=True):
            for upper in uppers_of(start):
                found[upper].append(lower)
        return found

    def uppers_above(self) -> set[Node]:
        """Every upper element that is above some lower one."""
        return {up for start in set(self._starts) for up in self._climb(start, self._uppers.__contains__, past=True)}

    def nearest(self, lower: Node, fits: Callable[[Node], bool]) -> list[Node]:
        """On each route up, the first upper element that fits."""

        def stops(node: Node) -> bool:
            return node in self._uppers and node.id != lower.id and fits(node)

        return list(self._climb(self._parent_paths(lower), stops, past=False))

    def _families(self) -> list[ParentPaths]:
        """Each lower element's parent paths. Siblings share one tuple, so that their work is done once."""
        families: dict[ParentPaths, ParentPaths] = {}
        return [families.setdefault(start, start) for start in map(self._parent_paths, self._lowers)]

    def _parent_paths(self, node: Node) -> ParentPaths:
        if not node.paths:
            return (_parent(node.path),)
        false, own = self._false_parents.get(node.id, ()), f"{node.path}\\"
        routes = (route for route in node.routes(self._primary) if route and not route.startswith(own))
        return tuple(path for path in map(_parent, routes) if path not in false)

    def _look_up_ancestors(self) -> None:
        """Learn the parents of the lower elements or, for a deep relation, all of their ancestors."""
        parents = set(chain.from_iterable(set(self._starts)))
        if self._direct:
            self._learn_paths(set(filter(_is_element, parents)))
            return
        seen: set[str] = set()
        while parents:
            unseen = set(chain.from_iterable(map(_path_and_above, parents))) - seen
            seen |= unseen
            self._learn_paths(unseen)
            reached = [node for path in unseen for node in self._at.get(path.lower(), ())]
            parents = set(chain.from_iterable(map(self._parent_paths, reached)))

    def _learn_paths(self, paths: set[str]) -> None:
        """From the lower elements, which are at hand, and only then from AF."""
        unknown = {path for path in paths if not self._primarily_at(path)}
        if not unknown:
            return
        for node in self._lowers:
            if node.path in unknown:
                self._learn(node)
        for found in self._hierarchy.elements_at(sorted(path for path in unknown if not self._primarily_at(path))):
            if found:
                self._learn(found)

    def _learn(self, node: Node) -> None:
        known = self._by_id.setdefault(node.id, node)
        if known is not node:
            refuse_if_moved(known, node)
            return
        for route in {route.lower() for route in node.routes(self._primary) if route}:
            self._at.setdefault(route, []).append(node)

    def _primarily_at(self, path: str) -> list[Node]:
        path = path.lower()
        return [node for node in self._at.get(path, ()) if node.path.lower() == path]

    def _tell_namesakes_apart(self) -> None:
        """A weak reference can give two siblings one name, and the children of one then seem to be the other's too."""
        if self._primary:
            return
        claims: dict[Node, list[Node]] = defaultdict(list)
        uncertain_parents = cache(self._uncertain_parents)
        for node in chain(self._lowers, () if self._direct else self._by_id.values()):
            if node.paths:
                for parent in uncertain_parents(self._parent_paths(node), node.may_have_children()):
                    if f"{parent.path}\\{node.name}" != node.routes()[0]:  # the primary path is always certain
                        claims[parent].append(node)
        for (parent, claimed), children in zip(claims.items(), self._hierarchy.child_ids(list(claims)), strict=True):
            for node in claimed:
                if node.id not in children:
                    self._false_parents.setdefault(node.id, set()).add(parent.path)
        if self._false_parents:
            self._starts = self._families()

    def _uncertain_parents(self, paths: ParentPaths, has_children: bool) -> list[Node]:
        """
        A path through a namesake comes with the namesake's own, which ends alike. Only an element with children
        can lack that one, since it would loop.
        """
        if not has_children:
            paths = _ending_alike(paths)
            if all(self._primarily_at(path) and len(self._at[path.lower()]) == 1 for path in paths):
                return []  # all of these parents are known, and none can be reached by another's path
        return list(chain.from_iterable(map(self._primarily_at, paths)))

    def _climb(self, start: ParentPaths, wanted: Callable[[Node], bool], *, past: bool) -> Iterator[Node]:
        ahead = list(self._parents(start))
        seen = set(ahead)  # so that cycles end
        while ahead:
            node = ahead.pop()
            if is_wanted := wanted(node):
                yield node
            if not self._direct and (past or not is_wanted):
                for parent in self._parents(self._parent_paths(node)):
                    if parent not in seen:
                        seen.add(parent)
                        ahead.append(parent)

    def _find_parents(self, paths: ParentPaths) -> list[Node]:
        parents = dict.fromkeys(chain.from_iterable(map(self._primarily_at, paths)))
        for path in filter(_is_element, paths):
            known = self._at.get(path.lower(), [])
            if parents.keys().isdisjoint(known):
                self.doubtful = True
            if not known:
                parents[Node(id=path, name="", path=path)] = None  # unseen, but its path still leads upwards
        return list(parents)


def refuse_if_moved(before: Node, after: Node) -> None:
    if set(before.routes()) != set(after.routes()):
        raise HierarchyChangedError(f"{before.path} was renamed or moved while the pattern was resolving")


def _ending_alike(paths: ParentPaths) -> ParentPaths:
    """Those whose last name another has too."""
    names = [(path, path.rpartition("\\")[2].lower()) for path in paths]
    counts = Counter(name for _, name in names)
    return tuple(path for path, name in names if counts[name] > 1)


def _parent(path: str) -> str:
    return path.rpartition("\\")[0]


def _path_and_above(path: str) -> Iterator[str]:
    while _is_element(path):
        yield path
        path = _parent(path)


def _is_element(path: str) -> bool:
    return path.count("\\") > _DATABASE_SEPARATORS
