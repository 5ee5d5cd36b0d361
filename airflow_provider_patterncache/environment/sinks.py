"""Sinks and files, with the addresses and credentials of their Airflow connections."""

# Each sink is imported only when it is used, as some need packages that are optional or slow to load.

from __future__ import annotations

import json
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.sdk import ObjectStoragePath

from airflow_provider_patterncache.definitions.target import Target, mistake_in_address
from airflow_provider_patterncache.environment.connections import POSTGRESQL, find_connection, sql_engine
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.sinks.failures import reported
from airflow_provider_patterncache.sinks.files import File, RemoteFile

if TYPE_CHECKING:
    from airflow_provider_patterncache.resources import Resources
    from airflow_provider_patterncache.sinks.sink import Sink

_SECRET_WORDS = ("key", "secret", "token", "password")


def open_sink(target: Target, resources: Resources) -> Sink:
    """:raises ConfigurationError: the connection does not suit the target, or a package is missing."""
    connection = find_connection(target.conn_id) if target.conn_id else None
    if target.delta:
        return _delta_sink(delta_location(target.delta), connection, resources)
    return _sql_sink(str(target.table), connection, resources)


def open_file(path: str, conn_id: str | None = None) -> File:
    """For ``sinks.files``: a local path, or an address in one of Airflow's kinds of object storage."""
    if "://" not in (path := path.removeprefix("file://")):
        if conn_id:
            raise ConfigurationError(f"{path} is on this machine, and needs no connection")
        return path
    if mistake := mistake_in_address(path):
        raise ConfigurationError(mistake)
    try:
        remote = ObjectStoragePath(path, conn_id=conn_id)
        storage = remote.fs
    except (ImportError, ValueError) as error:
        raise ConfigurationError(
            f"{path} needs Airflow's provider for that storage installed, "
            f"such as 'apache-airflow-providers-amazon[s3fs]': {error}"
        ) from error
    secrets = _secrets_of(find_connection(remote.conn_id)) if remote.conn_id else []

    def upload(local: Path) -> None:
        with reported(path, secrets, Exception):  # each storage's library has errors of its own
            storage.put_file(str(local), remote.path)

    return RemoteFile(path, upload)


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
    return kind(engine, table, resources, _secrets_of(connection))


def _delta_sink(location: str, connection: Any, resources: Resources) -> Sink:
    if not find_spec("deltalake"):
        raise ConfigurationError("a Delta table needs 'airflow-provider-patterncache[delta]' installed")
    from airflow_provider_patterncache.sinks.delta import DeltaSink

    options = _storage_options(location, connection) if connection and "://" in location else {}
    return DeltaSink(location, options, resources, _secrets(options))


def _secrets_of(connection: Any) -> list[str]:
    return _secrets({**connection.extra_dejson, "password": connection.password})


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
        if not find_spec("airflow.providers.amazon"):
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
