"""How one build differs from an earlier one, in counts and in what it has lost."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple

from airflow_provider_patterncache.caching.change_log import ChangeLog
from airflow_provider_patterncache.caching.comparison import changes_between
from airflow_provider_patterncache.caching.features import empty_features
from airflow_provider_patterncache.exceptions import BuildPurgedError, DamagedBuildError
from airflow_provider_patterncache.matching.changes import Change
from airflow_provider_patterncache.matching.match import Match
from airflow_provider_patterncache.store.records import Build, Report
from airflow_provider_patterncache.store.store import Store

log = logging.getLogger(__name__)

COMPARED = ("added", "removed", "changed", "removals", "replacements", "stranded", "emptied")
"""The fields of a report that ``differences`` fills."""
_LISTED = 50


class Taken(NamedTuple):
    """A match as it was, and the features that it loses. With none, it is removed whole."""

    match: Match
    features: Set[str] = frozenset()

    @property
    def loss(self) -> str:
        return f"loses {', '.join(sorted(self.features))}" if self.features else "removed"

    @property
    def place(self) -> str:
        """The parent of its deepest element."""
        paths = [element.path for element in self.match.elements if element]
        return max(paths, key=lambda path: path.count("\\"), default="").rpartition("\\")[0]


def taken_away(store: Store, old: Build, new: Build) -> Iterator[Taken]:
    """Everything that a report's ``removed`` and ``emptied`` count."""
    return _taken(store, old, new, changes_between(store, old, new))


def differences(store: Store, old: Build | None, new: Build, *, keep_log: bool = False) -> Report:
    """:param keep_log: Store the changes themselves with ``new``."""
    if old is None:
        return Report(added=new.matches)
    if old.report.digest == new.report.digest:
        return Report()
    try:
        return _match_by_match(store, old, new, keep_log)
    except (BuildPurgedError, DamagedBuildError) as error:
        log.warning("only the counts are compared with build %s, because %s", old.id, error)
        growth = new.matches - old.matches
        return Report(added=max(growth, 0), removed=max(-growth, 0), changed=min(new.matches, old.matches))


def _match_by_match(store: Store, old: Build, new: Build, keep_log: bool) -> Report:
    change_log = ChangeLog(store, old, new)
    report, kinds, removed_keys, emptied = Report(), Counter[str](), [], Counter[str]()

    def counted() -> Iterator[Change]:
        for change in changes_between(store, old, new):
            kinds[change.kind] += 1
            change_log.note(change)
            if change.replaced_by and len(report.replacements) < _LISTED:
                match = change.match
                report.replacements.append(f"{match}: {match.key} is likely replaced by {change.replaced_by}")
            yield change

    for match, features in _taken(store, old, new, counted()):
        emptied.update(features)
        if not features:
            removed_keys.append(match.key)
            if len(report.removals) < _LISTED:
                report.removals.append(str(match))
    report.added, report.changed, report.removed = kinds["added"], kinds["changed"], kinds["removed"]
    report.emptied, report.stranded = emptied, store.count_watermarks(new.pattern, removed_keys)
    if keep_log:
        change_log.write()
    return report


def _taken(store: Store, old: Build, new: Build, changes: Iterable[Change]) -> Iterator[Taken]:
    lacking: dict[str, set[str]] = {}
    has_gaps = any(count < new.matches for count in new.report.filled.values())
    for change in changes:
        if change.kind == "removed":
            yield Taken(change.match)
        elif change.kind == "changed" and has_gaps and (empty := empty_features(change.match)):
            lacking[change.match.key] = empty
    layout = old.layout
    for chunk in store.parts.chunks(old, range(old.chunks) if lacking else ()):
        for match in chunk.matches(layout):
            if match.key in lacking:
                had = old.report.filled.keys() - empty_features(match)
                if lost := lacking[match.key] & had:
                    yield Taken(match, lost)
