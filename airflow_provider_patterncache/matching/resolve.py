"""The resolver: each role in turn extends every partial match."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, repeat, takewhile

from airflow_provider_patterncache.definitions.pattern import DEFAULT_MAX_MATCHES, Pattern
from airflow_provider_patterncache.definitions.role import Role
from airflow_provider_patterncache.exceptions import NoMatchesError, ResolutionError, TooManyMatchesError
from airflow_provider_patterncache.matching.candidates import Candidates, distinct
from airflow_provider_patterncache.matching.chunk import UNFILLED, Chunk, Filling
from airflow_provider_patterncache.matching.hierarchy import Hierarchy, Node
from airflow_provider_patterncache.matching.match import Element
from airflow_provider_patterncache.matching.selection import Pools
from airflow_provider_patterncache.matching.streams import Streams


class Resolution:
    """Which elements match: one column per role, with an entry per match."""

    def __init__(self, pattern: Pattern, hierarchy: Hierarchy) -> None:
        self.pattern = pattern
        self.pools = Pools(pattern, hierarchy)
        self.columns: dict[str, list[Node | None]] = {}
        self.size = 1  # before any role there is one partial match, the empty one
        self._hierarchy = hierarchy
        self._sizes: dict[str, int] = {}

    def extend(self, name: str, among: list[Node] | None = None) -> Sequence[Node]:
        """
        Take in the next role, and return the candidates that the first partial match had.

        :param among: Elements that pass the role's template and category, to choose from in place of all.
        """
        role = self.pattern.roles[name]
        groups = Candidates(name, role, self.pools, self._hierarchy).for_each(self.columns, self.size, among)
        counts = list(map(len, groups))
        taken = {} if role.above or role.path else self._already_in_match(name, groups)
        for row, ids in taken.items():
            counts[row] -= len(ids)

        def group(row: int) -> Sequence[Node]:
            return [node for node in groups[row] if node.id not in taken[row]] if row in taken else groups[row]

        if role.one and max(counts, default=0) > 1:
            row = next(row for row, count in enumerate(counts) if count > 1)
            first, second = group(row)[:2]
            raise ResolutionError(
                f"role '{name}' says 'one: true', but both {first.path} and {second.path} fit"
                + (f" for {self.describe(row)}" if self.columns else "")
            )
        repeats = _repeats(role, counts)
        self._sizes[name] = sum(repeats)
        self._refuse_if_too_many(name)  # from the counts, before any memory is spent
        if repeats.count(1) != self.size:
            for earlier, column in self.columns.items():
                self.columns[earlier] = list(chain.from_iterable(map(repeat, column, repeats)))
        if role.presence != "absent":
            unfilled = (None,) if role.presence == "optional" else ()
            self.columns[name] = [node for row in range(self.size) for node in group(row) or unfilled]
        self.size = self._sizes[name]
        return group(0) if groups else ()

    def keep(self, name: str, nodes: Iterable[Node]) -> None:
        """Drop the matches in which none of these fills the role."""
        ids = {node.id for node in nodes}
        kept = [node is not None and node.id in ids for node in self.columns[name]]
        self.columns = {role: list(compress(column, kept)) for role, column in self.columns.items()}
        self.size = sum(kept)

    def _already_in_match(self, name: str, groups: list[Sequence[Node]]) -> dict[int, set[str]]:
        """By partial match, the ids of those of its candidates that fill an earlier role."""
        in_earlier_pools = {node.id for earlier in self.columns for node in self.pools[earlier]}
        shared = in_earlier_pools.intersection(node.id for node in self.pools[name])
        members: dict[int, set[str]] = {}  # by the group's identity, as many partial matches share one
        taken: dict[int, set[str]] = {}
        for earlier, column in self.columns.items():
            if shared.isdisjoint(node.id for node in self.pools[earlier]):
                continue
            for row, (node, group) in enumerate(zip(column, groups, strict=True)):
                if node and node.id in shared:
                    if id(group) not in members:
                        members[id(group)] = {member.id for member in group}
                    if node.id in members[id(group)]:
                        taken.setdefault(row, set()).add(node.id)
        return taken

    def _refuse_if_too_many(self, name: str) -> None:
        limit = self.pattern.max_matches
        later = [role for other, role in self.pattern.roles.items() if other not in self._sizes]
        may_shrink = any(role.presence != "optional" for role in later)
        allowed = max(limit, DEFAULT_MAX_MATCHES) if may_shrink else limit
        if self._sizes[name] <= allowed:
            return
        # The role to blame is the one since which the size has stayed past the limit.
        *_, cause = takewhile(lambda role: self._sizes[role] > limit, reversed(self._sizes))
        raise TooManyMatchesError(
            f"role '{cause}' takes pattern '{self.pattern.name}' to {self._sizes[cause]:,} matches, and "
            f"max_matches is {limit:,}; relate it to an earlier role, narrow it, or raise max_matches"
        )

    def refuse_if_empty(self) -> None:
        if not self.size and not self.pattern.allow_empty:
            cause = next(name for name, size in self._sizes.items() if not size)
            raise NoMatchesError(
                f"pattern '{self.pattern.name}' has no matches: none is left after role '{cause}', whose "
                f"template, name and category fit {len(self.pools[cause]):,} elements. Check what this login "
                "may read in AF, or set 'allow_empty: true'"
            )

    def refuse_duplicate_keys(self) -> None:
        if not self.pattern.key:
            return
        seen: dict[tuple[Node | None, ...], int] = {}
        for row, key in enumerate(zip(*(self.columns[role] for role in self.pattern.key_roles), strict=True)):
            if (first := seen.setdefault(key, row)) != row:
                raise ResolutionError(
                    f"'key: [{', '.join(self.pattern.key)}]' gives duplicate keys, to ({self.describe(first)}) "
                    f"and ({self.describe(row)}); add the role that differs to the key"
                )

    def describe(self, row: int) -> str:
        return ", ".join(f"{role} {node.path}" for role, column in self.columns.items() if (node := column[row]))

    def elements_per_role(self) -> dict[str, int]:
        return {role: len(distinct(column)) for role, column in self.columns.items()}

    def drafts(self) -> Iterator[Chunk]:
        """The matches in chunks, as yet without keys and attributes. One search serves all of their streams."""
        streams: dict[str, Streams] = {}
        for name, role in self.pattern.filled_roles.items():
            if role.streams:
                streams[name] = Streams(self._hierarchy, role.streams)
                streams[name].search_ahead(self.pools.searches[name], distinct(self.columns[name]))
        size = self.pattern.settings.chunk_size
        for start in range(0, self.size, size):
            filled = {role: column[start : start + size] for role, column in self.columns.items()}
            yield Chunk({role: _pack(nodes, streams.get(role)) for role, nodes in filled.items()})


def resolve(pattern: Pattern, hierarchy: Hierarchy) -> Resolution:
    """
    Find every match. The same state of AF gives the same matches in the same order.

    :raises ResolutionError: the pattern does not fit AF, or nothing matches.
    :raises TooManyMatchesError: there are more than ``max_matches``.
    :raises HierarchyChangedError: AF changed meanwhile; try again.
    """
    resolution = Resolution(pattern, hierarchy)
    for name in pattern.roles:
        resolution.extend(name)
    resolution.refuse_if_empty()
    resolution.refuse_duplicate_keys()
    return resolution


def _repeats(role: Role, counts: list[int]) -> list[int]:
    """How many matches each partial match becomes."""
    if role.presence == "optional":
        return [count or 1 for count in counts]
    if role.presence == "absent":
        return [0 if count else 1 for count in counts]
    return counts


def _pack(column: list[Node | None], streams: Streams | None) -> Filling:
    nodes = distinct(column)
    places: dict[Node | None, int] = dict(zip(nodes, range(len(nodes)), strict=True))
    places[None] = UNFILLED
    elements = [Element(node.id, node.name, node.path, node.template or None, {}) for node in nodes]
    if streams:
        for element, found in zip(elements, streams.of(nodes), strict=True):
            element.streams.update(found)
    return Filling(elements, list(map(places.__getitem__, column)))
