"""Turning draft chunks into whole ones: keys, attribute handles and values."""

from __future__ import annotations

from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.definitions.role import AttributeSpec
from airflow_provider_patterncache.matching.chunk import Chunk, Filling
from airflow_provider_patterncache.matching.columns import ColumnType, Types, stream_name
from airflow_provider_patterncache.matching.hierarchy import Hierarchy, Wanted
from airflow_provider_patterncache.matching.match import Element

_MOST_REMEMBERED = 50_000
_MOST_REMEMBERED_WITH_STREAMS = 2_000


class Finisher:
    """Finishes one pattern's drafts, from several threads. Elements that recur are not read again."""

    def __init__(self, pattern: Pattern, hierarchy: Hierarchy) -> None:
        self._hierarchy = hierarchy
        self._key_roles = pattern.key_roles
        self._roles = {name: role for name, role in pattern.roles.items() if role.attributes}
        self._finished: dict[str, dict[str, Element]] = {name: {} for name in self._roles}

    @property
    def asks_af(self) -> bool:
        return bool(self._roles)

    def __call__(self, draft: Chunk) -> Chunk:
        finished = dict(self._finished)  # another thread may swap a full one out
        unread = {
            name: [element for element in draft.columns[name].elements if element.id not in finished[name]]
            for name in self._roles
        }
        self._read_attributes(unread)
        columns = dict(draft.columns)
        for name in self._roles:
            fresh = {element.id: element for element in unread[name]}
            elements = [fresh.get(e.id) or finished[name][e.id] for e in columns[name].elements]
            columns[name] = Filling(elements, columns[name].picks)
            finished[name].update(fresh)
            if len(finished[name]) > (_MOST_REMEMBERED_WITH_STREAMS if self._roles[name].streams else _MOST_REMEMBERED):
                self._finished[name] = {}
        return Chunk(columns, draft.compute_keys(self._key_roles))

    def _read_attributes(self, unread: dict[str, list[Element]]) -> None:
        """Every alias's first path together, then the second for the elements that lack the first, and so on."""
        lacking: list[tuple[str, AttributeSpec, list[Element]]] = [
            (alias, spec, unread[name]) for name, role in self._roles.items() for alias, spec in role.attributes.items()
        ]
        choice = 0
        while lacking:
            wanted = [
                Wanted(elements, spec.paths[choice], spec.value, spec.unit, stored=True)
                for _, spec, elements in lacking
            ]
            for (alias, _, elements), found in zip(lacking, self._hierarchy.attributes(wanted), strict=True):
                for element, attribute in zip(elements, found, strict=True):
                    element.attributes[alias] = attribute
            choice += 1
            lacking = [
                (alias, spec, [element for element in elements if element.attributes[alias] is None])
                for alias, spec, elements in lacking
                if choice < len(spec.paths)
            ]


def declared_types(pattern: Pattern, hierarchy: Hierarchy, seen: Types) -> list[tuple[str, ColumnType]]:
    """
    For the attributes that no element has, the types that their role's templates give them.

    So a column has its type before the first motor is fitted, and a table need not change when it is.
    """
    found = []
    for name, role in pattern.filled_roles.items():
        unseen = {stream_name(name, alias): spec for alias, spec in role.attributes.items()}
        unseen = {stream: spec for stream, spec in unseen.items() if stream not in seen}
        for template in role.templates if unseen else ():
            declared = {path.lower(): af_type for path, af_type in hierarchy.template_attributes(template).items()}
            for stream, spec in unseen.items():
                af_type = next(filter(None, (declared.get(path.lower()) for path in spec.paths)), None)
                if af_type:
                    found.append((stream, ColumnType.FLOAT if spec.unit else ColumnType.of(af_type)))
    return found
