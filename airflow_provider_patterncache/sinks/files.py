"""Exporting to a file."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.exceptions import ConfigurationError, ExportError
from airflow_provider_patterncache.sinks.text import Row, Writer, as_csv, as_json_lines
from airflow_provider_patterncache.sinks.typed import typed_rows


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
    with typed_rows(columns, rows) as (types, groups):
        schema = pa.schema([(name, arrow_types[kind]) for name, kind in types.items()])
        with pq.ParquetWriter(file, schema) as parquet:
            for group in groups:
                parquet.write_batch(pa.record_batch(list(zip(*group, strict=True)), schema=schema))
