"""The state of every consumer and load, for the page and the ``status`` command alike."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.consuming.cadence import UNSCHEDULED_MAX_LAG
from airflow_provider_patterncache.consuming.lag import Lag, lag_of
from airflow_provider_patterncache.consuming.load_job import LoadJob, load_dag_id
from airflow_provider_patterncache.consuming.recording import plan_of
from airflow_provider_patterncache.consuming.state import ConsumerStatus, DagFacts
from airflow_provider_patterncache.definitions.loading import Patterns
from airflow_provider_patterncache.exceptions import PatternCacheError
from airflow_provider_patterncache.store.records import Build
from airflow_provider_patterncache.store.roster import Consumer
from airflow_provider_patterncache.store.store import Store

Dags = Callable[[Collection[str]], Mapping[str, DagFacts]]
"""What Airflow says of those of these DAGs that it has."""


def consumer_statuses(
    store: Store,
    definitions: Patterns | None,
    dags: Dags,
    *,
    wanted: Callable[[Consumer], bool] = lambda _: True,
    max_lag: timedelta | None = None,
) -> list[ConsumerStatus]:
    """
    Those that the store knows, and the loads that are defined but have not run, by pattern and name.

    :param max_lag: In place of each one's own.
    """
    now = clock.now()
    stored = {(each.subject, each.name): each for each in store.consumers()}
    known = dict(stored)
    for load in _loads(definitions, now) if definitions is not None else ():
        own = stored.get((load.subject, load.name), load)
        known[load.subject, load.name] = own._replace(dag_id=own.dag_id or load.dag_id)
    chosen = sorted(filter(wanted, known.values()), key=lambda each: (each.subject.lower(), each.name.lower()))
    facts = dags({each.dag_id for each in chosen if each.dag_id})

    @cache
    def current(pattern: str) -> Build | None:
        found = store.builds.current(pattern)
        return found.build if found else None

    def status(each: Consumer) -> ConsumerStatus:
        lag = lag_of(store, each, current(each.pattern)) if (each.subject, each.name) in stored else Lag()
        limit = (each.plan.max_lag or UNSCHEDULED_MAX_LAG) if max_lag is None else max_lag
        return ConsumerStatus(each, facts.get(each.dag_id or ""), lag, limit, now)

    return list(map(status, chosen))


def _loads(definitions: Patterns, now: datetime) -> Iterator[Consumer]:
    for definition in definitions.values():
        for name in definition.loads:
            with suppress(PatternCacheError):  # it shows as a definition's mistake
                job = LoadJob.named(definition, name, definitions.__getitem__)
                yield Consumer(job.subject, name, load_dag_id(definition, name), plan_of(job, None, now))
