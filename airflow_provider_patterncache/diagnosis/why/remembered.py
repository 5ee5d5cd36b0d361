"""What a build remembers of an element."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from airflow_provider_patterncache.matching.index import Lookup
from airflow_provider_patterncache.matching.match import Element
from airflow_provider_patterncache.store.parts import Kind
from airflow_provider_patterncache.store.records import Build
from airflow_provider_patterncache.store.store import Store


class Remembered:
    def __init__(self, store: Store, build: Build) -> None:
        self.build = build
        self._parts = store.parts
        self._shard = cache(lambda shard: next(store.parts.read(build, Kind.INDEX, [shard])))

    def element(self, guid_or_path: str) -> Element | None:
        """It reads no further than the first match, as the element may be in all of them."""
        build = self.build
        for role in build.built_from.filled_roles:
            wanted = Lookup(build.built_from, {role: guid_or_path})
            for chunk in self._parts.chunks(build, wanted.positions(build.matches, self._shard)):
                for match in wanted.among(chunk, build.layout):
                    return match[role]
        return None

    def named(self, name: str) -> Iterator[Element]:
        """Names have no index, so this reads the whole build. An element may come more than once."""
        name = name.lower()
        for chunk in self._parts.chunks(self.build, range(self.build.chunks)):
            for filling in chunk.columns.values():
                yield from (element for element in filling.elements if element.name.lower() == name)
