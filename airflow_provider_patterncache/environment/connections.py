"""Airflow connections, as the addresses of PI Web API and of SQL servers."""

from __future__ import annotations

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from airflow.sdk import BaseHook, conf
from airflow.sdk.exceptions import AirflowException, AirflowNotFoundException
from airflow.sdk.log import mask_secret

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.exceptions import ConfigurationError, NoConnectionError
from airflow_provider_patterncache.sinks import turns
from airflow_provider_patterncache.store.sql import postgresql_engine

POSTGRESQL = ("postgres", "postgresql")
"""Its types of connection."""
_KEPT_SECONDS = 30
_CONTAINERS = {"AIRFLOW_IS_K8S_EXECUTOR_POD": "KubernetesExecutor", "AIRFLOW_IS_EXECUTOR_CONTAINER": "the executor"}
_LIBPQ = {"application_name", "connect_timeout", "gssencmode", "host", "options", "target_session_attrs"}


def find_connection(conn_id: str) -> Any:
    """Kept for up to half a minute, since in a task each fetch is a request to Airflow or to a secrets backend."""
    variable = os.environ.get(f"AIRFLOW_CONN_{conn_id.upper()}")
    return _fetch(conn_id, (os.getpid(), variable, clock.now().timestamp() // _KEPT_SECONDS))


@lru_cache(maxsize=64)
def _fetch(conn_id: str, circumstances: object) -> Any:
    try:
        connection = BaseHook.get_connection(conn_id)
    except AirflowNotFoundException as error:
        if (variable := f"AIRFLOW_CONN_{conn_id.upper()}") in os.environ:
            raise ConfigurationError(
                f"{variable} is neither a connection's JSON nor its URI; check its quotes and port"
            ) from None
        raise NoConnectionError(
            f"connection '{conn_id}' is not defined, or could not be fetched; add it in Airflow, or set {variable}"
        ) from error

    # Airflow masks the password, and extras whose names look secret, but not one inside a URL.
    if "@" in (proxy := str(connection.extra_dejson.get("proxy"))):
        mask_secret(proxy.rpartition("@")[0].rpartition(":")[2])
    return connection


def sql_url(connection: Any) -> sa.URL | None:
    """For PostgreSQL and SQLite, which need no other provider installed."""
    if str(connection.extra_dejson.get("iam")).lower() in ("true", "1"):
        raise ConfigurationError(
            f"connection '{connection.conn_id}' has the extra 'iam', but logging in with an IAM token is not "
            "supported; name a connection that has a password"
        )
    kind = (connection.conn_type or "").lower()
    if kind == "sqlite":
        path = connection.host or connection.schema
        if not path:
            raise ConfigurationError(f"connection '{connection.conn_id}' needs the file's path as its host")
        return sa.URL.create("sqlite", database=str(Path(path).absolute()))
    if kind not in POSTGRESQL:
        return None
    extras = connection.extra_dejson
    return sa.URL.create(
        "postgresql+psycopg",
        connection.login or None,
        connection.password or None,
        connection.host or None,
        connection.port,
        connection.schema or None,
        {key: str(value) for key, value in extras.items() if key in _LIBPQ or key.startswith(("ssl", "keepalives"))},
    )


def sql_engine(connection: Any) -> sa.Engine:
    """For a sink, on any server whose provider is installed."""
    if url := sql_url(connection):
        if url.get_backend_name() == "sqlite":
            return sa.create_engine(url, hide_parameters=True)
        return postgresql_engine(url, turns.WAIT_SECONDS)
    try:
        engine: sa.Engine = connection.get_hook().get_sqlalchemy_engine(
            {"hide_parameters": True, "pool_pre_ping": True}
        )
    except (AirflowException, AttributeError, ImportError, sa.exc.NoSuchModuleError) as error:
        raise ConfigurationError(
            f"connection '{connection.conn_id}' gives no SQL server here: {error}. "
            f"Is Airflow's provider for '{connection.conn_type}' installed?"
        ) from error
    return engine


def store_url() -> sa.URL:
    """:raises ConfigurationError: rather than ever falling back to another store."""
    if conn_id := conf.get("patterncache", "store_conn_id", fallback=None):
        url = sql_url(find_connection(conn_id))
        if url is None:
            raise ConfigurationError(f"the store's connection '{conn_id}' must be of type postgres")
    elif os.environ.get("KUBERNETES_SERVICE_HOST"):
        raise ConfigurationError(
            "on Kubernetes the default SQLite store would be a file in each pod, and lost when the pod restarts; set "
            "[patterncache] store_conn_id to a PostgreSQL connection, or to a SQLite one on a volume that lasts"
        )
    else:
        home = Path(os.environ.get("AIRFLOW_HOME", "~/airflow")).expanduser().absolute()
        url = sa.URL.create("sqlite", database=str(home / "patterncache.db"))
    if url.get_backend_name() == "sqlite" and (spread := multi_host_executors()):
        raise ConfigurationError(
            f"the store is SQLite, but {spread[0]} runs tasks on other machines, where each worker would have its "
            "own matches and watermarks; set [patterncache] store_conn_id to a PostgreSQL connection"
        )
    return url


def multi_host_executors() -> list[str]:
    # The setting is like "LocalExecutor,alias:package.CeleryExecutor;team=KubernetesExecutor".
    entries = str(conf.get("core", "executor")).replace(";", ",").split(",")
    names = (entry.replace("=", ".").replace(":", ".").rpartition(".")[2].strip() for entry in entries)
    spread = [name for name in names if name and name != "LocalExecutor"]
    # Inside its own container, a task is told that the executor is LocalExecutor.
    return spread or [executor for variable, executor in _CONTAINERS.items() if os.environ.get(variable)]
