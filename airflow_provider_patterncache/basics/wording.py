"""Phrases that several messages share."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from datetime import UTC, datetime

_MOST_LISTED = 15


def suggest(typed: str, known: Iterable[str]) -> str:
    """The end of an "unknown name" message: the closest known name, or else what there is."""
    spellings = {name.lower(): name for name in known}
    if close := difflib.get_close_matches(typed.lower(), spellings, n=1):
        return f"; did you mean '{spellings[close[0]]}'?"
    if not spellings:
        return ""
    return f"; choose from {listed(sorted(spellings.values()))}"


def listed(names: list[str]) -> str:
    """Names with commas, cut short when there are many."""
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def timestamp(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds")
