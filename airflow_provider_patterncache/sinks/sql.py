"""A SQL table, on any server that SQLAlchemy can talk to."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Container, Iterable, Iterator, Sequence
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
from airflow_provider_patterncache.sinks.flat import as_tables
from airflow_provider_patterncache.sinks.label import (
    TYPE_NAMES,
    Label,
    is_export,
    require_own,
    require_same_types,
    types_to_change,
)
from airflow_provider_patterncache.sinks.ranges import conditions
from airflow_provider_patterncache.sinks.sink import Shape
from airflow_provider_patterncache.sinks.turns import turn

log = logging.getLogger(__name__)

_ARROW = {name: arrow for arrow, name in TYPE_NAMES.items()}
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
        if not self._keeps_labels:
            raise ConfigurationError(f"{self.title} needs a comment, which {self._engine.dialect.name} does not keep")
        self._use(shape)
        with self._writing() as connection:
            label, found = self._find_or_create(connection)
            label = require_own(self.title, label, shape)
            require_same_types(self.title, found, shape)
            self._add_columns(connection, found)
            self._add_index(connection, label)
        older = [
            pa.field(name, _ARROW[kind]) for name, kind in found.items() if name not in self._columns and kind in _ARROW
        ]
        self._use(dataclasses.replace(shape, schema=pa.schema([*shape.schema, *older])))
        return label.id

    def replace(self, rows: pa.Table, ranges: pa.Table) -> bool:
        deletes = [sa.delete(self._table).where(*tests) for tests in self._within(ranges)]
        with self._writing() as connection:
            deleted = [connection.execute(delete).rowcount for delete in deletes]
            self._add(connection, rows)
        return any(deleted) or rows.num_rows > 0

    def read(self, columns: Sequence[str] | None = None, ranges: pa.Table | None = None) -> Iterator[pa.Table]:
        schema = pa.schema(map(self._shape.schema.field, columns or self._columns))
        select = sa.select(*(self._columns[name] for name in schema.names)).execution_options(yield_per=_ROWS_AT_A_TIME)
        with self._writing() as connection:
            for tests in [[]] if ranges is None else self._within(ranges):
                with connection.execute(select.where(*tests)) as result:
                    yield from as_tables(schema, result)

    def overwrite(self, shape: Shape, rows: pa.Table) -> None:
        self._use(shape)
        with self._writing() as connection:
            label, found = self._find_or_create(connection)
            if label or not is_export(found, shape):
                require_own(self.title, label, shape)
            for field in types_to_change(found, rows):
                self._change_type(connection, self._columns[field.name])
            self._add_columns(connection, found)
            connection.execute(sa.delete(self._table))
            self._add(connection, rows)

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

    @property
    def _keeps_labels(self) -> bool:
        return self._engine.dialect.supports_comments

    def _create(self, connection: sa.Connection, label: Label) -> None:
        self._table.comment = str(label)
        self._table.create(connection)

    def _comment(self, connection: sa.Connection) -> str | None:
        return sa.inspect(connection).get_table_comment(self.name, self.schema)["text"]

    def _change_type(self, connection: sa.Connection, column: sa.Column[Any]) -> None:
        """Its values are not converted, as they are about to be deleted."""
        alterations(connection).drop_column(self.name, column.name, schema=self.schema)
        self._add_column(connection, column)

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

    @contextmanager
    def _unless_in_use(self, connection: sa.Connection, column: sa.Column[Any]) -> Iterator[None]:
        """Undo a change of type that the server refuses, as it does under a view. The values may fit all the same."""
        try:
            with connection.begin_nested():
                yield
        except sa.exc.DBAPIError as error:
            reason = str(error.orig).partition("\n")[0]
            wanted = _type_name(column.type)
            log.warning(
                "column '%s' of %s should now be %s, but stays as it is: %s", column.name, self.title, wanted, reason
            )

    def _find_or_create(self, connection: sa.Connection) -> tuple[Label | None, dict[str, str]]:
        """The table's label, and the name of each column's type."""
        if not sa.inspect(connection).has_table(self.name, self.schema):
            self._create(connection, Label.new(self._shape))
        label = Label.within(self._comment(connection)) if self._keeps_labels else None
        columns = sa.inspect(connection).get_columns(self.name, self.schema)
        return label, {column["name"]: _type_name(column["type"]) for column in columns}

    def _add_columns(self, connection: sa.Connection, found: Container[str]) -> None:
        for name, column in self._columns.items():
            if name not in found:
                self._add_column(connection, column)

    def _add_column(self, connection: sa.Connection, column: sa.Column[Any]) -> None:
        alterations(connection).add_column(self.name, sa.Column(column.name, column.type), schema=self.schema)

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

    def _within(self, ranges: pa.Table) -> Iterator[list[sa.ColumnElement[bool]]]:
        """The WHERE clauses that, between them, find the rows in the ranges."""
        for among, bounds in conditions(self._storable(ranges), self._shape, _MOST_LISTED):
            tests: list[sa.ColumnElement[bool]] = [self._columns[name].in_(values) for name, values in among.items()]
            if self._shape.time and bounds:
                time = self._columns[self._shape.time]
                tests += [time >= bounds[0], time < bounds[1]]
            yield tests

    def _add(self, connection: sa.Connection, rows: pa.Table) -> None:
        if rows.num_rows:
            schema = pa.schema(map(self._shape.schema.field, rows.column_names))
            self._insert(connection, self._storable(rows.cast(schema)))


def alterations(connection: sa.Connection) -> Operations:
    return Operations(MigrationContext.configure(connection))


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
