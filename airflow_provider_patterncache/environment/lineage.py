"""What a task reads and writes, by OpenLineage's naming conventions. Import it only where that provider asks."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from airflow.providers.openlineage.extractors import OperatorLineage
from openlineage.client.event_v2 import Dataset

from airflow_provider_patterncache.definitions.fields import split_database
from airflow_provider_patterncache.environment.connections import find_connection, sql_engine
from airflow_provider_patterncache.environment.sinks import delta_location

if TYPE_CHECKING:
    from airflow_provider_patterncache.definitions.pattern import Definition
    from airflow_provider_patterncache.definitions.target import Target
    from airflow_provider_patterncache.resources import Resources

_SCHEMES = {"postgresql": "postgres", "mariadb": "mysql", "s3a": "s3"}
_PORTS = {"postgres": 5432, "mysql": 3306, "mssql": 1433, "oracle": 1521}


def lineage(inputs: Iterable[Dataset], outputs: Iterable[Dataset]) -> OperatorLineage[Dataset, Any]:
    return OperatorLineage(inputs=list(inputs), outputs=list(outputs))


def dataset_of_database(resources: Resources, pattern: Definition) -> Dataset:
    """The conventions have no name for AF, so it follows those for SQL: the server, and then the database."""
    server, database = split_database(pattern.database)
    if server is None:
        endpoint = resources.endpoint(pattern.conn_id)
        server = endpoint.asset_server or urlsplit(endpoint.url).hostname
    return Dataset(f"piaf://{server}".lower(), database)


def dataset_of(target: Target) -> Dataset:
    if target.delta:
        return dataset_of_path(delta_location(target.delta))
    url = sql_engine(find_connection(str(target.conn_id))).url
    scheme = _SCHEMES.get(url.get_backend_name(), url.get_backend_name())
    if scheme == "sqlite":
        return Dataset(f"sqlite://{url.database}", str(target.table))
    schema, _, table = str(target.table).rpartition(".")
    if scheme == "mysql":  # where a schema and a database are one thing
        parts = [schema or url.database, table]
    else:
        parts = [url.database, schema or {"postgres": "public", "mssql": "dbo"}.get(scheme), table]
    port = url.port or _PORTS.get(scheme)
    return Dataset(f"{scheme}://{url.host}{f':{port}' if port else ''}", ".".join(filter(None, parts)))


def dataset_of_path(path: str) -> Dataset:
    """A file or a folder, on this machine or in object storage."""
    scheme, _, rest = path.removeprefix("file://").rpartition("://")
    if not scheme:
        return Dataset("file", str(Path(rest).absolute()))
    bucket, _, name = rest.partition("/")
    if not scheme.startswith("abfs"):  # elsewhere, what comes before an @ is Airflow's connection
        bucket = bucket.rpartition("@")[2]
    return Dataset(f"{_SCHEMES.get(scheme, scheme)}://{bucket}", name or "/")
