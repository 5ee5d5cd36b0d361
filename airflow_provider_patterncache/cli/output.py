"""A command's data, as a table, JSON, JSON Lines or CSV."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain
from typing import Any, BinaryIO

from more_itertools import chunked

from airflow_provider_patterncache.basics.wording import timestamp
from airflow_provider_patterncache.sinks.text import ROWS_AT_A_TIME, Row, as_csv, as_json, as_json_lines, cell_text

# AF's text must not be able to steer a terminal.
_CONTROLS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)], " ")


class Output:
    def __init__(self, stream: BinaryIO, style: str) -> None:
        self._stream = stream
        self._style = style

    @property
    def for_people(self) -> bool:
        return self._style == "table"

    def text(self, text: str) -> None:
        lines = (line.translate(_CONTROLS) for line in text.split("\n"))
        self._write(["".join(f"{line}\n" for line in lines).encode()])

    def rows(self, columns: Sequence[str], rows: Iterable[Row], brief: Sequence[str] | None = None) -> None:
        """``brief`` names the columns that fit a table; the other styles have them all."""
        if self.for_people:
            places = [columns.index(name) for name in brief or columns]
            self._write(_as_table(brief or columns, ([row[place] for place in places] for row in rows)))
        else:
            self._write({"json": as_json, "jsonl": as_json_lines, "csv": as_csv}[self._style](columns, rows))

    def records(self, records: Sequence[Mapping[str, Any]], brief: Sequence[str]) -> None:
        """``rows``, for a few dicts with the same keys."""
        self.rows(list(records[0]) if records else brief, [list(record.values()) for record in records], brief)

    def _write(self, pieces: Iterable[bytes]) -> None:
        self._stream.writelines(pieces)
        self._stream.flush()


def _as_table(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[bytes]:
    """The first thousand rows set the widths, so that a million can stream."""
    widths: list[int] = []
    for group in chunked(chain([columns], rows), ROWS_AT_A_TIME):
        cells = [[_shown(cell) for cell in row] for row in group]
        widths = widths or [max(map(len, column)) for column in zip(*cells, strict=True)]
        yield "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in cells).encode()


def _shown(cell: Any) -> str:
    text = timestamp(cell) if isinstance(cell, datetime) else cell_text(cell)
    return (text if text.isprintable() else text.translate(_CONTROLS)) or "-"
