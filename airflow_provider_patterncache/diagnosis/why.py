"""The answer to "why is my asset missing?"."""

from __future__ import annotations

from typing import NamedTuple

from airflow_provider_patterncache.basics.wording import timestamp
from airflow_provider_patterncache.caching.read import find_in
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.diagnosis.inquiry import Inquiry, Stage
from airflow_provider_patterncache.matching.index import Lookup
from airflow_provider_patterncache.matching.selection import typed_element
from airflow_provider_patterncache.resources import Resources, open_database
from airflow_provider_patterncache.store.records import Build


class Answer(NamedTuple):
    element: str
    matched: bool
    role: str | None
    cached: bool | None
    """Whether the cache has it, if there is one."""
    reason: str


def why(resources: Resources, pattern: Pattern, typed: str, build: Build | None) -> Answer:
    """
    Resolve live, and compare with the build if there is one.

    :raises ResolutionError: the login sees no such element, or the pattern does not resolve.
    """
    with open_database(resources, pattern) as database:
        node = typed_element(database, typed)
        found = database.despite_edits(lambda: Inquiry(pattern, database).about(node))
    matched = found.stage is Stage.MATCHED
    reason = f"as '{found.role}', {found.reason}" if found.role else found.reason
    cached = None
    if build and build.stored:
        before = build.built_from
        cached = any(find_in(resources.store, build, Lookup(before, {role: node.id})) for role in before.filled_roles)
        if matched and not cached:
            reason = f"it matches now, but the cache predates it: rebuild (it was built {timestamp(build.built_at)})"
        elif cached and not matched:
            reason += "; the cache still has it, until the next build"
    return Answer(node.path, matched, found.role or None, cached, reason)
