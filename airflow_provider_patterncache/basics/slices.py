"""Cutting work into slices for mapped tasks."""

from __future__ import annotations

from itertools import pairwise
from typing import TypedDict

SLICES_AT_ONCE = 4
"""How many of one run's mapped tasks Airflow is told to run together."""


class Slice(TypedDict):
    """One mapped task's part of a build, as it travels through XCom."""

    build_id: str
    start: int
    stop: int
    label: str
    max_requests: int
    """Its share of the connection's limit, so that the limit holds for the run as a whole."""


def cut(build_id: str, size: int, step: int, max_tasks: int, max_requests: int, what: str = "matches") -> list[Slice]:
    """Runs of whole steps that cover ``size`` items. There is always one, so that Airflow skips nothing."""
    steps = -(-size // step)
    count = max(1, min(steps, max_tasks, max_tasks if max_requests >= SLICES_AT_ONCE else max_requests))
    edges = [min(size, steps * index // count * step) for index in range(count + 1)]
    share = max_requests // min(count, SLICES_AT_ONCE)
    return [
        Slice(
            build_id=build_id,
            start=start,
            stop=stop,
            label=f"{what} {start + 1}-{stop}" if size else f"no {what}",
            max_requests=share,
        )
        for start, stop in pairwise(edges)
    ]


def chunk_positions(start: int, stop: int, chunk_size: int) -> range:
    """The chunks that hold the matches from ``start`` up to ``stop``."""
    return range(start // chunk_size, -(-stop // chunk_size))
