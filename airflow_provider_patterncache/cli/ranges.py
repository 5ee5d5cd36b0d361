"""The options that choose times and matches: ``--from``, ``--to`` and ``--where``."""

from __future__ import annotations

from argparse import Namespace

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.definitions.consumer import typed_time
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.planning.spans import Span, span_between


def typed_span(args: Namespace) -> Span:
    now = clock.now()
    return span_between(typed_time("--from", args.start, now), typed_time("--to", args.end, now))


def criteria(args: Namespace) -> dict[str, str]:
    found = {}
    for typed in args.where or ():
        name, equals, value = typed.partition("=")
        if not equals:
            raise ConfigurationError(f"--where takes a role and a path or GUID, as in pump=North\\P-1, not '{typed}'")
        found[name.strip()] = value
    return found
