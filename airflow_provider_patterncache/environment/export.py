"""Exporting a pattern's flat rows to a destination that Airflow's connections name."""

from __future__ import annotations

from airflow_provider_patterncache.caching.read import read
from airflow_provider_patterncache.caching.serving import Mode
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.environment.connections import find_connection, sql_engine
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.sinks.files import file_writer
from airflow_provider_patterncache.sinks.tables import table_writer


def export(
    resources: Resources,
    pattern_or_id: Pattern | str,
    mode: Mode,
    path: str | None,
    format: str | None,
    conn_id: str | None,
    table: str | None,
) -> int:
    if bool(path) == bool(table) or bool(table) != bool(conn_id):
        raise ConfigurationError("an export needs either a path, or a table and its connection")
    write = (
        table_writer(sql_engine(find_connection(conn_id)), table)
        if table and conn_id
        else file_writer(str(path), format)
    )
    with read(resources, pattern_or_id, mode) as matches:
        write(matches.layout.columns, matches.tuples())
        return len(matches)
