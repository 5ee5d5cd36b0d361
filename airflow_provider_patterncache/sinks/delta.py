"""A Delta Lake table, in a folder or in object storage."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.fs
from deltalake import CommitProperties, DeltaTable, PostCommitHookProperties, Schema, WriterProperties, write_deltalake
from deltalake.exceptions import DeltaError, TableNotFoundError
from deltalake.fs import DeltaStorageHandler

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.exceptions import ConfigurationError, ExportError
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.sinks.failures import reported
from airflow_provider_patterncache.sinks.label import (
    TYPE_NAMES,
    Label,
    require_own,
    require_same_types,
    types_to_change,
)
from airflow_provider_patterncache.sinks.ranges import Condition, conditions
from airflow_provider_patterncache.sinks.sink import Shape
from airflow_provider_patterncache.sinks.turns import turn

DAY = "day"
"""The partition column."""
FILE_BYTES = 64 * 2**20
MOST_SMALL_FILES = 16
"""How many small files today's partition gathers before they are merged."""

_LABEL, _CLEANED = "patterncache.label", "patterncache.cleaned"
_PROPERTIES = {
    "delta.deletedFileRetentionDuration": "interval 2 days",
    "delta.logRetentionDuration": "interval 7 days",
    "delta.checkpointInterval": "20",  # every write opens the table, and reads each commit since the checkpoint
    "delta.targetFileSize": str(FILE_BYTES),
}
_DAYS_MERGED_AT_A_TIME = 100
_MOST_LISTED = 100_000
_MOST_ALTERNATIVES = 16
_PARQUET = WriterProperties(compression="ZSTD")
# A commit must be the very next after the version that it read. Delta would let two that only add rows both
# pass, and a writer whose turn had lapsed could then add a value twice.
_NEXT_VERSION_ONLY = CommitProperties(max_commit_retries=0)
_LEAVE_THE_LOG = PostCommitHookProperties(cleanup_expired_logs=False)


