"""``doctor``: everything that a build needs, checked from this machine."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from contextlib import closing
from functools import partial

from airflow.sdk import conf
from more_itertools import map_reduce

from airflow_provider_patterncache.cli import inputs
from airflow_provider_patterncache.cli.output import Output
from airflow_provider_patterncache.definitions.pattern import Definition
from airflow_provider_patterncache.diagnosis.verify.access import try_batch, try_value
from airflow_provider_patterncache.environment.connections import store_url
from airflow_provider_patterncache.exceptions import DefinitionError, PatternCacheError
from airflow_provider_patterncache.piwebapi.client import Client
from airflow_provider_patterncache.piwebapi.database import AfDatabase, check_endpoint
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.store import schema


class _Checks:
    def __init__(self) -> None:
        self.rows: list[tuple[str, str, str]] = []

    def run(self, name: str, check: Callable[[], str]) -> bool:
        try:
            self.rows.append((name, "ok", check()))
        except PatternCacheError as error:
            self.rows.append((name, "failed", str(error)))
        return self.rows[-1][1] == "ok"


def doctor(args: Namespace, output: Output) -> int:
    checks, resources = _Checks(), inputs.resources()
    patterns: list[Definition] = []

    def definitions() -> str:
        found = inputs.definitions(args)
        patterns.extend(found.values())
        if found.errors:
            raise DefinitionError(problem for error in found.errors.values() for problem in error.problems)
        return f"{len(found)} patterns"

    def store() -> str:
        resources.store.check_writable()
        return f"{resources.store.name} can be written, and has format {schema.VERSION}"

    checks.run("definitions", definitions)
    if checks.run("executor", lambda: f"{conf.get('core', 'executor')} with a {store_url().get_backend_name()} store"):
        checks.run("store", store)
    for conn_id in sorted({pattern.conn_id for pattern in patterns} or {"piwebapi_default"}):
        _check_connection(checks, resources, conn_id, [p for p in patterns if p.conn_id == conn_id])
    output.rows(("check", "result", "detail"), checks.rows)
    return int(any(result == "failed" for _, result, _ in checks.rows))


def _check_connection(checks: _Checks, resources: Resources, conn_id: str, patterns: list[Definition]) -> None:
    if not checks.run(f"connection {conn_id}", lambda: resources.endpoint(conn_id).url):
        return
    endpoint = resources.endpoint(conn_id)
    if not endpoint.url.startswith("https:") or not endpoint.verify:
        risk = "the certificate is not checked" if endpoint.url.startswith("https:") else "nothing is encrypted"
        checks.rows.append((f"TLS {conn_id}", "warning", risk))
    if not checks.run(f"login {conn_id}", lambda: check_endpoint(endpoint)):
        return  # each further try brings a lock-out nearer
    if endpoint.url.startswith("https:") and endpoint.verify:
        checks.rows.append((f"TLS {conn_id}", "ok", "the certificate is trusted"))
    with closing(Client(endpoint.model_copy(update={"retries": 1}))) as client:
        if checks.run(f"batch {conn_id}", partial(try_batch, client)) and client.gateway_refusals:
            refused = f"it refuses {' and '.join(client.gateway_refusals)}, so requests take another way"
            checks.rows.append((f"gateway {conn_id}", "warning", refused))
        for own in map_reduce(patterns, lambda pattern: pattern.database.lower()).values():
            path = own[0].database
            database = AfDatabase(client, path, fresh=False)
            if checks.run(f"database {path}", partial(_top_level, database)):
                checks.run(f"value {path}", partial(try_value, client, database, own))


def _top_level(database: AfDatabase) -> str:
    return f"{len(database.below(None))} top-level elements are visible"
