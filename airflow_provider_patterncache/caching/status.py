"""The state of every cache, for the page and the ``status`` command alike."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import cache
from typing import Any

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.caching.freshness import why_expired, why_outdated
from airflow_provider_patterncache.caching.state import Declared, Status, failure_of
from airflow_provider_patterncache.definitions.loading import Patterns
from airflow_provider_patterncache.definitions.pattern import DAG_PREFIX, ERROR_DAG_PREFIX, Pattern
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.store.overview import Stored
from airflow_provider_patterncache.store.records import Build

_FILE_NAME = re.compile(r"[._]ya?ml_*$", re.IGNORECASE)  # as it is, or as part of an error DAG's id

CacheDags = Callable[[Mapping[str, list[Pattern]]], Iterable[Declared]]
"""The caches that Airflow's DAGs build: the factory's DAGs, and these others, with what they last built."""


def statuses(resources: Resources, definitions: Patterns | None, cache_dags: CacheDags) -> list[Status]:
    """Every cache that the store, a DAG or the definitions know, by name."""
    stored, now = resources.store.overview.by_pattern(), clock.now()
    declared = _declared(filter(None, (found.latest for found in stored.values())), definitions, cache_dags)

    @cache
    def identity(conn_id: str) -> str | None:
        try:
            return resources.endpoint(conn_id).identity
        except ConfigurationError:  # it may be defined on the workers only
            return None

    def status(cache: Declared, found: Stored) -> Status:
        build, pattern, outdated, expired = found.current, cache.pattern, None, None
        if build and pattern:
            outdated = why_outdated(build, pattern, identity(pattern.conn_id) or build.endpoint or "")
            expired = why_expired(build, pattern, found.last_read_at, now)
        return Status(
            declared=cache,
            current=build,
            latest=found.latest,
            chunks_written=found.chunks_written,
            outdated=outdated,
            expired=expired,
            successes=found.successes,
            failures=found.failures,
            reader_dags=found.reader_dags,
            now=now,
        )

    return [status(declared[name], stored.get(name, Stored())) for name in sorted(declared, key=str.lower)]


def _declared(latest: Iterable[Build], definitions: Patterns | None, cache_dags: CacheDags) -> dict[str, Declared]:
    """From the store, then Airflow's DAGs, then the definitions, each of which overrules those before it."""
    declared: dict[str, Declared] = {}
    builders: dict[str, list[Pattern]] = defaultdict(list)
    for build in latest:
        if build.origin.dag_id and build.built_from.settings.mode != "on_demand":
            builders[build.origin.dag_id].append(build.built_from)
        else:
            declared[build.pattern] = Declared(build.pattern, build.built_from)
    declared |= {cache.name: cache for cache in cache_dags(builders)}
    for name, error in definitions.errors.items() if definitions is not None else ():
        if not any(cache.mistakes == str(error) for cache in declared.values()):
            known = declared.get(name, Declared(name, None))
            declared[name] = known._replace(pattern=None, mistakes=str(error), words=error.words)
    declared |= {cache.name: cache for cache in _in_unread_files(declared, builders)}
    for name, pattern in definitions.items() if definitions is not None else ():
        known = declared.get(name, Declared(name, None))
        if isinstance(pattern, Pattern) and pattern.cache:
            if str(known.dag_id).startswith(ERROR_DAG_PREFIX):  # it has been mended since Airflow last read it
                known = Declared(name, None, None if pattern.cache.mode == "on_demand" else DAG_PREFIX + name)
            declared[name] = known._replace(pattern=pattern, mistakes=None)
        elif known.mistakes or not known.dag_id:
            declared.pop(name, None)  # its cache has been switched off
    return declared


def _in_unread_files(declared: Mapping[str, Declared], builders: Iterable[str]) -> list[Declared]:
    """A broken file takes its caches' DAGs away, as deleting them does. But it still has their names in it."""
    unread = [file for name, file in declared.items() if file.mistakes and _FILE_NAME.search(name)]
    dag_ids = {dag_id.removeprefix(DAG_PREFIX): dag_id for dag_id in builders if dag_id.startswith(DAG_PREFIX)}
    found = []
    for name in dag_ids.keys() - declared.keys():
        if mistakes := [str(file.mistakes) for file in unread if file.may_define(name)]:
            message = "\n".join(["its definition is not found, and may be in a file with mistakes:", *mistakes])
            found.append(Declared(name, None, dag_ids[name], mistakes=message))
    return found


def refresh_view(resources: Resources, found: Iterable[Status]) -> None:
    """Pass on to the store's status view what it cannot know by itself."""
    facts = {
        status.name: {
            "mode": status.mode,
            "cadence": status.cadence,
            "paused": status.declared.paused,
            "outdated": bool(status.outdated),
            "next_build_at": status.next_build,
        }
        for status in found
        if status.mode
    }
    resources.store.overview.observe(facts)


def history_row(build: Build, now: datetime) -> dict[str, Any]:
    report, failure = build.report, failure_of(build, now)
    return {
        "build_id": build.id,
        "outcome": build.condition(now),
        "started": build.started_at,
        "seconds": round((build.built_at - build.started_at).total_seconds(), 2),
        "matches": build.matches if build.endpoint else None,
        **{name: getattr(report, name) for name in ("added", "removed", "changed", "requests", "bytes")},
        "cause": failure and failure.cause,
        "phase": build.phase,
        "error": failure and failure.message,
        "phase_seconds": {phase.value: round(seconds, 3) for phase, seconds in report.seconds.items()},
        **{name: getattr(report, name) for name in ("peak_memory", "elements", "missing", "replacements", "stranded")},
    }
