"""The resolver's matches against a plain walk, in both directions."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from random import Random

from airflow_provider_patterncache.caching import live
from airflow_provider_patterncache.definitions.pattern import Pattern, from_database
from airflow_provider_patterncache.diagnosis.verify.findings import Budget, Finding, OutOfRequestsError
from airflow_provider_patterncache.diagnosis.verify.matcher import Matcher
from airflow_provider_patterncache.diagnosis.verify.walk import Walk, Walked
from airflow_provider_patterncache.matching.hierarchy import Node
from airflow_provider_patterncache.matching.match import Match
from airflow_provider_patterncache.matching.resolve import Resolution
from airflow_provider_patterncache.piwebapi.database import AfDatabase

log = logging.getLogger(__name__)

_Row = Mapping[str, Node | Walked | None]
_Ids = tuple[str | None, ...]


def check_matches(
    resolution: Resolution, sample: Sequence[int], walk: Walk, database: AfDatabase, budget: Budget, random: Random
) -> Iterator[Finding]:
    """:param sample: Places among the resolver's matches."""
    pattern = resolution.pattern
    rows = [{role: column[place] for role, column in resolution.columns.items()} for place in sample]
    _explore(walk, pattern, rows, database.path, budget, random)
    matcher = Matcher(pattern, walk, database)
    verdicts = [matcher.confirms(row) for row in rows]
    extra = {_ids(row): row for row, verdict in zip(rows, verdicts, strict=True) if verdict is False}
    walked = {_ids(row): row for row in matcher.some_matches(random)}
    missing = walked.keys() - _every(resolution)
    if extra or missing:
        with suppress(OutOfRequestsError):  # what a second search no longer says was an edit in AF
            again = (extra.keys() | missing).intersection(_every(live.search(pattern, database)))
            extra, missing = {ids: extra[ids] for ids in extra.keys() & again}, missing - again
    for row in extra.values():
        log.info("the walk does not have this match: %s", _in_words(row))
    for ids in missing:
        log.info("the search does not have this match: %s", _in_words(walked[ids]))
    decided = len(verdicts) - verdicts.count(None)
    yield Finding.of("no extra match", len(extra), decided, "matches that were looked for in a walk")
    what = f"matches that a walk of {len(walk.elements):,} elements found"
    yield Finding.of("no missing match", len(missing), len(walked), what)


def check_attributes(pattern: Pattern, matches: Sequence[Match], walk: Walk) -> Finding:
    """The handles that were looked up in bulk, against each element's own list of attributes."""
    compared = differing = 0
    elements = {(role, element) for match in matches for role, element in match.items() if element}
    for role, element in sorted(elements, key=lambda pair: pair[1].id):
        specs = pattern.roles[role].attributes
        stored = [(spec.paths, element.attributes[alias]) for alias, spec in specs.items()]
        for paths, attribute in [*stored, *(((path,), each) for path, each in element.streams.items())]:
            listed = next(filter(None, (walk.attribute(element, path) for path in paths)), None)
            compared += 1
            if (listed and listed.web_id) != (attribute and attribute.web_id):
                differing += 1
                log.info("%s|%s is %s by itself, and %s in bulk", element.path, paths[0], listed, attribute)
    return Finding.of("attributes", differing, compared, "attributes that were looked up again")


def _explore(walk: Walk, pattern: Pattern, rows: Sequence[_Row], path: str, budget: Budget, random: Random) -> None:
    """The sample's own branches first, and then anywhere. Half of the requests are kept for conditions."""
    kept = budget.left // 2 if any(role.where or role.joins for role in pattern.roles.values()) else budget.left // 10

    def may_go_on() -> bool:
        return budget.left > kept

    named = [pattern.root, *(role.path for role in pattern.roles.values())]
    root, *_ = [each and walk.descend(each) for each in named]
    anchors = {role.anchor for role in pattern.roles.values() if role.anchor and not role.above}
    branches = [
        (role, walk.descend(from_database(node.path, path)))
        for row in rows
        for role, node in row.items()
        if node and may_go_on()
    ]
    for role, element in branches:
        if element and role in anchors:
            walk.explore(element, may_go_on, random)
    walk.explore(root or None, may_go_on, random)
    walk.explore(None, may_go_on, random)


def _ids(row: _Row) -> _Ids:
    return tuple(element.id if element else None for element in row.values())


def _every(resolution: Resolution) -> Iterator[_Ids]:
    return zip(*((node.id if node else None for node in column) for column in resolution.columns.values()), strict=True)


def _in_words(row: _Row) -> str:
    return ", ".join(f"{role} {element.path}" for role, element in row.items() if element)
