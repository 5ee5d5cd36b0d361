"""Times and durations as people type and read them."""

from __future__ import annotations

import re
from datetime import date, datetime, timedelta

_UNITS = {"week": 604_800, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
_SHORT = {"wk": "week", "hr": "hour", "min": "minute", "sec": "second"}
_SECONDS = {
    **{unit[0]: seconds for unit, seconds in _UNITS.items()},
    **{unit + plural: seconds for unit, seconds in _UNITS.items() for plural in ("", "s")},
    **{short + plural: _UNITS[unit] for short, unit in _SHORT.items() for plural in ("", "s")},
}
_PART = r"(\d+(?:\.\d+)?)\s*([A-Za-z]+)[\s,]*"
_LONGEST = timedelta(days=36_500)


def parse_time(typed: object) -> datetime:
    """Read an ISO date or time, with or without a zone."""
    text = typed.isoformat() if isinstance(typed, date) else str(typed).strip().upper()
    try:
        return datetime.fromisoformat(re.sub(r"\s*(?:UTC|Z)$", "Z", re.sub(r"\s+(?=[+-]\d)", "", text)))
    except ValueError:
        raise ValueError(f"'{typed}' is not an ISO date; put the year first, like 2027-02-01 06:00") from None


def parse_zoned_time(typed: object) -> datetime:
    time = parse_time(typed)
    if time.tzinfo is None:
        raise ValueError(f"'{typed}' needs a time zone, such as '{time.isoformat()}Z'")
    return time


def parse_duration(typed: object) -> timedelta:
    """Read ``6 hours``, ``6h`` or ``1h 30min``; a ``timedelta`` passes through."""
    if isinstance(typed, timedelta):
        return typed
    text = str(typed).strip()
    if re.fullmatch(r"[\d.]+", text):
        raise ValueError(f"'{text}' needs a unit, such as '{text} hours' or '{text} minutes'")
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise ValueError(f"'{text}' is not a duration; write it like '6 hours', '90 min' or '1 day'")
    seconds = 0.0
    for amount, unit in re.findall(_PART, text):
        if unit == "M":
            raise ValueError(f"'{text}' could be minutes or months; write 'min', or use days")
        if unit.lower() not in _SECONDS:
            raise ValueError(f"'{unit}' is not a unit; use seconds, minutes, hours, days or weeks")
        seconds += float(amount) * _SECONDS[unit.lower()]
    if seconds > _LONGEST.total_seconds():
        raise ValueError(f"'{text}' is more than 100 years")
    return timedelta(seconds=seconds)


def describe_duration(duration: timedelta) -> str:
    """The duration in the largest unit that divides it, which ``parse_duration`` reads back."""
    total = duration.total_seconds()
    for unit, seconds in _UNITS.items():
        if total >= seconds and total % seconds == 0:
            return f"{total // seconds:.0f} {unit}{'' if total == seconds else 's'}"
    return f"{total:f}".rstrip("0").rstrip(".") + " seconds"
