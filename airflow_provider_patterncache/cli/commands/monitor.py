"""What ``status`` says of consumers and loads."""

from __future__ import annotations

import logging
from argparse import Namespace
from collections.abc import Collection, Sequence

from sqlalchemy.exc import SQLAlchemyError

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.cli.output import Output
from airflow_provider_patterncache.consuming.state import ConsumerStatus, DagFacts
from airflow_provider_patterncache.consuming.status import consumer_statuses
from airflow_provider_patterncache.consuming.troubles import FAILING_COLUMNS, SILENT_COLUMNS, failing_row, silent_row
from airflow_provider_patterncache.definitions.loading import Patterns
from airflow_provider_patterncache.exceptions import UnknownNameError
from airflow_provider_patterncache.store.store import Store

log = logging.getLogger(__name__)

_BRIEF = ("pattern", "consumer", "state", "lag_seconds", "matches_behind", "failing_matches", "silent_streams")
_RUNS = ("started", "outcome", "seconds", "windows", "values", "revisions", "failing_matches", "cause")
_MOST_PRINTED = 20


def chosen_consumers(args: Namespace, store: Store, definitions: Patterns | None) -> list[ConsumerStatus]:
    """:raises UnknownNameError: ``--consumer`` names none."""
    found = consumer_statuses(
        store, definitions, _dag_facts, wanted=lambda each: args.name in (None, each.pattern), max_lag=args.max_lag
    )
    if not args.consumer:
        return found
    names = [each.consumer.name for each in found]
    if args.consumer not in names:
        raise UnknownNameError(f"there is no consumer or load '{args.consumer}'{suggest(args.consumer, names)}")
    return [each for each in found if each.consumer.name == args.consumer]


def print_consumers(output: Output, found: Sequence[ConsumerStatus]) -> None:
    output.records([each.row() for each in found], _BRIEF)
    for each in found if output.for_people else ():
        if failure := each.failure:
            output.text(f"\n{each.label}: {failure.cause}: {failure.message}\n  {each.advice}")
        elif each.is_late:
            output.text(f"\n{each.label}: it is more than {each.max_lag} behind the clock.\n  {each.advice}")


def print_in_full(output: Output, store: Store, found: Sequence[ConsumerStatus]) -> None:
    """With their recent runs, failing matches and silent streams."""
    limit, records = _MOST_PRINTED if output.for_people else None, []
    for each in found:
        runs = store.consumer(each.consumer.subject, each.consumer.name).runs
        lists = {
            "runs": [each.run_row(run) for run in runs.history()],
            "failing": [dict(zip(FAILING_COLUMNS, failing_row(one), strict=True)) for one in runs.failing(limit)],
            "silent": [dict(zip(SILENT_COLUMNS, silent_row(one), strict=True)) for one in runs.silent(limit)],
        }
        records.append(each.row() | lists)
    if not output.for_people:
        output.records(records, _BRIEF)
        return
    print_consumers(output, found)
    for record in records:
        for name, columns in (("runs", _RUNS), ("failing", ("match", "reason", "since")), ("silent", SILENT_COLUMNS)):
            if record[name]:
                output.text("")
                output.records(record[name], columns)


def _dag_facts(dag_ids: Collection[str]) -> dict[str, DagFacts]:
    if not dag_ids:
        return {}
    from airflow_provider_patterncache.environment.dags import dag_facts

    try:
        return dag_facts(dag_ids)
    except SQLAlchemyError:
        log.info("Airflow's database cannot be read here, so a paused consumer does not show as paused")
        return {}
