"""What the removal guard counts: the matches, and those that have each role, attribute and stored value."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.matching.chunk import Chunk
from airflow_provider_patterncache.matching.columns import KEY, VALUE, column_name, listed_stream_name
from airflow_provider_patterncache.matching.match import Layout, Match
from airflow_provider_patterncache.store.records import Build


class Feature(NamedTuple):
    name: str
    """As in ``Report.filled``."""
    in_words: str

    def count(self, build: Build) -> int:
        """How many of the build's matches have it."""
        return build.matches if self == MATCHES else build.report.filled.get(self.name, 0)


MATCHES = Feature(KEY, "matches")
"""Every match has a key."""


def features_of(pattern: Pattern) -> Iterator[Feature]:
    yield MATCHES
    for name, role in pattern.filled_roles.items():
        yield Feature(name, f"role '{name}'")
        if role.streams:
            yield Feature(_streams_of(name), f"the streams of role '{name}'")
        for alias, spec in role.attributes.items():
            yield Feature(column_name(name, alias), f"attribute '{alias}' of role '{name}'")
            if spec.value:
                yield Feature(column_name(name, alias, VALUE), f"the value of '{alias}' of role '{name}'")


def count_filled(chunk: Chunk, layout: Layout) -> Counter[str]:
    """The matches that have each role, attribute and value, as in ``Report.filled``."""
    filled: Counter[str] = Counter()
    for role, aliases in layout.aliases.items():
        column = chunk.columns[role]
        filled[role] = column.count([True] * len(column.elements))
        if role in layout.stream_roles:
            filled[_streams_of(role)] = column.count([bool(element.streams) for element in column.elements])
        for alias, has_value in aliases.items():
            found = [element.attributes[alias] for element in column.elements]
            filled[column_name(role, alias)] = column.count([a is not None for a in found])
            if has_value:
                values = [a is not None and a.value is not None for a in found]
                filled[column_name(role, alias, VALUE)] = column.count(values)
    return filled


def empty_features(match: Match) -> set[str]:
    """What the match lacks, named as in ``Report.filled``."""
    empty = {role for role, element in match.items() if element is None}
    for role, element in match.items():
        if role in match.layout.stream_roles and not (element and element.streams):
            empty.add(_streams_of(role))
        for alias, has_value in match.layout.aliases[role].items():
            attribute = element.attributes[alias] if element else None
            if attribute is None:
                empty.add(column_name(role, alias))
            if has_value and (attribute is None or attribute.value is None):
                empty.add(column_name(role, alias, VALUE))
    return empty


def _streams_of(role: str) -> str:
    return listed_stream_name(role, "*")
