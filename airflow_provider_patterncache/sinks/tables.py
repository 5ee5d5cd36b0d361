"""Exporting to a SQL table."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from airflow_provider_patterncache.exceptions import ConfigurationError, ExportError
from airflow_provider_patterncache.sinks.text import Row, Writer
from airflow_provider_patterncache.sinks.typed import typed_rows

_SQL_TYPES: dict[type, Any] = {bool: sa.Boolean, int: sa.BigInteger, float: sa.Double, str: sa.UnicodeText}


def table_writer(engine: sa.Engine, table: str) -> Writer:
    """Readers of the table see the old rows or the new ones."""
    schema, _, name = table.rpartition(".")

    def write(columns: Sequence[str], rows: Iterable[Row]) -> None:
        if len(longest := max(name, *columns, key=len)) > engine.dialect.max_identifier_length:
            raise ConfigurationError(f"the name '{longest}' is too long for this database; shorten it")
        try:
            with typed_rows(columns, rows) as (types, groups), engine.begin() as connection:
                if engine.dialect.name == "postgresql":
                    connection.exec_driver_sql("BEGIN")
                if engine.dialect.name == "sqlite":
                    connection.exec_driver_sql("BEGIN IMMEDIATE")  # its driver begins none for DDL
                fields = (sa.Column(column, _SQL_TYPES[kind]) for column, kind in types.items())
                target = sa.Table(name, sa.MetaData(), *fields, schema=schema or None)
                _empty(connection, target)
                for group in groups:
                    connection.execute(sa.insert(target), [dict(zip(columns, row, strict=True)) for row in group])
        except sa.exc.SQLAlchemyError as error:
            raise ExportError(f"table {table} cannot be written: {getattr(error, 'orig', error)}") from error

    return write


def _empty(connection: sa.Connection, table: sa.Table) -> None:
    """A table with the right columns is kept, and with it its views and grants."""
    inspector = sa.inspect(connection)
    if not inspector.has_table(table.name, table.schema):
        table.create(connection)
        return
    found = {column["name"]: column["type"] for column in inspector.get_columns(table.name, table.schema)}
    if "key" not in found or not any(name.endswith("__template") for name in found):
        raise ConfigurationError(f"table {table.fullname} holds something other than an export; choose another name")
    if connection.dialect.name == "postgresql":  # or two exports at once would each keep their rows
        connection.execute(sa.DDL("LOCK TABLE %(fullname)s IN EXCLUSIVE MODE").against(table))  # type: ignore[no-untyped-call]
    if [(name, kind.python_type) for name, kind in found.items()] == [(c.name, c.type.python_type) for c in table.c]:
        connection.execute(sa.delete(table))
    else:
        table.drop(connection)
        table.create(connection)
