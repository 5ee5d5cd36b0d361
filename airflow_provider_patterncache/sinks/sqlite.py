"""A table in a SQLite file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from airflow_provider_patterncache.sinks import turns
from airflow_provider_patterncache.sinks.label import Label
from airflow_provider_patterncache.sinks.sql import SqlSink


class SqliteSink(SqlSink):
    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        with self._engine.begin() as connection:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {turns.WAIT_SECONDS * 1000}")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @property
    def _keeps_labels(self) -> bool:
        return True

    def _create(self, connection: sa.Connection, label: Label) -> None:
        """SQLite has no table comments, but it keeps the statement that made a table, comments included."""
        statement = str(sa.schema.CreateTable(self._table).compile(connection))
        # Before the first column, since dropping the last one takes all that follows it.
        connection.exec_driver_sql(statement.replace("(\n", f"( /* {label} */\n", 1))

    def _comment(self, connection: sa.Connection) -> str | None:
        statement = sa.text("SELECT sql FROM sqlite_master WHERE type = 'table' AND name = :name COLLATE NOCASE")
        made_by: str | None = connection.scalar(statement, {"name": self.name})
        return made_by

    def _change_type(self, connection: sa.Connection, column: sa.Column[Any]) -> None:
        with self._unless_in_use(connection, column):
            super()._change_type(connection, column)
