"""Telling a stream that has stopped from one that is merely slow."""

from __future__ import annotations

from typing import TYPE_CHECKING

from airflow_provider_patterncache.planning.spans import DAY, HOUR

if TYPE_CHECKING:
    from airflow_provider_patterncache.planning.history import StreamHistory

_LEAST_SILENCE = HOUR
_USUAL_WAITS = 3
_FADES_OVER = 30
"""A long wait is forgotten after this many times its length."""


def longest_wait(known: int | None, wait: int, elapsed: int) -> int:
    """With one more wait for a value. An outage counts only until it was a silence, so it cannot hide the next."""
    if known is None:
        return wait
    return max(min(wait, _patience(known)), known - elapsed // _FADES_OVER)


def is_silent(history: StreamHistory, until: int) -> bool:
    """Whether, when it had been read up to that time, it had gone unusually long without a value."""
    if history.settled is None or history.settled >= until:  # it was not seen, or has later values
        return False
    if history.newest is None:
        return True
    newest = history.newest.start
    usual = _mean_wait(history, newest) if history.longest_wait is None else history.longest_wait
    return until - newest > _patience(usual)


def _patience(usual_wait: int) -> int:
    return max(_LEAST_SILENCE, _USUAL_WAITS * usual_wait)


def _mean_wait(history: StreamHistory, newest: int) -> int:
    count = sum(stretch.count for stretch in history.stretches)
    return (newest - history.stretches[0].start) // (count - 1) if count > 1 else DAY
