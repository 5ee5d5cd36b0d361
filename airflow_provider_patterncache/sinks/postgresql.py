"""A PostgreSQL table, filled by COPY."""

from __future__ import annotations

import io
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import sqlalchemy as sa
from psycopg import sql

from airflow_provider_patterncache.sinks import turns
from airflow_provider_patterncache.sinks.sql import SqlSink, alterations

_ROWS_AT_A_TIME = 5000


class PostgresqlSink(SqlSink):
    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        with self._engine.begin() as connection:
            # At a stricter level it would not see the rows of the writer that it waited for.
            connection.exec_driver_sql("BEGIN ISOLATION LEVEL READ COMMITTED")
            # So that a writer whose machine has vanished does not keep the others out.
            connection.exec_driver_sql(f"SET LOCAL idle_in_transaction_session_timeout = '{turns.WAIT_SECONDS}s'")
            # Unlike LOCK TABLE, this works before there is a table, and does not cancel autovacuum.
            key = zlib.crc32(f"patterncache {self.name}".encode())
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({key})")
            yield connection

    def _change_type(self, connection: sa.Connection, column: sa.Column[Any]) -> None:
        """In place, so that its indexes and grants stay."""
        with self._unless_in_use(connection, column):
            alter = alterations(connection).alter_column
            alter(self.name, column.name, schema=self.schema, type_=column.type, postgresql_using="NULL")

    def _storable(self, table: pa.Table) -> pa.Table:
        """PostgreSQL's text cannot hold NUL."""
        for place, field in enumerate(table.schema):
            if field.type == pa.string():
                table = table.set_column(place, field, pc.replace_substring(table[place], "\0", "\ufffd"))
        return table

    def _insert(self, connection: sa.Connection, rows: pa.Table) -> None:
        statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT csv, ENCODING 'UTF8')").format(
            sql.Identifier(*filter(None, (self.schema, self.name))),
            sql.SQL(", ").join(map(sql.Identifier, rows.column_names)),
        )
        cursor: Any = connection.connection.cursor()
        with closing(cursor), cursor.copy(statement) as copy:
            for batch in rows.to_batches(_ROWS_AT_A_TIME):
                # Arrow quotes all text and leaves null bare, which is how COPY tells null from empty text.
                pyarrow.csv.write_csv(batch, text := io.BytesIO(), pyarrow.csv.WriteOptions(include_header=False))
                copy.write(text.getvalue())
