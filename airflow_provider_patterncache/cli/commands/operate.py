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
from airflow_provider_patterncache.cli.output import Output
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
    resources = inputs.resources()
    found = _statuses(args, resources)
    refresh_view(resources, found)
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
    troubled = [cache.name for cache in found if cache.state is State.ERROR or cache.overdue]
    if args.check and troubled:
        log.error("in Error or overdue: %s", ", ".join(troubled))
    return 1 if args.check and troubled else 0


def purge(args: Namespace, output: Output) -> None:
    resources = inputs.resources()
    names = sorted(resources.store.overview.by_pattern())
    expired = {c.name: c.current.id for c in _statuses(args, resources, names) if c.current and c.expired}
    rows = [
        (name, *resources.store.purge(name, evict=expired.get(name))) for name in ([args.name] if args.name else names)
    ]
    output.rows(("pattern", "builds", "bytes"), rows)


def db(args: Namespace, output: Output) -> None:
    sql = Sql(store_url())
    before = schema.upgrade(sql)
    was = "already had it" if before == schema.VERSION else f"had {before}" if before else "was empty"
    log.info("the store (%s) has format %s; it %s", sql.name, schema.VERSION, was)


def _statuses(args: Namespace, resources: Resources, also_known: list[str] | None = None) -> list[Status]:
    try:
        definitions = inputs.definitions(args)
    except ConfigurationError:
        if args.definitions:
            raise
        definitions = None  # the store and Airflow's DAGs still have plenty to say
    found = statuses(resources, definitions, _cache_dags)
    known = [*(cache.name for cache in found), *(also_known or ())]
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
