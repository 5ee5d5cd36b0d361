"""Writing a file, so that its readers see the old one or the new one, and never part of one."""

from __future__ import annotations

import secrets
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.exceptions import ConfigurationError, ExportError
from airflow_provider_patterncache.sinks.text import ROWS_AT_A_TIME, Row, as_csv, as_json_lines

if TYPE_CHECKING:
    import pyarrow as pa

_TEXT_FORMATS = {"csv": as_csv, "jsonl": as_json_lines}
_FORMATS = (*_TEXT_FORMATS, "parquet")


class RemoteFile(NamedTuple):
    """A file in object storage. ``upload`` takes the local file to put there."""

    address: str
    upload: Callable[[Path], None]

    def __str__(self) -> str:
        return self.address


File = str | Path | RemoteFile


def file_format(path: File, format: str | None) -> str:
    """
    The format given, or else that of the path's ending.

    :raises ConfigurationError: there is no such format, or the path is not one of a file.
    """
    if not isinstance(path, RemoteFile) and "://" in str(path):
        raise ConfigurationError(f"{path} is not a path on this machine")
    if not isinstance(path, RemoteFile) and Path(path).is_dir():
        raise ConfigurationError(f"{path} is a folder; name a file in it")
    chosen = (format or Path(str(path)).suffix.removeprefix(".")).lower()
    if chosen not in _FORMATS:
        raise ConfigurationError(f"unknown format '{chosen}' for {path}{suggest(chosen, _FORMATS)}")
    return chosen


def write_text(path: File, format: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """As ``csv`` or ``jsonl``."""
    with _replacing(path) as file:
        file.writelines(_TEXT_FORMATS[format](columns, rows))


def write_tables(path: File, format: str | None, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    """
    Write the tables as one file, holding one of them at a time.

    :raises ExportError: the file cannot be written.
    """
    import pyarrow.parquet

    chosen = file_format(path, format)
    if chosen in _TEXT_FORMATS:
        write_text(path, chosen, schema.names, (row for table in tables for row in text_rows(table)))
        return
    with _replacing(path) as file, pyarrow.parquet.ParquetWriter(file, schema) as parquet:
        for table in tables:
            parquet.write_table(table)


def text_rows(table: pa.Table) -> Iterator[Row]:
    """Its rows as Python's values, except that times are ISO text, since a ``datetime`` has no nanoseconds."""
    import pyarrow as pa
    import pyarrow.compute as pc

    def cells(column: pa.Array) -> Iterable[object]:
        if pa.types.is_timestamp(column.type):
            column = pc.strftime(column.cast(pa.timestamp(column.type.unit)), "%Y-%m-%dT%H:%M:%SZ")
        return list(column.to_pylist())

    for batch in table.to_batches(ROWS_AT_A_TIME):
        yield from zip(*map(cells, batch.columns), strict=True)


@contextmanager
def _replacing(path: File) -> Iterator[BinaryIO]:
    target = Path(tempfile.gettempdir(), "patterncache") if isinstance(path, RemoteFile) else Path(path)
    partial = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("xb") as file:
                yield file
            if isinstance(path, RemoteFile):
                path.upload(partial)
            else:
                partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise ExportError(f"{path} cannot be written: {error.strerror or error}") from error
