"""The removal guard. Lost permission looks just like deletion, so a sudden loss is not published."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.matching.chunk import Chunk
from airflow_provider_patterncache.matching.match import Layout, Match
from airflow_provider_patterncache.store.records import Build, Report

_FEWEST = 3


def count_filled(chunk: Chunk, layout: Layout) -> Counter[str]:
    """The matches that have each role, attribute and value, as in ``Report.filled``."""
    filled: Counter[str] = Counter()
    for role, aliases in layout.aliases.items():
        column = chunk.columns[role]
        filled[role] = column.count([True] * len(column.elements))
        for alias, has_value in aliases.items():
            found = [element.attributes[alias] for element in column.elements]
            filled[f"{role}__{alias}"] = column.count([a is not None for a in found])
            if has_value:
                values = [a is not None and a.value is not None for a in found]
                filled[f"{role}__{alias}__value"] = column.count(values)
    return filled


def empty_features(match: Match) -> set[str]:
    """What the match lacks, named as in ``Report.filled``."""
    return {
        column.removesuffix("__id").removesuffix("__web_id")
        for column, cell in match.row().items()
        if cell is None and column.endswith(("__id", "__web_id", "__value"))
    }


def objections(previous: Build, pattern: Pattern, matches: int, report: Report) -> list[str]:
    """What a build with this report would take away from the previous one, beyond ``max_removed``."""
    before = previous.built_from
    if before.selection != pattern.selection:
        return []

    def too_many(lost: int, had: int) -> bool:
        return lost >= _FEWEST and lost * 100 > had * pattern.settings.max_removed

    # With other key roles every key is new, and only the counts can be compared.
    removed = report.removed if before.key_roles == pattern.key_roles else previous.matches - matches
    if too_many(removed, previous.matches):
        return [f"remove {removed:,} of {previous.matches:,} matches"]
    found = []
    for feature, what in _comparable_features(before, pattern):
        had = previous.report.filled.get(feature, 0)
        if too_many(lost := max(had - report.filled.get(feature, 0), report.emptied.get(feature, 0)), had):
            found.append(f"empty {what} in {lost:,} of the {had:,} matches that have it")
    return found


def _comparable_features(before: Pattern, pattern: Pattern) -> Iterator[tuple[str, str]]:
    for name, role in pattern.filled_roles.items():
        yield name, f"role '{name}'"
        for alias, spec in role.attributes.items():
            earlier = before.roles[name].attributes.get(alias)
            if earlier and earlier.path.lower() == spec.path.lower():
                yield f"{name}__{alias}", f"attribute '{spec.path}' of role '{name}'"
                if spec.value:
                    yield f"{name}__{alias}__value", f"the value of '{spec.path}' of role '{name}'"
