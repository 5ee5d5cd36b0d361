"""Paging through and searching one build, for the page."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count, islice
from typing import NamedTuple

from airflow_provider_patterncache.caching.comparison import matches_at
from airflow_provider_patterncache.matching.chunk import Chunk
from airflow_provider_patterncache.matching.match import Element, Match
from airflow_provider_patterncache.store.parts import Kind, decode_chunk
from airflow_provider_patterncache.store.records import Build
from airflow_provider_patterncache.store.store import Store

PAGE_SIZE = 50
COUNTED_AHEAD = 1000
"""A search stops this far past the page's start, so that a common word does not read the whole build."""
_LIKE_AN_ID = re.compile(r"[0-9a-fk-]{8,}")  # a few digits would be found in keys and GUIDs by chance


class Page(NamedTuple):
    matches: list[tuple[int, Match]]
    """Each with its place in the build."""
    total: int
    has_more: bool
    """Whether the search stopped before it had counted them all."""


def page_of(store: Store, build: Build, start: int, search: str) -> Page:
    """
    The matches that have every word of ``search``, leaving out the first ``start`` of them.

    A word, or a phrase in double quotes, may be in a key, path, GUID, stored text or stream's name.
    """
    words = [phrase or word for phrase, word in re.findall(r'"([^"]+)"|(\S+)', search.lower())]
    places: Sequence[int] = range(build.matches)
    has_more = False
    if words:
        found = list(islice(_places(store, build, words), start + COUNTED_AHEAD + 1))
        places = found[: start + COUNTED_AHEAD]
        has_more = len(found) > len(places)
    shown = places[start : start + PAGE_SIZE]
    matches = matches_at(store, build, shown)
    return Page([(place, matches[place]) for place in shown], len(places), has_more)


def _places(store: Store, build: Build, words: list[str]) -> Iterator[int]:
    # Text is stored as UTF-8, so most chunks are ruled out unopened. Bytes fold ASCII only.
    hints = [max(re.split(r"[^\x01-\x7f]", word), key=len).encode() for word in words]
    for position, data in enumerate(store.parts.read(build, Kind.CHUNK, range(build.chunks))):
        if all(map(data.lower().__contains__, hints)):
            yield from _having_all(decode_chunk(data), words, position * build.chunk_size)


def _having_all(chunk: Chunk, words: list[str], first: int) -> list[int]:
    """The places of such matches. Each element's text is searched once, however many matches it is in."""
    texts = [(role, list(map(_text, role.elements))) for role in chunk.columns.values()]
    places = set(range(first, first + len(chunk)))
    for word in sorted(words, key=str.isalpha):  # numbers first, since they rule out the most
        hits: list[Iterable[bool]] = [role.spread(_having(word, own), False) for role, own in texts]
        if _LIKE_AN_ID.fullmatch(word):
            hits += [role.spread([word in each.id.lower() for each in role.elements], False) for role, _ in texts]
            hits.append(word in key for key in chunk.keys)
        places &= {place for column in hits for place in compress(count(first), column)}
        if not places:
            break
    return sorted(places)


def _having(word: str, texts: list[str]) -> list[bool]:
    """A number is found only whole: 002 is not in 0020, though 7 is in 007."""
    if not word.isdecimal():
        return [word in text for text in texts]
    padding = "" if word.startswith("0") else "0*"
    number = re.compile(rf"(?<!\d){padding}{word}(?!\d)")
    return [word in text and bool(number.search(text)) for text in texts]


def _text(element: Element) -> str:
    values = [found.value for found in element.attributes.values() if found and isinstance(found.value, str)]
    return "\n".join([element.path, *values, *element.streams]).lower()
