"""Reading the attributes that pass a role's ``streams``."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from more_itertools import chunked

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.definitions.role import StreamFilter
from airflow_provider_patterncache.exceptions import ResolutionError
from airflow_provider_patterncache.matching.hierarchy import Hierarchy, Listed, Owner, Search
from airflow_provider_patterncache.matching.match import Attribute
from airflow_provider_patterncache.matching.selection import name_test

_AT_A_TIME = 1000
_FEWEST_FOR_A_SEARCH = 20
_MOST_LISTED_PER_WANTED = 4
_MOST_HELD = 1_000_000  # attributes, of about 200 bytes each


class Streams:
    """One role's streams."""

    def __init__(self, hierarchy: Hierarchy, wanted: StreamFilter) -> None:
        self._hierarchy, self._wanted = hierarchy, wanted
        self._fits_name = name_test(wanted.name)
        self._held: dict[str, list[bytes]] = {}

    def search_ahead(self, searches: Sequence[Search], owners: Sequence[Owner]) -> None:
        """List the attributes of all that the searches find, unless the owners are few, or a small part of that."""
        hierarchy = self._hierarchy
        if len(owners) < _FEWEST_FOR_A_SEARCH:
            return
        if any(hierarchy.finds_more_than(search, len(owners) * _MOST_LISTED_PER_WANTED) for search in searches):
            return
        if len(owners) * len(hierarchy.list_attributes(owners[:1])[0]) <= _MOST_HELD:
            for search in searches:
                self._held |= hierarchy.search_attributes(search, owners)

    def of(self, owners: Sequence[Owner]) -> list[dict[str, Attribute]]:
        """Each owner's streams by path. Those that no search gave are asked for in batches."""
        asked = iter(self._hierarchy.list_attributes([owner for owner in owners if owner.id not in self._held]))
        found = []
        for owner in owners:
            attributes = map(Listed.unpacked, self._held[owner.id]) if owner.id in self._held else next(asked)
            found.append({each.path: each.attribute for each in streams_among(attributes) if self._passes(each)})
        return found

    def require_any(self, role: str, pool: Sequence[Owner]) -> None:
        """Refuse a filter that nothing passes on any of the role's elements, as a misspelt one would."""
        groups = (pool[:1], *chunked(pool[1:], _AT_A_TIME))  # the first element nearly always settles it
        if pool and not any(any(self.of(group)) for group in groups):
            hint = self._hint(streams_among(self._hierarchy.list_attributes(pool[:1])[0]))
            raise ResolutionError(f"no element of role '{role}' has a stream that passes its 'streams'{hint}")

    def _passes(self, stream: Listed) -> bool:
        return (
            self._fits_name(stream.name)
            and _is_among(self._wanted.category, stream.categories)
            and _is_among(self._wanted.source, [stream.source])
        )

    def _hint(self, streams: list[Listed]) -> str:
        sources = {stream.source for stream in streams}
        categories = {category for stream in streams for category in stream.categories}
        for typed, known in ((self._wanted.source, sources), (self._wanted.category, categories)):
            if typed and known and not _is_among(typed, known):
                return suggest(typed, known)
        return "; 'patterncache browse ELEMENT --attributes' shows what one has"


def streams_among(attributes: Iterable[Listed]) -> list[Listed]:
    """
    Of one element's attributes, those with a data reference, in the order of their paths.

    Some servers' searches leave out hidden attributes and what is below them, so those never count.
    """
    visible: dict[str, Listed] = {}
    for listed in sorted(attributes, key=lambda listed: listed.path.lower()):
        parent = listed.path.rpartition("|")[0]
        if not listed.hidden and (not parent or parent in visible):
            visible[listed.path] = listed
    return [listed for listed in visible.values() if listed.source]


def _is_among(wanted: str | None, names: Iterable[str]) -> bool:
    return wanted is None or wanted.lower() in map(str.lower, names)
