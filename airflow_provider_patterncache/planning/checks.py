"""When delivered values are compared with PI again: four times, as they age."""

from __future__ import annotations

from typing import NamedTuple

from airflow_provider_patterncache.planning.spans import HOUR, Span, union, without
from airflow_provider_patterncache.planning.stretches import LONGEST, LONGEST_AFTER

# Of the look-back. For 7 days these are 3 hours, 1 day, 3 days and 7 days.
_AGES = (1, 8, 24, 56)


class Check(NamedTuple):
    span: Span
    is_last: bool


def checks_due(checked_at: int, now: int, look_back: int) -> list[Check]:
    """The spans that have reached one of the ages since ``checked_at``. No time is in two of them."""
    ages = [look_back * share // _AGES[-1] for share in _AGES]
    *earlier, last = [Span(aged_until(checked_at, age), aged_until(now, age)) for age in ages]
    due = [Check(span, False) for span in without(union(earlier), last)]
    return [*due, Check(last, True)] if last.start < last.end else due


def aged_until(now: int, age: int) -> int:
    """Everything before this time is older than ``age``. It is on a grid that no stretch crosses."""
    grain = HOUR if age + HOUR < LONGEST_AFTER else LONGEST
    return (now - age) // grain * grain
