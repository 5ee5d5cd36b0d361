"""A SQL table, on any server that SQLAlchemy can talk to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy.dialects import mssql, mysql

from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.sinks.failures import reported
from airflow_provider_patterncache.sinks.label import TYPE_NAMES, Label, require_own, require_same_types
from airflow_provider_patterncache.sinks.ranges import Condition, conditions
from airflow_provider_patterncache.sinks.sink import Shape
from airflow_provider_patterncache.sinks.turns import turn

_MYSQL = ("mysql", "mariadb")
_HAVE_INDEXES = ("postgresql", "sqlite", "mssql", "oracle", *_MYSQL)
_MOST_LISTED = 500  # under every server's limit on the length of an IN list
_ROWS_AT_A_TIME = 10_000
_TYPES: dict[str, sa.types.TypeEngine[Any]] = {
    "text": sa.UnicodeText().with_variant(mysql.LONGTEXT(charset="utf8mb4"), *_MYSQL),
    "floating-point": sa.Double(),
    "integer": sa.BigInteger(),
    "Boolean": sa.Boolean(),
    # Only PostgreSQL's is aware. Elsewhere it is UTC, which no session's time zone can then shift.
    "timestamp": sa.DateTime()
    .with_variant(sa.DateTime(timezone=True), "postgresql")
    .with_variant(mysql.DATETIME(fsp=6), *_MYSQL)
    .with_variant(mssql.DATETIME2(), "mssql")  # type: ignore[no-untyped-call]
    .with_variant(sa.TIMESTAMP(), "oracle"),
}


class SqlSink:
    """A ``Sink``. Its label is the table's comment, and its writers take turns by the store's lock."""

    def __init__(self, engine: sa.Engine, table: str, resources: Resources, secrets: Iterable[str] = ()) -> None:
        schema, _, self.name = table.rpartition(".")
        self.schema = schema or None
        self.title = f"table {table}"
        self._engine, self._resources, self._secrets = engine, resources, list(secrets)

    def prepare(self, shape: Shape) -> str:
        self._use(shape)
        with self._writing() as connection:
            if not sa.inspect(connection).has_table(self.name, self.schema):
                self._create(connection, Label.new(shape))
            label = require_own(self.title, Label.within(self._comment(connection)), shape)
            found = self._column_types(connection)
            require_same_types(self.title, found, shape)
            self._add_columns(connection, found)
            self._add_index(connection, label)
        return label.id

    def replace(self, rows: pa.Table, ranges: pa.Table) -> bool:
        doomed = conditions(self._storable(ranges), self._shape, _MOST_LISTED)
        with self._writing() as connection:
            deleted = [connection.execute(self._delete(condition)).rowcount for condition in doomed]
            self._add(connection, rows)
        return any(deleted) or rows.num_rows > 0

    def tidy(self) -> None:
        """The server does its own."""

    def close(self) -> None:
        self._engine.dispose()

    # What differs between servers.

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        """One that has the table to itself. Two at once would each miss the other's new rows, and both add them."""
        with turn(self._resources, f"table {self.name}") as lock, self._engine.begin() as connection:
            yield connection
            lock.check()

    def _create(self, connection: sa.Connection, label: Label) -> None:
        if not connection.dialect.supports_comments:
            raise ConfigurationError(f"{self.title} needs a comment, which {connection.dialect.name} does not keep")
        self._table.comment = str(label)
        self._table.create(connection)

    def _comment(self, connection: sa.Connection) -> str | None:
        return sa.inspect(connection).get_table_comment(self.name, self.schema)["text"]

    def _storable(self, table: pa.Table) -> pa.Table:
        """Most servers have no NaN or infinity."""
        for place, field in enumerate(table.schema):
            if pa.types.is_floating(field.type):
                table = table.set_column(place, field, pc.if_else(pc.is_finite(table[place]), table[place], None))
            elif pa.types.is_timestamp(field.type):
                table = table.set_column(place, field.name, table[place].cast(pa.timestamp("us")))
        return table

    def _insert(self, connection: sa.Connection, rows: pa.Table) -> None:
        keys = [self._columns[name].key for name in rows.column_names]
        for batch in rows.rename_columns(keys).to_batches(_ROWS_AT_A_TIME):
            if batch.num_rows:
                connection.execute(sa.insert(self._table), batch.to_pylist())

    # What they share.

    def _use(self, shape: Shape) -> None:
        for name in filter(None, (self.schema, self.name, *shape.schema.names)):
            if len(name.encode()) > self._engine.dialect.max_identifier_length:
                raise ConfigurationError(f"the name '{name}' is too long for {self.title}'s server; shorten it")
            if "\0" in name:
                raise ConfigurationError(f"the name {name!r} has a NUL character, which SQL does not allow")
        self._shape = shape
        # Parameters are named by the keys, and drivers do not take every name there.
        self._columns = {
            field.name: sa.Column(field.name, self._type(field), key=f"c{place}")
            for place, field in enumerate(shape.schema)
        }
        self._table = sa.Table(self.name, sa.MetaData(), *self._columns.values(), schema=self.schema)

    def _type(self, field: pa.Field) -> sa.types.TypeEngine[Any]:
        if field.name not in self._shape.identity:
            return _TYPES[TYPE_NAMES[field.type]]
        # It must fit in an index, and be compared exactly, where the default ignores case and accents.
        indexable = sa.Unicode(400).with_variant(sa.Text(), "postgresql", "sqlite")
        return indexable.with_variant(mysql.TEXT(charset="utf8mb4", collation="utf8mb4_bin"), *_MYSQL)

    @contextmanager
    def _writing(self) -> Iterator[sa.Connection]:
        driver_error = self._engine.dialect.loaded_dbapi.Error
        with reported(self.title, self._secrets, sa.exc.SQLAlchemyError, driver_error), self._transaction() as open_one:
            yield open_one

    def _column_types(self, connection: sa.Connection) -> dict[str, str]:
        columns = sa.inspect(connection).get_columns(self.name, self.schema)
        return {column["name"]: _type_name(column["type"]) for column in columns}

    def _add_columns(self, connection: sa.Connection, found: Iterable[str]) -> None:
        for name, column in self._columns.items():
            if name not in found:
                operations = Operations(MigrationContext.configure(connection))
                operations.add_column(self.name, sa.Column(name, column.type), schema=self.schema)

    def _add_index(self, connection: sa.Connection, label: Label) -> None:
        """Apart from creating the table, as a server that commits each of the two may be cut off between them."""
        identity = self._shape.identity
        names = list(filter(None, (*identity, self._shape.time)))
        if not names or connection.dialect.name not in _HAVE_INDEXES:
            return
        if all(index["column_names"] != names for index in sa.inspect(connection).get_indexes(self.name, self.schema)):
            prefixes: dict[str, Any] = {f"{server}_length": dict.fromkeys(identity, 191) for server in _MYSQL}
            columns = [self._columns[name] for name in names]
            sa.Index(f"patterncache_{label.id[:16]}", *columns, **prefixes).create(connection)

    def _delete(self, condition: Condition) -> sa.Delete:
        tests: list[sa.ColumnElement[bool]] = [self._columns[name].in_(of) for name, of in condition.among.items()]
        if self._shape.time and condition.bounds:
            time, (start, end) = self._columns[self._shape.time], condition.bounds
            tests += [time >= start, time < end]
        return sa.delete(self._table).where(*tests)

    def _add(self, connection: sa.Connection, rows: pa.Table) -> None:
        if rows.num_rows:
            schema = pa.schema(map(self._shape.schema.field, rows.column_names))
            self._insert(connection, self._storable(rows.cast(schema)))


def _type_name(found: sa.types.TypeEngine[Any]) -> str:
    if isinstance(found, mysql.TINYINT) and found.display_width == 1:
        return "Boolean"
    kinds = {
        sa.String: "text",
        sa.Float: "floating-point",
        sa.Integer: "integer",
        sa.Boolean: "Boolean",
        sa.DateTime: "timestamp",
    }
    return next((name for kind, name in kinds.items() if isinstance(found, kind)), type(found).__name__)
