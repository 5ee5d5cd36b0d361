"""Checking each name that a definition uses against a database, without judging any value."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from airflow_provider_patterncache.definitions.fields import Location
from airflow_provider_patterncache.definitions.frames import TimeFramePattern
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.definitions.role import Role
from airflow_provider_patterncache.exceptions import ResolutionError
from airflow_provider_patterncache.matching.hierarchy import Wanted
from airflow_provider_patterncache.matching.selection import Pools, known_category, known_element, known_template
from airflow_provider_patterncache.matching.streams import Streams
from airflow_provider_patterncache.piwebapi.database import AfDatabase
from airflow_provider_patterncache.piwebapi.frame_attributes import refuse_unknown


def unknown_names(definition: Pattern | TimeFramePattern, database: AfDatabase, *, units: bool) -> dict[Location, str]:
    """
    What the database lacks, by where the definition says it.

    :param units: Whether to check them too, which needs the server's own unit tables.
    """
    check = _Check(database, units)
    if isinstance(definition, TimeFramePattern):
        check.frames(definition)
        return check.found
    check.selectors(definition)
    if not check.found:  # attributes are looked for on the elements that the selectors give
        check.attributes(definition)
    return check.found


class _Check:
    def __init__(self, hierarchy: AfDatabase, units: bool) -> None:
        self._hierarchy, self._units = hierarchy, units
        self.found: dict[Location, str] = {}

    @contextmanager
    def _at(self, *location: str | int) -> Iterator[None]:
        try:
            yield
        except ResolutionError as error:
            self.found[location] = str(error)

    def frames(self, pattern: TimeFramePattern) -> None:
        frames = pattern.frames
        for key, kind in (("template", "EventFrame"), ("element_template", "Element")):
            if template := getattr(frames, key):
                with self._at("frames", key):
                    known_template(self._hierarchy, template, kind)
        if frames.category:
            with self._at("frames", "category"):
                known_category(self._hierarchy, frames.category)
        needed = {("attributes", alias): path for alias, path in frames.attributes.items()}
        needed |= {("where", path): path for path, condition in frames.where.items() if condition.exists is None}
        for location, path in needed.items():
            with self._at("frames", *location):
                refuse_unknown(self._hierarchy.client, self._hierarchy, [path])

    def selectors(self, pattern: Pattern) -> None:
        if pattern.root:
            with self._at("root"):
                known_element(self._hierarchy, pattern.root, "root")
        for name, role in pattern.roles.items():
            for place, template in enumerate(role.templates):
                with self._at("roles", name, "template", *([place] if len(role.templates) > 1 else [])):
                    known_template(self._hierarchy, template, "Element")
            if role.category:
                with self._at("roles", name, "category"):
                    known_category(self._hierarchy, role.category)
            if role.path:
                with self._at("roles", name, "path"):
                    known_element(self._hierarchy, role.path, "path")

    def attributes(self, pattern: Pattern) -> None:
        pools = Pools(pattern, self._hierarchy)
        for name, role in pattern.roles.items():
            with self._at("roles", name):
                pools.fill(name, pools[role.anchor] if role.anchor else [])
            if ("roles", name) in self.found:
                return
            if role.name and role.presence == "required" and not (pools[name] or pattern.allow_empty):
                self.found["roles", name, "name"] = f"no element that could fill role '{name}' has such a name"
            self._of_role(pools, name, role)

    def _of_role(self, pools: Pools, name: str, role: Role) -> None:
        for path, condition in role.where.items():
            if condition.exists is None:
                with self._at("roles", name, "where", path):
                    pools.require_attributes(name, [[path]])
        for own, (other, path) in role.joins.items():
            with self._at("roles", name, *(("where", own) if own else ("name",)), "same_as"):
                pools.require_attributes(other, [[path]])
        for alias, spec in role.attributes.items():
            with self._at("roles", name, "attributes", alias):
                pools.require_attributes(name, [spec.paths])
                if spec.unit and self._units:
                    self._hierarchy.attributes([Wanted(pools[name], spec.path, unit=spec.unit)])
        if role.streams:
            with self._at("roles", name, "streams"):
                Streams(self._hierarchy, role.streams).require_any(name, pools[name])
