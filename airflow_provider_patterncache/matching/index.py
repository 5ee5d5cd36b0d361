"""Looking matches up by element or stored value, and the index that says which chunks to open."""

from __future__ import annotations

import struct
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, compress, repeat
from typing import Any
from uuid import UUID
from zlib import crc32

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.definitions.fields import as_text
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.exceptions import ConfigurationError, UnknownNameError
from airflow_provider_patterncache.matching.chunk import Chunk
from airflow_provider_patterncache.matching.columns import Column, stream_name
from airflow_provider_patterncache.matching.conditions import comparable, filing_keys, probing_keys
from airflow_provider_patterncache.matching.match import Attribute, Element, Layout, Match

_MATCHES_PER_SHARD = 1000

Terms = Callable[[Element], Iterable[str]]


def _identity_terms(element: Element) -> Iterable[str]:
    return element.id.lower(), element.path.lower()


def _identity_terms_on_any_server(element: Element) -> Iterable[str]:
    return element.id.lower(), _without_server(element.path)


def _without_server(path: str) -> str:
    return path.lower().removeprefix("\\\\").partition("\\")[2]


def _value_terms(alias: str) -> Terms:
    def terms(element: Element) -> Iterable[str]:
        found = comparable(element.attributes[alias])
        return map(_term, filing_keys(found)) if found else ()

    return terms


def _term(key: Any) -> str:
    *kind, value = key
    if kind[-1] == "time":
        value = value.timestamp()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return f"{' '.join(kind)}:{value}"


def _fields(layout: Layout) -> dict[str, tuple[str, Terms]]:
    """What can be looked up (``pump``, ``pump__serial``), each with its role and an element's terms."""
    identity = _identity_terms_on_any_server if layout.any_server else _identity_terms
    fields: dict[str, tuple[str, Terms]] = {role: (role, identity) for role in layout.aliases}
    for role, aliases in layout.aliases.items():
        fields |= {stream_name(role, alias): (role, _value_terms(alias)) for alias, kept in aliases.items() if kept}
    return fields


def _hashes(field: str, terms: Iterable[str]) -> set[int]:
    seed = crc32(field.encode())
    return set(map(crc32, map(str.encode, terms), repeat(seed)))


def shard_count(matches: int) -> int:
    return 1 << (matches // _MATCHES_PER_SHARD).bit_length()


class IndexWriter:
    """Pairs of (hash of a term, chunk), spread over shards by hash, so that a lookup reads one shard."""

    def __init__(self, layout: Layout, matches: int) -> None:
        self._fields = _fields(layout)
        self._shards = [array("Q") for _ in range(shard_count(matches))]

    def add(self, position: int, chunk: Chunk) -> None:
        shards, count = self._shards, len(self._shards)
        for field, (role, terms) in self._fields.items():
            for hashed in _hashes(field, chain.from_iterable(map(terms, chunk.columns[role].elements))):
                shards[hashed % count].append(hashed << 32 | position)

    def shards(self) -> Iterator[bytes]:
        return (struct.pack(f"<{len(shard)}Q", *shard) for shard in self._shards)


class Lookup:
    """
    Criteria that must all hold: ``pump=<GUID or path>``, or ``pump__serial=<stored value>``.

    :raises UnknownNameError: a criterion names no role and no stored value.
    """

    def __init__(self, pattern: Pattern, criteria: Mapping[str, object]) -> None:
        layout = Layout.of(pattern)
        self._fields = _fields(layout)
        if not criteria:
            raise ConfigurationError(f"a lookup needs a criterion{suggest('', self._fields)}")
        self._wanted: dict[str, set[str]] = {}
        for name, typed in criteria.items():
            column = Column.parse(name)
            field = column.stream if column.is_value else name
            if field is None or field not in self._fields:
                hint = suggest(name, self._fields)
                raise UnknownNameError(f"'{name}' is neither a role nor an attribute with 'value: true'{hint}")
            if typed is None:
                raise ConfigurationError(f"the lookup's '{name}' is None; give a GUID, a path or a value")
            self._wanted[field] = (
                _identity_probes(typed, pattern.database, layout) if field in layout.positions else _value_probes(typed)
            )

    def among(self, chunk: Chunk, layout: Layout) -> Iterator[Match]:
        """The chunk's matches that meet every criterion."""
        per_field = []
        for field, wanted in self._wanted.items():
            role, terms = self._fields[field]
            column = chunk.columns[role]
            per_field.append(column.spread([not wanted.isdisjoint(terms(e)) for e in column.elements], False))
        return compress(chunk.matches(layout), map(all, zip(*per_field, strict=True)))

    def positions(self, matches: int, read_shard: Callable[[int], bytes]) -> list[int]:
        """The chunks that may hold a wanted match. Hashes collide, so ``among`` has the last word."""
        per_field = []
        for field, wanted in self._wanted.items():
            positions: set[int] = set()
            for hashed in _hashes(field, wanted):
                pairs = struct.iter_unpack("<II", read_shard(hashed % shard_count(matches)))
                positions.update(position for position, found in pairs if found == hashed)
            per_field.append(positions)
        return sorted(set.intersection(*per_field))


def _identity_probes(typed: object, database: str, layout: Layout) -> set[str]:
    text = (typed.id if isinstance(typed, Element) else str(typed)).strip()
    path = text.strip("\\")
    if not text.startswith("\\\\"):
        path = f"{database}\\{path}"
    else:
        path = _without_server(path) if layout.any_server else f"\\\\{path}"
    try:
        return {str(UUID(text)), path.lower()}
    except ValueError:
        return {path.lower()}


def _value_probes(typed: object) -> set[str]:
    found = comparable(Attribute("", "", value=typed if isinstance(typed, int | float) else str(as_text(typed))))
    return set(map(_term, probing_keys(found))) if found else set()
