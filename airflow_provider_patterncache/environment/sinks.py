"""The sink for a target, with the address and credentials of its Airflow connection."""

# Each sink is imported only when it is used, as some need packages that are optional or slow to load.

from __future__ import annotations

import json
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow_provider_patterncache.environment.connections import POSTGRESQL, find_connection, sql_engine
from airflow_provider_patterncache.exceptions import ConfigurationError

if TYPE_CHECKING:
    from airflow_provider_patterncache.definitions.target import Target
    from airflow_provider_patterncache.resources import Resources
    from airflow_provider_patterncache.sinks.sink import Sink

_SECRET_WORDS = ("key", "secret", "token", "password")


def open_sink(target: Target, resources: Resources) -> Sink:
    """:raises ConfigurationError: the connection does not suit the target, or a package is missing."""
    connection = find_connection(target.conn_id) if target.conn_id else None
    if target.delta:
        return _delta_sink(delta_location(target.delta), connection, resources)
    return _sql_sink(str(target.table), connection, resources)


def delta_location(given: str) -> str:
    """One spelling for one table."""
    path = given.removeprefix("file://")
    return path.rstrip("/") if "://" in path else str(Path(path).expanduser().resolve())


def _sql_sink(table: str, connection: Any, resources: Resources) -> Sink:
    from airflow_provider_patterncache.sinks.sql import SqlSink
    from airflow_provider_patterncache.sinks.sqlite import SqliteSink

    engine = sql_engine(connection)
    kind = SqliteSink if engine.dialect.name == "sqlite" else SqlSink
    if connection.conn_type.lower() in POSTGRESQL:
        from airflow_provider_patterncache.sinks.postgresql import PostgresqlSink

        kind = PostgresqlSink
    return kind(engine, table, resources, [connection.password, *_secrets(connection.extra_dejson)])


def _delta_sink(location: str, connection: Any, resources: Resources) -> Sink:
    if not find_spec("deltalake"):
        raise ConfigurationError("a Delta table needs 'airflow-provider-patterncache[delta]' installed")
    from airflow_provider_patterncache.sinks.delta import DeltaSink

    options = _storage_options(location, connection) if connection and "://" in location else {}
    return DeltaSink(location, options, resources, _secrets(options))


def _secrets(settings: dict[str, Any]) -> list[str]:
    named = (value for name, value in settings.items() if any(word in name.lower() for word in _SECRET_WORDS))
    return [value for value in named if isinstance(value, str)]


def _storage_options(location: str, connection: Any) -> dict[str, str]:
    """Its ``storage_options`` extra, which takes any of Delta's own options, has the last word."""
    scheme = location.partition("://")[0]
    if scheme in ("s3", "s3a"):
        options = _amazon(connection)
    elif scheme == "gs":
        options = _google(connection.extra_dejson)
    else:
        options = _azure(connection)
    options |= connection.extra_dejson.get("storage_options", {})
    return {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in options.items()
        if value not in (None, "")
    }


def _amazon(connection: Any) -> dict[str, Any]:
    extras = connection.extra_dejson
    key = connection.login or extras.get("aws_access_key_id")
    secret = connection.password or extras.get("aws_secret_access_key")
    token = extras.get("aws_session_token")
    if extras.get("role_arn") or extras.get("profile_name"):
        if not (find_spec("airflow.providers.amazon")):
            raise ConfigurationError(
                f"connection '{connection.conn_id}' names a role or a profile, "
                "which needs 'apache-airflow-providers-amazon' installed"
            )
        credentials = connection.get_hook().get_credentials()
        key, secret, token = credentials.access_key, credentials.secret_key, credentials.token
    endpoint = extras.get("service_config", {}).get("s3", {}).get("endpoint_url") or extras.get("endpoint_url")
    return {
        "aws_access_key_id": key,
        "aws_secret_access_key": secret,
        "aws_session_token": token,
        "aws_region": extras.get("region_name") or ("us-east-1" if endpoint else None),
        "aws_endpoint_url": endpoint,
        "allow_http": str(endpoint).startswith("http://"),
    }


def _google(extras: dict[str, Any]) -> dict[str, Any]:
    return {"google_service_account": extras.get("key_path"), "google_service_account_key": extras.get("keyfile_dict")}


def _azure(connection: Any) -> dict[str, Any]:
    extras = connection.extra_dejson
    if tenant := extras.get("tenant_id"):
        return {
            "azure_tenant_id": tenant,
            "azure_client_id": connection.login,
            "azure_client_secret": connection.password,
        }
    return {
        "azure_storage_account_name": connection.login,
        "azure_storage_account_key": connection.password or extras.get("shared_access_key"),
        "azure_storage_sas_token": extras.get("sas_token"),
    }
