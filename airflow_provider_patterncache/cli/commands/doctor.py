"""``doctor``: everything that a build needs, checked from this machine."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable

from airflow.sdk import conf

from airflow_provider_patterncache.cli import inputs
from airflow_provider_patterncache.cli.output import Output
from airflow_provider_patterncache.definitions.pattern import Definition
from airflow_provider_patterncache.environment.connections import store_url
from airflow_provider_patterncache.exceptions import DefinitionError, PatternCacheError
from airflow_provider_patterncache.piwebapi.database import check_endpoint
from airflow_provider_patterncache.resources import Resources, open_database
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
    for pattern in {pattern.database.lower(): pattern for pattern in patterns}.values():

        def database(pattern: Definition = pattern) -> str:
            with open_database(resources, pattern, fresh=False) as found:
                return f"{len(found.below(None))} top-level elements are visible"

        checks.run(f"database {pattern.database}", database)
