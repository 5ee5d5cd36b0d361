"""Cutting work into slices for mapped tasks."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import TypedDict

SLICES_AT_ONCE = 4
"""How many of one run's mapped tasks Airflow is told to run together."""


class Slice(TypedDict):
    """The matches of one mapped task, as it travels through XCom."""

    build_id: str
    start: int
    stop: int
    label: str
    max_requests: int
    """Its portion of the connection's limit, so that the limit holds for the run as a whole."""


def cut(
    build_id: str, size: int, chunk_size: int, max_tasks: int, max_requests: int, what: str = "matches"
) -> list[Slice]:
    """Runs of whole chunks that cover ``size`` items. There is always one, so that Airflow skips nothing."""
    chunks = math.ceil(size / chunk_size)
    count = min(chunks, max_tasks)
    if max_requests < SLICES_AT_ONCE:  # each running slice needs at least one request of its own
        count = min(count, max_requests)
    count = max(count, 1)
    first_chunks = [chunks * index // count for index in range(count)]
    edges = [*(chunk * chunk_size for chunk in first_chunks), size]
    return [
        Slice(
            build_id=build_id,
            start=start,
            stop=stop,
            label=f"{what} {start + 1}-{stop}" if size else f"no {what}",
            max_requests=max_requests // min(count, SLICES_AT_ONCE),
        )
        for start, stop in pairwise(edges)
    ]


def chunk_positions(start: int, stop: int, chunk_size: int) -> range:
    """The chunks that hold the matches from ``start`` up to ``stop``."""
    return range(start // chunk_size, math.ceil(stop / chunk_size))
