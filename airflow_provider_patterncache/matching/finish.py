"""Turning draft chunks into whole ones: keys, attribute handles and values."""

from __future__ import annotations

from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.matching.chunk import Chunk, Filling
from airflow_provider_patterncache.matching.hierarchy import Hierarchy, Wanted
from airflow_provider_patterncache.matching.match import Element

_MOST_REMEMBERED = 50_000


class Finisher:
    """Finishes one pattern's drafts, from several threads. Elements that recur are not read again."""

    def __init__(self, pattern: Pattern, hierarchy: Hierarchy) -> None:
        self._hierarchy = hierarchy
        self._key_roles = pattern.key_roles
        self._specs = {name: role.attributes for name, role in pattern.roles.items() if role.attributes}
        self._finished: dict[str, dict[str, Element]] = {role: {} for role in self._specs}

    def __call__(self, draft: Chunk) -> Chunk:
        finished = dict(self._finished)  # another thread may swap a full one out
        unread = {
            role: [element for element in draft.columns[role].elements if element.id not in finished[role]]
            for role in self._specs
        }
        wanted = [
            Wanted(unread[role], spec.path, spec.value)
            for role, specs in self._specs.items()
            for spec in specs.values()
        ]
        found = iter(self._hierarchy.attributes(wanted))
        columns = dict(draft.columns)
        for role, specs in self._specs.items():
            for alias in specs:
                for element, attribute in zip(unread[role], next(found), strict=True):
                    element.attributes[alias] = attribute
            fresh = {element.id: element for element in unread[role]}
            elements = [fresh.get(e.id) or finished[role][e.id] for e in columns[role].elements]
            columns[role] = Filling(elements, columns[role].picks)
            finished[role].update(fresh)
            if len(finished[role]) > _MOST_REMEMBERED:
                self._finished[role] = {}
        return Chunk(columns, draft.compute_keys(self._key_roles))
