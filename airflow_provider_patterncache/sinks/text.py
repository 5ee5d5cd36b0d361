"""Rows as text."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

import msgspec
from more_itertools import chunked

Row = Sequence[Any]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
ROWS_AT_A_TIME = 1000


def cell_text(cell: Any) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    return cell.isoformat() if isinstance(cell, datetime) else msgspec.json.encode(cell).decode()


def as_csv(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[bytes]:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""

    def inert(cell: Any) -> str:
        if isinstance(cell, str):
            return f"'{cell}" if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell
        return cell_text(cell)

    def encode(group: list[Row]) -> bytes:
        text = io.StringIO()
        csv.writer(text).writerows(map(inert, row) for row in group)
        return text.getvalue().encode()

    yield encode([columns])
    yield from map(encode, chunked(rows, ROWS_AT_A_TIME))


def as_json_lines(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[bytes]:
    encoder = msgspec.json.Encoder()
    for group in chunked(rows, ROWS_AT_A_TIME):
        yield encoder.encode_lines([dict(zip(columns, row, strict=True)) for row in group])


def as_json(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[bytes]:
    """One array, a row to a line. If the rows fail midway it is left unclosed, so that nothing parses it."""
    opening = b"["
    for lines in as_json_lines(columns, rows):
        yield opening + b"\n" + lines[:-1].replace(b"\n", b",\n")
        opening = b","
    yield b"[]\n" if opening == b"[" else b"\n]\n"
