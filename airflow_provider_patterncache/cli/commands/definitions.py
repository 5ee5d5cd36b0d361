"""``validate`` and ``schema``, which need neither Airflow nor a network."""

from __future__ import annotations

import json
import sys
from argparse import Namespace

from airflow_provider_patterncache.cli import inputs
from airflow_provider_patterncache.cli.output import Output
from airflow_provider_patterncache.definitions.loading import definitions_schema
from airflow_provider_patterncache.definitions.pattern import Pattern


def validate(args: Namespace, output: Output) -> int:
    patterns = inputs.definitions(args)
    rows = [
        (name, p.database, ", ".join(p.roles), p.cache.cadence if p.cache else "live", p.fingerprint)
        if isinstance(p, Pattern)
        else (name, p.database, None, "event frames", None)
        for name, p in patterns.items()
    ]
    if rows or not output.for_people:
        output.rows(("pattern", "database", "roles", "cadence", "fingerprint"), rows)
    for error in patterns.errors.values():
        print(error, file=sys.stderr)
    return 1 if patterns.errors else 0


def schema(args: Namespace, output: Output) -> None:
    output.text(json.dumps(definitions_schema(), indent=2))
