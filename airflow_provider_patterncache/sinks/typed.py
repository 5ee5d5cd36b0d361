"""Giving each column one type, for the destinations that need it."""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from more_itertools import chunked

from airflow_provider_patterncache.sinks.text import Row, cell_text

_ROWS_AT_A_TIME = 20_000


@contextmanager
def typed_rows(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[tuple[dict[str, type], Iterator[list[Row]]]]:
    """Each column's type, and the rows in groups. Only the last row settles a type, so they wait on disk."""
    seen: dict[int, set[type]] = {index: set() for index, name in enumerate(columns) if name.endswith("__value")}
    with tempfile.TemporaryFile() as spool:
        count = 0
        for group in chunked(rows, _ROWS_AT_A_TIME):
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
