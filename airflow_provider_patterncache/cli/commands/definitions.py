"""``validate`` and ``schema``, which need neither Airflow nor a network."""

from __future__ import annotations

import json
import logging
import sys
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from airflow_provider_patterncache.basics.wording import listed
from airflow_provider_patterncache.cli import inputs
from airflow_provider_patterncache.cli.output import Output
from airflow_provider_patterncache.consuming.load_checks import all_problems
from airflow_provider_patterncache.definitions.fields import split_database
from airflow_provider_patterncache.definitions.loading import AnyPattern, Patterns, definitions_schema
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.exceptions import DefinitionError, Problem

log = logging.getLogger(__name__)


def validate(args: Namespace, output: Output) -> int:
    patterns = inputs.definitions(args)
    problems = all_problems(patterns)
    if args.from_xml:
        problems += _against_export(patterns, args.from_xml)
    if patterns or not output.for_people:
        output.rows(("pattern", "database", "roles", "cadence", "fingerprint"), map(_row, patterns.values()))
    if problems:
        print(DefinitionError(dict.fromkeys(problems)), file=sys.stderr)  # a definition's databases share them
    return 1 if problems else 0


def _row(pattern: AnyPattern) -> tuple[str | None, ...]:
    if not isinstance(pattern, Pattern):
        return pattern.name, pattern.database, None, "event frames", None
    cadence = pattern.cache.cadence if pattern.cache else "live"
    return pattern.name, pattern.database, ", ".join(pattern.roles), cadence, pattern.fingerprint


def _against_export(patterns: Patterns, file: str) -> list[Problem]:
    """It stands for the database of its name or, if no pattern is on that one, for every pattern's."""
    from airflow_provider_patterncache.diagnosis.names import unknown_names
    from airflow_provider_patterncache.piwebapi.client import Client
    from airflow_provider_patterncache.piwebapi.database import AfDatabase

    plant = inputs.export_plant(file)
    _, exported = split_database(plant.path)
    on_it = [name for name, each in patterns.items() if split_database(each.database)[1].lower() == exported.lower()]
    checked = on_it or list(patterns)
    if others := [name for name in patterns if name not in checked]:
        log.warning("not checked, as the export is of database '%s': %s", exported, listed(others))
    has_units = b"<UOMDatabase" in Path(file).read_bytes()
    problems = []
    with inputs.serving(plant) as endpoint, closing(Client(endpoint)) as client:
        database = AfDatabase(client, plant.path)
        for name in checked:
            problems += patterns.locate(name, unknown_names(patterns[name], database, units=has_units))
    return sorted(problems)


def schema(args: Namespace, output: Output) -> None:
    output.text(json.dumps(definitions_schema(), indent=2))
