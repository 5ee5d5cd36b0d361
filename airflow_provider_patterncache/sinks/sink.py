"""What a table is asked to do, whichever kind it is."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import pyarrow as pa

EXPORT = "an export"
"""The owner of an exported table. Any export may overwrite any other's."""


@dataclass(frozen=True)
class Shape:
    """A table as its writer needs it."""

    owner: str
    """Who may write the table, such as ``load pump_weather/raw``."""
    meaning: Mapping[str, str]
    """What its rows mean, such as ``{"read": "summary", "step": "10 minutes"}``."""
    schema: pa.Schema
    """Of string, float64, int64, bool and timestamp[us, UTC]."""
    identity: tuple[str, ...]
    """The string columns that say whose a row is. They are indexed in this order, and then ``time``."""
    time: str | None
    """The column that ranges are on: int64 nanoseconds, or a timestamp."""
    day: str | None
    """The timestamp column whose UTC day partitions a Delta table."""


class Sink(Protocol):
    """
    One table, which any number of processes may write at once.

    A method raises ``ExportError`` if the table is out of reach, full, or refuses the login.
    """

    def prepare(self, shape: Shape) -> str:
        """
        Create the table, or add the columns that it lacks. Call this first.

        :return: The table's own id, which differs once the table has been dropped and made again.
        :raises ConfigurationError: it has another owner, another meaning, or a column of another type.
        """

    def replace(self, rows: pa.Table, ranges: pa.Table) -> bool:
        """
        In one transaction, delete the rows in the ranges and add these.

        :param rows: They may lack columns that the table has. Each must lie in one of the ranges, so that
            the same call can be made twice.
        :param ranges: The identity columns, where null means any value. If the shape has a time, also
            ``start`` and ``end`` in int64 nanoseconds; the end is not part of the range.
        :return: Whether any row was deleted or written.
        """

    def read(self, columns: Sequence[str] | None = None, ranges: pa.Table | None = None) -> Iterator[pa.Table]:
        """The rows in the ranges, a few at a time. By default every row, with every column."""

    def overwrite(self, shape: Shape, rows: pa.Table) -> None:
        """
        In place of ``prepare`` and ``replace``: make these the table's only rows, in one transaction.

        No old value is left, so a column may change its type.
        """

    def tidy(self) -> None:
        """Merge small files and remove old versions, if that is due. Call it once per run."""

    def close(self) -> None: ...
