"""Resolving against AF. Builds and live reads both come through here, so their matches cannot differ."""

from __future__ import annotations

import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing

import msgspec

from airflow_provider_patterncache.basics.parallel import ordered_map
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.matching.chunk import Chunk
from airflow_provider_patterncache.matching.columns import Columns, Types, merge_types
from airflow_provider_patterncache.matching.finish import Finisher, declared_types
from airflow_provider_patterncache.matching.resolve import Resolution, resolve
from airflow_provider_patterncache.piwebapi.database import AfDatabase
from airflow_provider_patterncache.store.parts import decode_chunk


def search(pattern: Pattern, database: AfDatabase) -> Resolution:
    """Resolve, starting again if AF changes meanwhile."""
    return database.despite_edits(lambda: resolve(pattern, database))


def finish(pattern: Pattern, database: AfDatabase, drafts: Iterable[Chunk]) -> Generator[Chunk, None, None]:
    """The whole chunks in order, reading the attributes of a few at a time."""
    finisher = Finisher(pattern, database)
    if finisher.asks_af:
        yield from ordered_map(finisher, drafts, database.endpoint.max_requests)
    else:  # with nothing to wait for, threads would only get in each other's way
        yield from map(finisher, drafts)


class TypedChunks(Iterator[Chunk]):
    """Finishes drafts, and gathers their attributes' types on the way."""

    def __init__(self, pattern: Pattern, database: AfDatabase, drafts: Iterable[Chunk]) -> None:
        self._pattern, self._database = pattern, database
        self._chunks = self._gathering(finish(pattern, database, drafts))
        self._types: Types | None = None

    def __next__(self) -> Chunk:
        return next(self._chunks)

    def close(self) -> None:
        self._chunks.close()

    def columns(self) -> Columns:
        """Any element can widen a type, so this reads ahead to the end. The chunks still to come wait on disk."""
        if not any(role.attributes for role in self._pattern.roles.values()):
            return Columns(self._pattern)
        if self._types is None:
            self._chunks = _spooled(self._chunks)
            next(self._chunks)
        if self._types is None:
            raise ConfigurationError("these live matches were closed before their end, so their types are not known")
        return Columns(self._pattern, self._types)

    def _gathering(self, chunks: Generator[Chunk, None, None]) -> Generator[Chunk, None, None]:
        types = Types()
        with closing(chunks):
            for chunk in chunks:
                merge_types(types, chunk.types())
                yield chunk
        merge_types(types, declared_types(self._pattern, self._database, types))
        self._types = types


def _spooled(chunks: Iterable[Chunk]) -> Generator[Chunk, None, None]:
    """An empty chunk once they have all been read, then the chunks."""
    with tempfile.TemporaryFile() as spool:
        sizes = [spool.write(msgspec.msgpack.encode(chunk)) for chunk in chunks]
        spool.seek(0)
        yield Chunk({})
        for size in sizes:
            yield decode_chunk(spool.read(size))
