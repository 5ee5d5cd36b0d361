"""How much of a backlog to ask for at once, so that each read is nearly as large as it may be."""

from __future__ import annotations

from collections.abc import Mapping
from statistics import median_low
from typing import TypeVar

from airflow_provider_patterncache.planning.grid import Grid
from airflow_provider_patterncache.planning.spans import Span

K = TypeVar("K")

_AIM = 0.7  # of the budget, which leaves room for values that come faster
_MOST_GROWTH = 8


class Pace:
    """
    Until a read has been cut short, it asks for everything. From then on the spans end at one horizon, which
    keeps their streams in step, so that they can share requests and none is read further than its siblings.

    Spans that cannot be cut are asked for fewer at a time instead.
    """

    def __init__(self, grid: Grid, *, can_cut: bool, stride: int | None = None) -> None:
        self._grid, self.can_cut = grid, can_cut
        self._stride = stride
        self._width: int | None = None

    def next(self, wanted: Mapping[K, Span]) -> dict[K, Span]:
        """Some of the spans, or their first parts. Never nothing."""
        if not self.can_cut:
            return dict(list(wanted.items())[: self._width])
        if self._stride is None:
            return dict(wanted)
        first = min(span.start for span in wanted.values())
        horizon = max(self._grid.floor(first + self._stride), self._grid.after(first))
        return {key: Span(start, min(end, horizon)) for key, (start, end) in wanted.items() if start < horizon}

    def learn(self, asked: Mapping[K, Span], reached: Mapping[K, int], fullness: float) -> None:
        """``fullness`` is the share of the budget that the read used."""
        short = [end - asked[key].start for key, end in reached.items() if end < asked[key].end]
        if short:
            self._stride, self._width = median_low(short), max(len(asked) // 4, 1)
        elif self._stride is not None:
            growth = min(_AIM / fullness, _MOST_GROWTH) if fullness else _MOST_GROWTH
            self._stride = int(max(self._stride, self._grid.step) * growth)
