"""What a rebuild would change. Nothing is written."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from airflow_provider_patterncache.caching.read import read_live
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.matching.changes import Change, Side, compare
from airflow_provider_patterncache.matching.chunk import Chunk, Filling
from airflow_provider_patterncache.matching.match import Element, Layout
from airflow_provider_patterncache.resources import Resources


class Diff(NamedTuple):
    changes: list[Change]
    afresh: int
    """Watermarks that would start afresh: for each consumer, the added matches that it has none for."""
    stranded: int
    """Watermarks of the removed matches."""


def diff(resources: Resources, pattern: Pattern, *, base: Pattern | None = None, by_path: bool = False) -> Diff:
    """
    Compare a live resolve with the current build or, if given, with a live resolve of ``base``.

    :param by_path: Identify elements by path, for an export, whose GUIDs and WebIDs are not the server's.
    """
    store, real_keys = resources.store, dict[str, str]()
    current = None if base else store.builds.current(pattern.name)
    if base:
        held = list(read_live(resources, base).chunks())
        old = Side.whole(Layout.of(base), lambda: held)
    elif current and current.build.stored:
        base = current.build.built_from
        old = Side.whole(current.build.layout, lambda: store.parts.chunks(current.build, range(current.build.chunks)))
    else:
        old = Side(Layout.of(pattern), list)
    new = Side.whole(Layout.of(pattern), read_live(resources, pattern).chunks)
    if by_path:
        old, new = _by_path(old, base or pattern, real_keys), _by_path(new, pattern, {})
    changes = list(compare(old, new))
    added = [change.match.key for change in changes if change.kind == "added"]
    removed = [real_keys.get(change.match.key, change.match.key) for change in changes if change.kind == "removed"]
    consumers = len(store.consumer_names(pattern.name))
    afresh = len(added) * consumers - store.count_watermarks(pattern.name, added)
    return Diff(changes, afresh, store.count_watermarks(pattern.name, removed))


def _by_path(side: Side, pattern: Pattern, real_keys: dict[str, str]) -> Side:
    def anonymous(element: Element) -> Element:
        attributes = {alias: found and replace(found, web_id="") for alias, found in element.attributes.items()}
        path = "\\".join([pattern.database, element.path.split("\\", 4)[4]])
        streams = {name: replace(found, web_id="") for name, found in element.streams.items()}
        return replace(element, id=path.lower(), path=path, attributes=attributes, streams=streams)

    def chunks() -> Iterator[tuple[int, Chunk]]:
        for place, chunk in side.chunks():
            columns = {role: Filling(list(map(anonymous, c.elements)), c.picks) for role, c in chunk.columns.items()}
            keys = Chunk(columns).compute_keys(pattern.key_roles)
            real_keys.update(zip(keys, chunk.keys, strict=True))
            yield place, Chunk(columns, keys)

    return Side(side.layout, chunks)
