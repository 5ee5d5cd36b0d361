"""The changes between two stored builds, from the start or from any place in them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from typing import NamedTuple

import msgspec
from more_itertools import chunked

from airflow_provider_patterncache.matching.changes import Change, ChangeKind, DatedChange, Side, compare
from airflow_provider_patterncache.matching.match import Match
from airflow_provider_patterncache.store.parts import changes_kind
from airflow_provider_patterncache.store.records import Build
from airflow_provider_patterncache.store.store import Store

NOTES_PER_PART = 10_000


class _Note(NamedTuple):
    """A change, with its match's place in each build for the match itself."""

    kind: ChangeKind
    place: int | None
    place_before: int | None
    replaced_by: str | None


def changes_between(store: Store, old: Build | None, new: Build) -> Iterator[Change]:
    return compare(*_sides(store, old, new))


def _sides(store: Store, old: Build | None, new: Build) -> tuple[Side, Side]:
    """Chunks that both builds have are not even read."""
    old_digests, new_digests = store.parts.digests(old) if old else {}, store.parts.digests(new)
    alike = old is not None and old.layout.columns == new.layout.columns
    shared = set(old_digests.values()) & set(new_digests.values()) if alike else set()

    def side(build: Build, digests: dict[int, str]) -> Side:
        positions = [position for position in range(build.chunks) if digests.get(position) not in shared]
        places = [position * build.chunk_size for position in positions]
        return Side(build.layout, lambda: zip(places, store.parts.chunks(build, positions), strict=True))

    return side(old, old_digests) if old else Side(new.layout, list), side(new, new_digests)


def changes_after(store: Store, old: Build | None, new: Build, done: int, limit: int) -> list[DatedChange]:
    """
    Up to ``limit`` that follow the first ``done``. The caller holds a lease on both builds.

    The second page stores notes of the whole comparison, so that later pages need not make it again.
    """
    notes = list(islice(_stored_notes(store, old, new, done), limit)) if done else _notes(store, old, new, limit)
    now = matches_at(store, new, (note.place for note in notes))
    before = matches_at(store, old, (note.place_before for note in notes)) if old else {}
    changes = []
    for kind, place, place_before, replaced_by in notes:
        match = before[place_before] if kind == "removed" else now[place]
        changes.append(DatedChange(kind, match, before.get(place_before), new.built_at, replaced_by))
    return changes


def matches_at(store: Store, build: Build, places: Iterable[int | None]) -> dict[int | None, Match]:
    wanted, size, layout = {place for place in places if place is not None}, build.chunk_size, build.layout
    positions = sorted({place // size for place in wanted})
    found: dict[int | None, Match] = {}
    for position, chunk in zip(positions, store.parts.chunks(build, positions), strict=True):
        placed = enumerate(chunk.matches(layout), position * size)
        found.update((place, match) for place, match in placed if place in wanted)
    return found


def _notes(store: Store, old: Build | None, new: Build, limit: int | None = None) -> list[_Note]:
    before, now = _sides(store, old, new)
    notes: list[_Note] = []
    changed: dict[str, int] = {}
    for change in islice(compare(before, now), limit):
        if change.kind == "changed":
            changed[change.match.key] = len(notes)
        if change.kind == "removed":
            notes.append(_Note(change.kind, None, change.place, change.replaced_by))
        else:
            notes.append(_Note(change.kind, change.place, None, None))
    for first, chunk in before.chunks() if changed else ():
        for place, key in enumerate(chunk.keys, first):
            if key in changed:
                notes[changed[key]] = notes[changed[key]]._replace(place_before=place)
    return notes


def _stored_notes(store: Store, old: Build | None, new: Build, done: int) -> Iterator[_Note]:
    """The last part is the one that is not full, so a list that was only partly stored is made again."""
    kind = f"{changes_kind(old)}, with both places"
    stored = store.parts.digests(new, kind)
    first, skip = divmod(done, NOTES_PER_PART)
    for position in count(first):
        if position not in stored:
            parts = chain(chunked(_notes(store, old, new), NOTES_PER_PART), [[]])
            store.parts.put(new, kind, enumerate(map(msgspec.msgpack.encode, parts)))
            stored = store.parts.digests(new, kind)
        notes = msgspec.msgpack.decode(next(store.parts.read(new, kind, [position])), type=list[_Note])
        yield from notes[skip if position == first else 0 :]
        if len(notes) < NOTES_PER_PART:
            return
