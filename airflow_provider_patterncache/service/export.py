"""Writing flat rows to a file or a SQL table, all or nothing."""

from __future__ import annotations

import pickle
import secrets
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import sqlalchemy as sa

from airflow_provider_patterncache.core.tabular import Row, as_csv, as_json_lines, cell_text, in_groups
from airflow_provider_patterncache.core.wording import suggest
from airflow_provider_patterncache.exceptions import ConfigurationError, ExportError

Writer = Callable[[Sequence[str], Iterable[Row]], None]

_ROWS_AT_A_TIME = 20_000
_SQL_TYPES: dict[type, Any] = {bool: sa.Boolean, int: sa.BigInteger, float: sa.Double, str: sa.UnicodeText}


def file_writer(path: str, file_format: str | None) -> Writer:
    """Readers of the path see the old file or the new one, never part of one."""
    target = Path(path)
    if target.is_dir():
        raise ConfigurationError(f"{path} is a folder; name a file in it")
    formats: dict[str, Callable[[BinaryIO, Sequence[str], Iterable[Row]], None]] = {
        "csv": lambda file, columns, rows: file.writelines(as_csv(columns, rows)),
        "jsonl": lambda file, columns, rows: file.writelines(as_json_lines(columns, rows)),
        "parquet": _write_parquet,
    }
    chosen = (file_format or target.suffix.removeprefix(".")).lower()
    if chosen not in formats:
        raise ConfigurationError(f"unknown format '{chosen}' for {path}{suggest(chosen, formats)}")

    def write(columns: Sequence[str], rows: Iterable[Row]) -> None:
        partial = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with partial.open("xb") as file:
                    formats[chosen](file, columns, rows)
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)
        except OSError as error:
            raise ExportError(f"{target} cannot be written: {error.strerror}") from error

    return write


def _write_parquet(file: BinaryIO, columns: Sequence[str], rows: Iterable[Row]) -> None:
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError as error:
        raise ConfigurationError("Parquet needs 'airflow-provider-patterncache[parquet]' installed") from error
    arrow_types = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
    with _typed(columns, rows) as (types, groups):
        schema = pa.schema([(name, arrow_types[kind]) for name, kind in types.items()])
        with pq.ParquetWriter(file, schema) as parquet:
            for group in groups:
                parquet.write_batch(pa.record_batch(list(zip(*group, strict=True)), schema=schema))


def table_writer(engine: sa.Engine, table: str) -> Writer:
    """Readers of the table see the old rows or the new ones."""
    schema, _, name = table.rpartition(".")

    def write(columns: Sequence[str], rows: Iterable[Row]) -> None:
        if len(longest := max(name, *columns, key=len)) > engine.dialect.max_identifier_length:
            raise ConfigurationError(f"the name '{longest}' is too long for this database; shorten it")
        try:
            with _typed(columns, rows) as (types, groups), engine.begin() as connection:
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


@contextmanager
def _typed(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[tuple[dict[str, type], Iterator[list[Row]]]]:
    """Each column's type, and the rows in groups. Only the last row settles a type, so they wait on disk."""
    seen: dict[int, set[type]] = {index: set() for index, name in enumerate(columns) if name.endswith("__value")}
    with tempfile.TemporaryFile() as spool:
        count = 0
        for group in in_groups(rows, _ROWS_AT_A_TIME):
            for index, kinds in seen.items():
                kinds.update(type(row[index]) for row in group if row[index] is not None)
            pickle.dump(group, spool)
            count += 1
        spool.seek(0)
        types = [_common_type(seen.get(index, set())) for index in range(len(columns))]
        mixed = {index for index, kinds in seen.items() if types[index] is str and kinds - {str}}

        def uniform(row: Row) -> Row:
            return [cell_text(cell) if index in mixed and cell is not None else cell for index, cell in enumerate(row)]

        groups = (pickle.load(spool) for _ in range(count))
        yield dict(zip(columns, types, strict=True)), (list(map(uniform, g)) if mixed else g for g in groups)


def _common_type(kinds: set[type]) -> type:
    if kinds == {bool}:
        return bool
    return (int if kinds == {int} else float) if kinds and kinds <= {int, float} else str
