"""Paging through and searching one build, for the page."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from airflow_provider_patterncache.matching.match import Match
from airflow_provider_patterncache.store.parts import Kind, decode_chunk
from airflow_provider_patterncache.store.records import Build
from airflow_provider_patterncache.store.store import Store

PAGE_SIZE = 50


class Page(NamedTuple):
    matches: list[tuple[int, Match]]
    """Each with its place in the build."""
    next_start: int | None


def page_of(store: Store, build: Build, start: int, search: str) -> Page:
    """The matches from that place on that have ``search`` in a key, path, GUID, stored text or stream's name."""
    found = list(islice(_matches(store, build, start, search.strip().lower()), PAGE_SIZE + 1))
    return Page(found[:PAGE_SIZE], found[PAGE_SIZE][0] if len(found) > PAGE_SIZE else None)


def _matches(store: Store, build: Build, start: int, search: str) -> Iterator[tuple[int, Match]]:
    size, layout = build.chunk_size, build.layout
    positions = range(start // size, build.chunks)
    # Text is stored as UTF-8, so most chunks are ruled out unopened. Bytes fold ASCII only.
    ascii_parts = re.split(r"[^\x01-\x7f]", search)
    hint = max(ascii_parts, key=len).encode()
    for position, data in zip(positions, store.parts.read(build, Kind.CHUNK, positions), strict=True):
        if hint in data.lower():
            for place, match in enumerate(decode_chunk(data).matches(layout), position * size):
                if place >= start and (not search or search in _text(match)):
                    yield place, match


def _text(match: Match) -> str:
    parts = [match.key]
    for element in filter(None, match.elements):
        values = (found.value for found in element.attributes.values() if found and isinstance(found.value, str))
        parts += [element.id, element.path, *values, *element.streams]
    return "\n".join(parts).lower()
