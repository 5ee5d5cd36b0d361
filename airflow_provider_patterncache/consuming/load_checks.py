"""Mistakes in loads that show only beside the other definitions, or beside the pattern's own streams."""

from __future__ import annotations

from collections.abc import Iterator

from airflow_provider_patterncache.consuming.load_job import LoadJob
from airflow_provider_patterncache.definitions.fields import Location
from airflow_provider_patterncache.definitions.loading import AnyPattern, Patterns
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.definitions.target import Target
from airflow_provider_patterncache.exceptions import ConfigurationError, DefinitionError, Problem, UnknownNameError
from airflow_provider_patterncache.matching.match import Layout
from airflow_provider_patterncache.values.streams import StreamChoice


def all_problems(patterns: Patterns) -> list[Problem]:
    """Those of the broken definitions, and then those of the sound ones' loads. Each comes once."""
    problems = [problem for error in patterns.errors.values() for problem in error.problems]
    writers: dict[Target, str] = {}
    for pattern in patterns.values():
        problems += patterns.locate(pattern.name, dict(_mistakes(pattern, patterns, writers)))
    return list(dict.fromkeys(problems))  # a definition's databases share them


def _mistakes(pattern: AnyPattern, patterns: Patterns, writers: dict[Target, str]) -> Iterator[tuple[Location, str]]:
    for name, load in pattern.loads.items():
        at, own = ("loads", name), f"load '{name}' of '{pattern.family or pattern.name}'"
        if (first := writers.setdefault(load.to, own)) != own:
            yield (*at, "to"), f"{first} writes this table; give each load its own"
        if (twin := f"{pattern.name}__{name}") in patterns:
            yield at, f"its DAG would have the name of the pattern '{twin}'; rename one"
        try:
            LoadJob.named(pattern, name, patterns.__getitem__)
        except DefinitionError:
            pass  # of the frames' own definition, which is reported by itself
        except (ConfigurationError, UnknownNameError) as error:
            yield (*at, "frames"), str(error)
        try:
            if isinstance(pattern, Pattern):
                StreamChoice(Layout.of(pattern), load.attributes, load.read, allow_missing=load.allow_missing)
        except (ConfigurationError, UnknownNameError) as error:
            yield (*at, "attributes") if load.attributes else at, str(error)
