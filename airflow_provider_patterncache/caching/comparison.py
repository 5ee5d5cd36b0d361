"""The changes between two stored builds, from the start or from any place in them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, count

import msgspec
from more_itertools import chunked

from airflow_provider_patterncache.matching.changes import Change, ChangeKind, Side, compare
from airflow_provider_patterncache.matching.match import Match
from airflow_provider_patterncache.store.parts import changes_kind
from airflow_provider_patterncache.store.records import Build
from airflow_provider_patterncache.store.store import Store

_Note = tuple[ChangeKind, int, str | None]
"""A change, without its match."""
_NOTES_PER_PART = 10_000


def changes_between(store: Store, old: Build | None, new: Build) -> Iterator[Change]:
    """Chunks that both builds have are not even read."""
    old_digests, new_digests = store.parts.digests(old) if old else {}, store.parts.digests(new)
    alike = old is not None and old.layout.columns == new.layout.columns
    shared = set(old_digests.values()) & set(new_digests.values()) if alike else set()

    def side(build: Build, digests: dict[int, str]) -> Side:
        positions = [position for position in range(build.chunks) if digests.get(position) not in shared]
        places = [position * build.chunk_size for position in positions]
        return Side(build.layout, lambda: zip(places, store.parts.chunks(build, positions), strict=True))

    return compare(side(old, old_digests) if old else Side(new.layout, list), side(new, new_digests))


def changes_after(store: Store, old: Build | None, new: Build, done: int) -> Iterator[Change]:
    """
    Those that follow the first ``done``. The caller holds a lease on both builds.

    The second page stores notes of the whole comparison, so that later pages need not make it again.
    """
    if not done:
        yield from changes_between(store, old, new)
        return
    sides = {"added": new, "changed": new, "removed": old or new}
    sizes = {kind: build.chunk_size for kind, build in sides.items()}

    @lru_cache(maxsize=2)
    def chunk_at(kind: ChangeKind, position: int) -> list[Match]:
        return list(next(store.parts.chunks(sides[kind], [position])).matches(sides[kind].layout))

    for kind, place, replaced_by in _notes(store, old, new, done):
        position, row = divmod(place, sizes[kind])
        yield Change(kind, chunk_at(kind, position)[row], place, replaced_by)


def _notes(store: Store, old: Build | None, new: Build, done: int) -> Iterator[_Note]:
    """The last part is the one that is not full, so a list that was only partly stored is made again."""
    kind = changes_kind(old)
    stored = store.parts.digests(new, kind)
    first, skip = divmod(done, _NOTES_PER_PART)
    for position in count(first):
        if position not in stored:
            every = ((change.kind, change.place, change.replaced_by) for change in changes_between(store, old, new))
            store.parts.put(
                new, kind, enumerate(map(msgspec.msgpack.encode, chain(chunked(every, _NOTES_PER_PART), [[]])))
            )
            stored = store.parts.digests(new, kind)
        notes = msgspec.msgpack.decode(next(store.parts.read(new, kind, [position])), type=list[_Note])
        yield from notes[skip if position == first else 0 :]
        if len(notes) < _NOTES_PER_PART:
            return
