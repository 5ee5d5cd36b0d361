"""What Airflow learns about this provider."""

from __future__ import annotations

from typing import Any

from airflow_provider_patterncache import __version__

_PACKAGE = "airflow_provider_patterncache"
_INTEGRATION = "AVEVA PI Asset Framework"
_LOGINS = ("basic", "kerberos", "bearer", "ntlm", "anonymous")


def _field(label: str, kind: str, description: str, **schema: Any) -> dict[str, Any]:
    return {"label": label, "description": description, "schema": {"type": [kind, "null"], **schema}}


def _option(description: str, default: str | None, example: str) -> dict[str, Any]:
    return {
        "description": description,
        "version_added": "0.1.0",
        "type": "string",
        "default": default,
        "example": example,
    }


def _modules(*names: str) -> list[dict[str, Any]]:
    return [{"integration-name": _INTEGRATION, "python-modules": [f"{_PACKAGE}.{name}" for name in names]}]


def get_provider_info() -> dict[str, Any]:
    connection = {
        "connection-type": "piwebapi",
        "hook-name": "PI Web API",
        "hook-class-name": f"{_PACKAGE}.hooks.asset_framework.AssetFrameworkHook",
        "ui-field-behaviour": {
            "hidden-fields": ["schema"],
            "relabeling": {"host": "Base URL or host"},
            "placeholders": {"host": "https://pi.example.com/piwebapi"},
        },
        "conn-fields": {
            "asset_server": _field("AF server", "string", "For patterns that give a database's bare name."),
            "auth": _field("Login method", "string", "Basic if unset.", enum=[*_LOGINS, None]),
            "keytab": _field("Keytab", "string", "For Kerberos: a file on each worker, in place of the password."),
            "delegate": _field("Forward the ticket", "boolean", "For Kerberos with unconstrained delegation."),
            "token_url": _field("Token URL", "string", "For Bearer, if the tokens come from another host."),
            "verify": _field("Verify TLS", "boolean", "Check the server's certificate.", default=True),
            "ca_bundle": _field("CA bundle", "string", "A PEM file on each worker, for a private CA."),
            "client_cert": _field("Client certificate", "string", "A PEM file on each worker."),
            "client_key": _field("Client key", "string", "Its key, if that is a file of its own."),
            "proxy": _field("Proxy", "string", "A URL, or 'none'. By default the environment's."),
            "timeout": _field("Timeout", "number", "Seconds to wait for a reply. Default 60."),
            "max_requests": _field("Requests at once", "integer", "For one build or run. Default 4."),
            "page_size": _field("Page size", "integer", "The most items in a page. Default 4000."),
            "retries": _field("Retries", "integer", "For each request that fails in passing. Default 4."),
        },
    }
    options = {
        "definitions": _option(
            "The definitions file or folder, for commands and for patterns given by name. "
            "A relative path is looked for in the DAG's own bundle first. "
            "When unset, the folder 'patterns' there, or else in [core] dags_folder.",
            None,
            "/opt/airflow/dags/patterns",
        ),
        "store_conn_id": _option(
            "The connection to the PostgreSQL store. When unset, the store is patterncache.db in AIRFLOW_HOME, "
            "which serves one machine only.",
            None,
            "patterncache_store",
        ),
    }
    return {
        "package-name": "airflow-provider-patterncache",
        "name": "Asset Pattern Cache",
        "description": "Caches the matches of AVEVA PI Asset Framework patterns.",
        "versions": [__version__],
        "hooks": _modules("hooks.asset_framework", "hooks.patterncache"),
        "operators": _modules("operators.build", "operators.export", "operators.for_each", "operators.load"),
        "sensors": _modules("sensors.cached_matches"),
        "triggers": _modules("triggers.cached_matches"),
        "connection-types": [connection],
        "config": {"patterncache": {"description": "Asset Pattern Cache.", "options": options}},
        "cli": [f"{_PACKAGE}.cli.airflow_group.get_commands"],
        "plugins": [{"name": "patterncache", "plugin-class": f"{_PACKAGE}.plugins.patterncache.PatternCachePlugin"}],
        "extra-links": [f"{_PACKAGE}.operators.links.PatternCacheLink"],
        "task-decorators": [{"name": "for_each_match", "class-name": f"{_PACKAGE}.operators.for_each.for_each_match"}],
    }
