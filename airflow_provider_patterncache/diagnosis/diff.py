"""What a rebuild would change. Nothing is written."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import msgpack
from msgspec.structs import replace

from airflow_provider_patterncache.caching.read import read_live
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.matching.changes import Change, Side, compare
from airflow_provider_patterncache.matching.chunk import Chunk, Filling
from airflow_provider_patterncache.matching.match import Element, Layout, Match
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.store.parts import decode_chunk
from airflow_provider_patterncache.store.records import Build


class Diff(NamedTuple):
    changes: list[Change]
    afresh: int
    """Watermarks that would start afresh: for each consumer, the added matches that it has none for."""
    stranded: int
    """Watermarks of the removed matches."""


def stored_build(resources: Resources, pattern: Pattern) -> Build | None:
    current = resources.store.builds.current(pattern.name)
    return current.build if current and current.build.stored else None


def diff(resources: Resources, pattern: Pattern, before: Build | Pattern | None, *, by_path: bool = False) -> Diff:
    """
    Compare a live resolve with a build, with a live resolve of an earlier definition, or with nothing.

    :param by_path: Identify elements by path, for an export, whose GUIDs and WebIDs are not the server's.
    """
    store, real_keys = resources.store, dict[str, str]()
    if isinstance(before, Build):
        old = Side.whole(before.layout, lambda: store.parts.chunks(before, range(before.chunks)))
        if by_path:
            old = _by_path(old, before.built_from, real_keys)
    else:
        old = _live(resources, before) if before else Side(Layout.of(pattern), list)
    new = _live(resources, pattern)
    if by_path:
        new = _by_path(new, pattern, {})
    changes = list(compare(old, new))
    changes += _with_other_streams(old, new, {change.match.key for change in changes})
    added = [change.match.key for change in changes if change.kind == "added"]
    removed = [real_keys.get(change.match.key, change.match.key) for change in changes if change.kind == "removed"]
    consumers = len(store.consumer_names(pattern.name))
    afresh = len(added) * consumers - store.count_watermarks(pattern.name, added)
    return Diff(changes, afresh, store.count_watermarks(pattern.name, removed))


def _live(resources: Resources, pattern: Pattern) -> Side:
    held = list(map(msgpack.encode, read_live(resources, pattern).chunks()))
    return Side.whole(Layout.of(pattern), lambda: map(decode_chunk, held))


def _with_other_streams(old: Side, new: Side, reported: set[str]) -> Iterator[Change]:
    """Streams are in no flat row, but a match that gains or loses one is changed for those who read it."""
    if not (old.layout.stream_roles or new.layout.stream_roles):
        return
    had = {match.key: _streams_hash(match) for _, chunk in old.chunks() for match in chunk.matches(old.layout)}
    for first, chunk in new.chunks():
        for place, match in enumerate(chunk.matches(new.layout), first):
            if match.key not in reported and had[match.key] != _streams_hash(match):
                yield Change("changed", match, place)


def _streams_hash(match: Match) -> int:
    return hash(frozenset((role, path) for role, element in match.items() if element for path in element.streams))


def _by_path(side: Side, pattern: Pattern, real_keys: dict[str, str]) -> Side:
    def anonymous(element: Element) -> Element:
        attributes = {alias: found and replace(found, web_id="") for alias, found in element.attributes.items()}
        path = "\\".join([pattern.database, element.path.split("\\", 4)[4]])
        return replace(element, id=path.lower(), path=path, attributes=attributes)

    def chunks() -> Iterator[tuple[int, Chunk]]:
        for place, chunk in side.chunks():
            columns = {role: Filling(list(map(anonymous, c.elements)), c.picks) for role, c in chunk.columns.items()}
            keys = Chunk(columns).compute_keys(pattern.key_roles)
            real_keys.update(zip(keys, chunk.keys, strict=True))
            yield place, Chunk(columns, keys)

    return Side(side.layout, chunks)
