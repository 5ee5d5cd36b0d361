"""Streaming and looking up matches, cached or live."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import chain
from typing import Any, Self

from airflow_provider_patterncache.caching import live
from airflow_provider_patterncache.caching.serving import Mode, take_build, take_lease
from airflow_provider_patterncache.caching.usage import record_live_use
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.exceptions import NoBuildError
from airflow_provider_patterncache.matching.chunk import Chunk
from airflow_provider_patterncache.matching.columns import Columns, Types, merge_types
from airflow_provider_patterncache.matching.index import Lookup
from airflow_provider_patterncache.matching.match import Layout, Match
from airflow_provider_patterncache.resources import Resources, open_database
from airflow_provider_patterncache.store.leases import Lease
from airflow_provider_patterncache.store.parts import Kind
from airflow_provider_patterncache.store.records import Build, Outcome
from airflow_provider_patterncache.store.store import Store


def _released_after(chunks: Iterable[Chunk], release: Callable[[], object]) -> Generator[Chunk, None, None]:
    """At the end, on closing, or when dropped. A generator does that only once started, hence the empty chunk."""
    try:
        yield Chunk({})
        yield from chunks
    finally:
        release()


class Matches(Iterator[Match]):
    """
    One pass over one whole list of matches, a chunk in memory at a time.

    ``len()`` is the size of the list, and ``build`` is where it comes from, or ``None`` if live.
    """

    def __init__(
        self,
        chunks: Iterable[Chunk],
        release: Callable[[], object],
        size: int,
        layout: Layout,
        build: Build | None,
        find_columns: Callable[[], Columns],
    ) -> None:
        self.build, self.layout = build, layout
        self._size = size
        self._find_columns = find_columns
        self._chunks = _released_after(chunks, release)
        next(self._chunks)
        self._matches = chain.from_iterable(chunk.matches(layout) for chunk in self._chunks)

    def __iter__(self) -> Iterator[Match]:
        return self._matches

    def __next__(self) -> Match:
        return next(self._matches)

    def __len__(self) -> int:
        return self._size

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the build before the end."""
        self._chunks.close()

    @cached_property
    def columns(self) -> Columns:
        """The flat columns, with AF's types. Live, this reads every attribute, and the matches wait on disk."""
        return self._find_columns()

    def chunks(self) -> Iterator[Chunk]:
        return self._chunks

    def tuples(self) -> Iterator[tuple[Any, ...]]:
        """The flat rows, in the order of ``layout.columns``, in place of the matches."""
        layout = self.layout
        return chain.from_iterable(chunk.rows(layout) for chunk in self._chunks)

    def rows(self) -> Iterator[dict[str, Any]]:
        """The flat rows, in place of the matches."""
        columns = self.layout.columns
        return (dict(zip(columns, row, strict=True)) for row in self.tuples())


def read(resources: Resources, pattern_or_id: Pattern | str, mode: Mode) -> Matches:
    """The matches of a pattern, or of the build with that id."""
    if isinstance(pattern_or_id, str):
        return read_build(resources, pattern_or_id)
    if taken := take_build(resources, pattern_or_id, mode):
        return read_leased(resources, *taken)
    return read_live(resources, pattern_or_id)


def read_build(resources: Resources, build_id: str, positions: Sequence[int] | None = None) -> Matches:
    """That very build, whatever has been published since."""
    build = resources.store.builds.get(build_id)
    if build.outcome not in (Outcome.PUBLISHED, Outcome.STAGED):
        raise NoBuildError(f"build {build.id} of '{build.pattern}' was never published")
    return read_leased(resources, build, take_lease(resources, build), positions)


def read_live(resources: Resources, pattern: Pattern) -> Matches:
    started = time.monotonic()
    with ExitStack() as stack:
        database = stack.enter_context(open_database(resources, pattern))
        resolution = live.search(pattern, database)
        record_live_use(resources, pattern, resolution.size, time.monotonic() - started, database.requests_made)
        closing = stack.pop_all()
    chunks = live.TypedChunks(pattern, database, resolution.drafts())
    return Matches(chunks, closing.close, resolution.size, Layout.of(pattern), None, chunks.columns)


def lookup(
    resources: Resources, pattern_or_id: Pattern | str, mode: Mode, criteria: Mapping[str, object]
) -> list[Match]:
    """The matches that fit, of a pattern or of the build with that id. Cached, it reads only their chunks."""
    store = resources.store
    if isinstance(pattern_or_id, Pattern):
        wanted = Lookup(pattern_or_id, criteria)
        if not (taken := take_build(resources, pattern_or_id, mode)):
            found = read_live(resources, pattern_or_id)
            return [match for chunk in found.chunks() for match in wanted.among(chunk, found.layout)]
        build, lease = taken
    else:
        build = store.builds.get(pattern_or_id)
        lease = take_lease(resources, build)
    try:
        return find_in(store, build, Lookup(build.built_from, criteria))
    finally:
        store.leases.release(lease)


def find_in(store: Store, build: Build, wanted: Lookup) -> list[Match]:
    positions = wanted.positions(build.matches, lambda shard: next(store.parts.read(build, Kind.INDEX, [shard])))
    layout = build.layout
    return [match for chunk in store.parts.chunks(build, positions) for match in wanted.among(chunk, layout)]


def read_leased(resources: Resources, build: Build, lease: Lease, positions: Sequence[int] | None = None) -> Matches:
    store = resources.store

    def chunks() -> Iterator[Chunk]:
        for chunk in store.parts.chunks(build, range(build.chunks) if positions is None else positions):
            yield chunk
            store.leases.renew(lease)

    release, find_columns = partial(store.leases.release, lease), partial(columns_of, store, build)
    return Matches(chunks(), release, build.matches, build.layout, build, find_columns)


def columns_of(store: Store, build: Build) -> Columns:
    """A build's typed columns. If its report has no types, they are gathered from the attributes in its chunks."""
    if build.report.types is not None:
        return build.columns
    types = Types()
    for chunk in store.parts.chunks(build, range(build.chunks)):
        merge_types(types, chunk.types())
    return Columns(build.built_from, types)
