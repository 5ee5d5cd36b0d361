"""Resolving against AF. Builds and live reads both come through here, so their matches cannot differ."""

from __future__ import annotations

import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack

import msgspec

from airflow_provider_patterncache.basics.parallel import ordered_map
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.matching.chunk import Chunk
from airflow_provider_patterncache.matching.columns import Columns, Types, merge_types
from airflow_provider_patterncache.matching.finish import Finisher
from airflow_provider_patterncache.matching.resolve import Resolution, resolve
from airflow_provider_patterncache.piwebapi.database import AfDatabase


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


class LiveChunks(Iterator[Chunk]):
    """Chunks as AF gives them. Any element can widen a type, so asking for the columns reads ahead to the end."""

    def __init__(self, pattern: Pattern, chunks: Iterator[Chunk], stack: ExitStack) -> None:
        self._pattern, self._chunks, self._stack = pattern, chunks, stack
        self._types = Types()

    def __next__(self) -> Chunk:
        chunk = next(self._chunks)
        merge_types(self._types, chunk.types())
        return chunk

    def columns(self) -> Columns:
        if any(role.attributes for role in self._pattern.roles.values()):
            spool = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 - the stack closes it
            sizes = [spool.write(msgspec.msgpack.encode(chunk)) for chunk in self]
            spool.seek(0)
            self._chunks = (msgspec.msgpack.decode(spool.read(size), type=Chunk) for size in sizes)
        return Columns(self._pattern, self._types)
