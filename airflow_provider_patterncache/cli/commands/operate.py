"""``status``, ``purge`` and ``db``."""

from __future__ import annotations

import logging
from argparse import Namespace
from collections.abc import Mapping

from sqlalchemy.exc import SQLAlchemyError

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.caching.state import Declared, State, Status
from airflow_provider_patterncache.caching.status import history_row, refresh_view, statuses
from airflow_provider_patterncache.cli import inputs
from airflow_provider_patterncache.cli.commands import monitor
from airflow_provider_patterncache.cli.output import Output
from airflow_provider_patterncache.definitions.loading import Patterns
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.environment.connections import store_url
from airflow_provider_patterncache.exceptions import ConfigurationError, UnknownNameError
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.store import schema
from airflow_provider_patterncache.store.sql import Sql

log = logging.getLogger(__name__)

_STATUS = (
    "pattern",
    "state",
    "outdated",
    "overdue",
    "cadence",
    "matches",
    "added",
    "removed",
    "last_built",
    "next_build",
)
_HISTORY = ("build_id", "outcome", "started", "seconds", "matches", "added", "removed", "changed", "requests", "cause")


def status(args: Namespace, output: Output) -> int:
    resources, definitions = inputs.resources(), _definitions(args)
    consumers = monitor.chosen_consumers(args, resources.store, definitions)
    caches = _statuses(args, resources, definitions, [each.consumer.pattern for each in consumers])
    refresh_view(resources, caches)
    if args.consumer:
        caches = []
        monitor.print_in_full(output, resources.store, consumers)
    elif args.consumers or (args.name and not caches):
        caches = []
        monitor.print_consumers(output, consumers)
    else:
        _print_caches(args, output, resources, caches)
        if consumers and output.for_people:
            output.text("")
            monitor.print_consumers(output, consumers)
    if not args.check:
        return 0
    troubled = {
        "in Error or overdue": [cache.name for cache in caches if cache.state is State.ERROR or cache.overdue],
        "failing or behind": [each.label for each in consumers if each.needs_attention],
    }
    for trouble, names in troubled.items():
        if names:
            log.error("%s: %s", trouble, ", ".join(names))
    return int(any(troubled.values()))


def _print_caches(args: Namespace, output: Output, resources: Resources, found: list[Status]) -> None:
    rows = [cache.row() for cache in found]
    history = [history_row(build, found[0].now) for build in resources.store.builds.history(args.name or "")]
    if args.name and not output.for_people:
        rows[0]["history"] = history
    output.records(rows, _STATUS)
    if output.for_people:
        for cache in found:
            failure = cache.failure and f"{cache.failure.cause}: {cache.failure.message}\n  {cache.failure.advice}"
            for remark in filter(None, (cache.progress, cache.waiting, failure, cache.note)):
                output.text(f"\n{cache.name}: {remark}")
        if history:
            output.text("")
            output.records(history, _HISTORY)


def purge(args: Namespace, output: Output) -> None:
    resources = inputs.resources()
    names = sorted(resources.store.overview.by_pattern())
    caches = _statuses(args, resources, _definitions(args), names)
    expired = {c.name: c.current.id for c in caches if c.current and c.expired}
    rows = [
        (name, *resources.store.purge(name, evict=expired.get(name))) for name in ([args.name] if args.name else names)
    ]
    output.rows(("pattern", "builds", "bytes"), rows)


def db(args: Namespace, output: Output) -> None:
    sql = Sql(store_url())
    before = schema.upgrade(sql)
    was = "already had it" if before == schema.VERSION else f"had {before}" if before else "was empty"
    log.info("the store (%s) has format %s; it %s", sql.name, schema.VERSION, was)


def _definitions(args: Namespace) -> Patterns | None:
    try:
        return inputs.definitions(args)
    except ConfigurationError:
        if args.definitions:
            raise
        return None  # the store and Airflow's DAGs still have plenty to say


def _statuses(
    args: Namespace, resources: Resources, definitions: Patterns | None, also_known: list[str]
) -> list[Status]:
    found = statuses(resources, definitions, _cache_dags)
    known = [*(cache.name for cache in found), *also_known]
    if args.name and args.name not in known:
        uncached = definitions is not None and args.name in definitions
        hint = "; it has no 'cache' block" if uncached else suggest(args.name, known)
        raise UnknownNameError(f"there is no cache '{args.name}'{hint}")
    return [cache for cache in found if args.name in (None, cache.name)]


def _cache_dags(others: Mapping[str, list[Pattern]]) -> list[Declared]:
    from airflow_provider_patterncache.environment.dags import cache_dags

    try:
        return cache_dags(others)
    except SQLAlchemyError:
        log.info("Airflow's database cannot be read here, so a paused cache does not show as paused")
        return [Declared(pattern.name, pattern, dag_id) for dag_id, built in others.items() for pattern in built]