class DeltaSink:
    """A ``Sink``. Its label is a table property. Delta's writers would conflict, so they take turns."""

    def __init__(
        self, location: str, options: Mapping[str, str], resources: Resources, secrets: Iterable[str] = ()
    ) -> None:
        self.title = f"Delta table {location}"
        self._location, self._options = location, dict(options)
        self._resources, self._secrets = resources, list(secrets)

    def prepare(self, shape: Shape) -> str:
        self._shape = shape
        with self._writing():
            table, found = self._own_table()
            require_same_types(self.title, found, shape)
            if new := [field.with_nullable(True) for field in shape.schema if field.name not in found]:
                table.alter.add_columns(Schema.from_arrow(pa.schema(new)).fields)
            return str(table.metadata().id)

    def replace(self, rows: pa.Table, ranges: pa.Table) -> bool:
        doomed = self._within(ranges)
        with self._writing():
            table = self._open()
            if _has_rows(table, doomed):
                self._write(table, rows, _schema_of(table), mode="overwrite", predicate=doomed)
            elif rows.num_rows:
                self._write(table, rows, _schema_of(table), mode="append")
            else:
                return False
        return True

    def read(self, columns: Sequence[str] | None = None, ranges: pa.Table | None = None) -> Iterator[pa.Table]:
        with self._writing():
            table = self._open()
            whole = _schema_of(table)
            schema = pa.schema(map(whole.field, columns or whole.names))
            for batch in table.scan(schema.names, None if ranges is None else self._within(ranges)):
                yield pa.table(batch).cast(schema)

    def overwrite(self, shape: Shape, rows: pa.Table) -> None:
        self._shape = shape
        with self._writing():
            table, found = self._own_table()
            differing = [field for field in rows.schema if field.name not in found] + types_to_change(found, rows)
            schema = pa.schema({field.name: field.type for field in (*_schema_of(table), *differing)})
            self._write(table, rows, schema, mode="overwrite", schema_mode="overwrite" if differing else None)

    def tidy(self) -> None:
        today = clock.now().date().isoformat()
        with self._writing():
            table = self._open()
            _merge_small_files(table, today)
            if table.metadata().configuration.get(_CLEANED) != today:
                table.vacuum(dry_run=False, full=True)  # full, for the files of writers that were killed
                table.alter.set_table_properties({_CLEANED: today}, raise_if_not_exists=False)
                table.create_checkpoint()
                table.cleanup_metadata()

    def close(self) -> None:
        """It keeps nothing open."""

    @contextmanager
    def _writing(self) -> Iterator[None]:
        # deltalake raises the errors of its SQL engine and its Parquet writer as a bare Exception.
        with turn(self._resources, self.title), reported(self.title, self._secrets, Exception):
            yield

    def _open(self) -> DeltaTable:
        """Afresh each time, as one that is kept open would not notice being dropped."""
        return DeltaTable(self._location, storage_options=self._options)

    def _own_table(self) -> tuple[DeltaTable, dict[str, str]]:
        """With the name of each column's type."""
        table = self._open_or_create()
        require_own(self.title, Label.within(table.metadata().configuration.get(_LABEL)), self._shape)
        return table, {field.name: TYPE_NAMES.get(field.type, str(field.type)) for field in _schema_of(table)}

    def _open_or_create(self) -> DeltaTable:
        if "://" not in self._location:
            Path(self._location).mkdir(parents=True, exist_ok=True)
        try:
            return self._open()
        except TableNotFoundError:
            self._require_empty_folder()
        except DeltaError as error:
            if "File not found" in str(error):  # all that it says when the log's folder cannot even be listed
                raise ExportError(f"{self.title} cannot be written: its bucket or container does not exist") from None
            raise
        schema = pa.schema(field.with_nullable(True) for field in self._shape.schema)
        return DeltaTable.create(
            self._location,
            schema.append(pa.field(DAY, pa.date32())) if self._shape.day else schema,
            partition_by=[DAY] if self._shape.day else None,
            configuration={**_PROPERTIES, _LABEL: str(Label.new(self._shape))},
            storage_options=self._options,
            raise_if_key_not_exists=False,
        )

    def _require_empty_folder(self) -> None:
        """Cleaning up deletes every file there that is no part of the table."""
        folder = DeltaStorageHandler(self._location, self._options)
        for entry in folder.get_file_info_selector(pyarrow.fs.FileSelector("", allow_not_found=True)):
            if not entry.base_name.startswith(("_", ".")):
                raise ConfigurationError(
                    f"{self._location} is not a Delta table, and holds other files, such as '{entry.base_name}'; "
                    "name a new or empty folder"
                )

    def _write(self, table: DeltaTable, rows: pa.Table, schema: pa.Schema, **how: Any) -> None:
        if self._shape.day in rows.column_names:
            rows = rows.append_column(DAY, rows[self._shape.day].cast(pa.date32()))
        for field in schema:
            if field.name not in rows.column_names:
                rows = rows.append_column(field.name, pa.nulls(rows.num_rows, field.type))
        whole = rows.cast(pa.schema(map(schema.field, rows.column_names))).select(schema.names)
        write_deltalake(
            table,
            whole,
            writer_properties=_PARQUET,
            commit_properties=_NEXT_VERSION_ONLY,
            post_commithook_properties=_LEAVE_THE_LOG,
            **how,
        )

    def _within(self, ranges: pa.Table) -> str:
        """The predicate that finds the rows in the ranges."""
        found = conditions(ranges, self._shape, _MOST_LISTED)
        if len(found) <= _MOST_ALTERNATIVES:
            return " OR ".join(f"({self._sql(condition)})" for condition in found) or "false"
        # Hundreds of ORs overflow the SQL engine's stack. A CASE does not, but needs bounds to pick files by.
        bounds = [condition.bounds for condition in found if condition.bounds]
        span = (min(start for start, _ in bounds), max(end for _, end in bounds)) if bounds else None
        cases = " ".join(f"WHEN {self._sql(condition)} THEN 1" for condition in found)
        return f"{self._sql(Condition({}, span))} AND CASE {cases} ELSE 0 END = 1"

    def _sql(self, condition: Condition) -> str:
        tests = [f"{_name(name)} IN ({', '.join(map(_literal, of))})" for name, of in condition.among.items()]
        if self._shape.time and condition.bounds:
            time, (start, end) = _name(self._shape.time), condition.bounds
            tests += [f"{time} >= {_literal(start)}", f"{time} < {_literal(end)}"]
        return " AND ".join(tests) or "true"


def _schema_of(table: DeltaTable) -> pa.Schema:
    return pa.schema(table.schema().to_arrow())


def _has_rows(table: DeltaTable, predicate: str) -> bool:
    """The files' statistics spare it from reading those of other times."""
    return any(batch.num_rows for batch in table.scan(_schema_of(table).names[:1], predicate))


def _merge_small_files(table: DeltaTable, today: str) -> None:
    """A past day's are merged at once, as few more will come."""
    files = pa.table(table.get_add_actions(flatten=True))
    if not files.num_rows:
        return
    partitioned = bool(table.metadata().partition_columns)
    days = files[f"partition.{DAY}"].cast(pa.string()).to_pylist() if partitioned else [today] * files.num_rows
    small = Counter(
        day for day, size in zip(days, files["size_bytes"].to_pylist(), strict=True) if size < FILE_BYTES / 2
    )
    due = [day for day, count in small.items() if day and count >= (2 if day < today else MOST_SMALL_FILES)]
    if due:
        only = [(DAY, "in", due[:_DAYS_MERGED_AT_A_TIME])] if partitioned else None
        table.optimize.compact(only, writer_properties=_PARQUET, post_commithook_properties=_LEAVE_THE_LOG)


def _name(column: str) -> str:
    return '"' + column.replace('"', '""') + '"'


def _literal(value: str | int | datetime) -> str:
    if isinstance(value, int):
        return str(value)
    text = value.isoformat() if isinstance(value, datetime) else value
    return "'" + text.replace("'", "''") + "'"
