"""Which of an element's attributes pass a role's ``streams``."""

from __future__ import annotations

from collections.abc import Sequence

from more_itertools import chunked

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.definitions.role import StreamFilter
from airflow_provider_patterncache.exceptions import ResolutionError
from airflow_provider_patterncache.matching.hierarchy import Hierarchy, Listed, Owner
from airflow_provider_patterncache.matching.match import Attribute
from airflow_provider_patterncache.matching.selection import name_test, server_filter

_AT_A_TIME = 1000


def streams_of(hierarchy: Hierarchy, owners: Sequence[Owner], wanted: StreamFilter) -> list[dict[str, Attribute]]:
    """Each owner's streams, by path and in the order of their paths."""
    fits_name = name_test(wanted.name)

    def passes(listed: Listed) -> bool:
        return (
            listed.is_stream
            and fits_name(listed.name)
            and _is_among(wanted.category, listed.categories)
            and _is_among(wanted.source, [listed.attribute.plug_in or ""])
        )

    return [
        {listed.path: listed.attribute for listed in attributes if passes(listed)}
        for attributes in hierarchy.list_attributes(owners, server_filter(wanted.name))
    ]


def require_streams(hierarchy: Hierarchy, role: str, pool: Sequence[Owner], wanted: StreamFilter) -> None:
    """Refuse a filter that nothing passes on any of the role's elements, as a misspelt one would."""
    groups = (pool[:1], *chunked(pool[1:], _AT_A_TIME))  # the first element nearly always settles it
    if not pool or any(any(streams_of(hierarchy, group, wanted)) for group in groups):
        return
    seen = [listed for listed in hierarchy.list_attributes(pool[:1])[0] if listed.is_stream]
    hint = "; 'patterncache browse ELEMENT --attributes' shows what one has"
    for typed, known in (
        (wanted.source, {listed.attribute.plug_in or "" for listed in seen}),
        (wanted.category, {category for listed in seen for category in listed.categories}),
    ):
        if typed and known and not _is_among(typed, list(known)):
            hint = suggest(typed, known)
    raise ResolutionError(f"no element of role '{role}' has a stream that passes its 'streams'{hint}")


def _is_among(wanted: str | None, names: Sequence[str]) -> bool:
    return wanted is None or wanted.lower() in map(str.lower, names)
