"""How one build differs from an earlier one, in counts and in what it has lost."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator, Mapping

from airflow_provider_patterncache.caching.comparison import changes_between
from airflow_provider_patterncache.caching.features import empty_features
from airflow_provider_patterncache.exceptions import BuildPurgedError, DamagedBuildError
from airflow_provider_patterncache.matching.match import Match
from airflow_provider_patterncache.store.records import Build, Report
from airflow_provider_patterncache.store.store import Store

log = logging.getLogger(__name__)

COMPARED = ("added", "removed", "changed", "removals", "replacements", "stranded", "emptied")
"""The fields of a report that ``differences`` fills."""
_LISTED = 50


def differences(store: Store, old: Build | None, new: Build) -> Report:
    if old is None:
        return Report(added=new.matches)
    if old.report.digest == new.report.digest:
        return Report()
    try:
        return _match_by_match(store, old, new)
    except (BuildPurgedError, DamagedBuildError) as error:
        log.warning("only the counts are compared with build %s, because %s", old.id, error)
        growth = new.matches - old.matches
        return Report(added=max(growth, 0), removed=max(-growth, 0), changed=min(new.matches, old.matches))


def _match_by_match(store: Store, old: Build, new: Build) -> Report:
    report, kinds, removed_keys, lacking = Report(), Counter[str](), [], {}
    has_gaps = any(count < new.matches for count in new.report.filled.values())
    for kind, match, _, replaced_by in changes_between(store, old, new):
        kinds[kind] += 1
        if kind == "changed" and has_gaps and (empty := empty_features(match)):
            lacking[match.key] = empty
        elif kind == "removed":
            removed_keys.append(match.key)
            if len(report.removals) < _LISTED:
                report.removals.append(str(match))
            if replaced_by and len(report.replacements) < _LISTED:
                report.replacements.append(f"{match}: {match.key} is likely replaced by {replaced_by}")
    report.added, report.changed, report.removed = kinds["added"], kinds["changed"], kinds["removed"]
    report.stranded = store.count_watermarks(new.pattern, removed_keys)
    report.emptied = Counter(feature for _, lost in _emptied(store, old, lacking) for feature in lost)
    return report


def _emptied(store: Store, old: Build, lacking: Mapping[str, set[str]]) -> Iterator[tuple[Match, set[str]]]:
    """Given what matches lack now, by key: each as it was in the old build, with those features that it had."""
    layout = old.layout
    for chunk in store.parts.chunks(old, range(old.chunks) if lacking else ()):
        for match in chunk.matches(layout):
            if match.key in lacking:
                yield match, lacking[match.key] - empty_features(match)
