"""AF's answer now, set beside the cache's."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from airflow_provider_patterncache.basics.wording import timestamp
from airflow_provider_patterncache.caching.freshness import why_outdated
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.diagnosis.why.finding import Finding
from airflow_provider_patterncache.diagnosis.why.inquiry import Inquiry
from airflow_provider_patterncache.diagnosis.why.remembered import Remembered
from airflow_provider_patterncache.diagnosis.why.subject import find_subject
from airflow_provider_patterncache.exceptions import ResolutionError
from airflow_provider_patterncache.matching.hierarchy import Node
from airflow_provider_patterncache.matching.match import Element
from airflow_provider_patterncache.piwebapi.database import AfDatabase
from airflow_provider_patterncache.resources import Resources, open_database
from airflow_provider_patterncache.store.records import Build

_EDITED = "the pattern was edited after the build"


class Answer(NamedTuple):
    element: str
    matched: bool
    """In AF now, by the pattern as it is now."""
    role: str | None
    cached: bool | None
    """Whether the cache has it, under any path. ``None`` if there is no build."""
    reason: str
    setting: str | None
    """The part of the definition that is in its way, such as ``roles.pump.where.Rating``."""
    stale: bool
    """Whether a rebuild is needed for the cache to agree."""


def why(resources: Resources, pattern: Pattern, typed: str, build: Build | None) -> Answer:
    """
    Ask AF about one element, and compare with the build if there is one.

    :param typed: A GUID, a path or a name, in AF now or in the build.
    :raises AmbiguousNameError: several elements have that name.
    :raises ResolutionError: there is no such element, or AF lacks the pattern's database, root or a template.
    """
    remembered = Remembered(resources.store, build) if build and build.stored else None
    with open_database(resources, pattern) as database:
        return database.despite_edits(lambda: _answer(database, pattern, typed, remembered))


def _answer(database: AfDatabase, pattern: Pattern, typed: str, remembered: Remembered | None) -> Answer:
    subject = find_subject(database, typed, remembered)
    if isinstance(subject, Element):
        found = Finding(False, None, "it has been deleted from AF, or this login may no longer see it")
    else:
        found = Inquiry(pattern, database).about(subject)
    cached, news = None, []
    if remembered:
        before = remembered.element(subject.id)
        cached = before is not None
        news = list(_since_the_build(database, pattern, remembered, subject, before, found.matched))
        if news:
            news.append(f"rebuild to bring the cache up to date (it was built {timestamp(remembered.build.built_at)})")
    setting = ".".join(map(str, found.setting)) or None
    return Answer(subject.path, found.matched, found.role, cached, "; ".join([str(found), *news]), setting, bool(news))


def _since_the_build(
    database: AfDatabase,
    pattern: Pattern,
    remembered: Remembered,
    subject: Node | Element,
    before: Element | None,
    matched: bool,
) -> Iterator[str]:
    """What has happened that leaves the cache wrong about the element."""
    if before and (move := _move(before, subject)):
        yield f"{move} since the build, and the cache has it as {before.path}"
    elif before and not matched:
        yield "the cache still has it"
    elif not before and remembered.element(_from_root(subject.path)):
        yield "the cache has another element at this path, which this one has replaced"
    elif not before and matched:
        yield "the cache does not have it yet"
    if isinstance(subject, Node) and matched != bool(before):
        yield _cause_of_change(database, pattern, remembered.build, subject, matched)
    elif matched and (outdated := why_outdated(remembered.build, pattern, database.endpoint.identity)):
        yield f"the cache is outdated, as {outdated}"


def _move(before: Element, now: Node | Element) -> str | None:
    if before.name != now.name:
        return "it has been renamed"
    if _from_root(before.path) != _from_root(now.path):
        return "it has been moved, or something above it renamed,"
    return None


def _from_root(path: str) -> str:
    return path.split("\\", 4)[-1]  # past \\server\database\


def _cause_of_change(database: AfDatabase, pattern: Pattern, build: Build, node: Node, matched: bool) -> str:
    """An edit is blamed only if the definition as it was built would give the other answer."""
    if build.built_from.selection != pattern.selection:
        as_built = _as_built(database, pattern, build, node)
        if as_built is None:
            return _EDITED
        if as_built.matched and not matched:
            return f"{_EDITED}, and without that edit it would match"
        if matched and not as_built.matched:
            return f"{_EDITED}, and without that edit it would not match ({as_built})"
    if build.endpoint != database.endpoint.identity:
        return f"connection '{pattern.conn_id}' has had another host, login or asset server since the build"
    return "it is new, or AF has changed since the build" if matched else "AF has changed since the build"


def _as_built(database: AfDatabase, pattern: Pattern, build: Build, node: Node) -> Finding | None:
    """``None`` if that definition does not fit this database."""
    if build.built_from.database.lower() != pattern.database.lower():
        return None
    try:
        return Inquiry(build.built_from, database).about(node)
    except ResolutionError:
        return None
