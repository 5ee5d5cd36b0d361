"""Times as ticks of 100 ns since 1970, because PI keeps one digit more than ``datetime`` does."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

SECOND = 10_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FRACTION = re.compile(r"\.(\d{1,7})(?!\d)")

Time = datetime | str | int
Clock = Callable[[], datetime]


def real_time() -> datetime:
    return datetime.now(UTC)


def to_ticks(moment: Time) -> int:
    """Convert an aware datetime, or ISO text with a zone and up to seven fractional digits. Ticks pass through."""
    if isinstance(moment, int):
        return moment
    fraction = 0
    if isinstance(moment, str):
        if digits := _FRACTION.search(moment):
            fraction = int(digits[1].ljust(7, "0"))
        moment = datetime.fromisoformat(_FRACTION.sub("", moment))
    if moment.tzinfo is None:
        raise ValueError(f"the time {moment} has no zone")
    return (moment - EPOCH) // timedelta(microseconds=1) * 10 + fraction


def to_text(ticks: int, padded: bool = False) -> str:
    """Write a UTC time, without the fraction's trailing zeros unless ``padded``."""
    seconds, fraction = divmod(ticks, SECOND)
    whole = (EPOCH + timedelta(0, seconds)).isoformat()[:19]
    if padded:
        return f"{whole}.{fraction:07}Z"
    return f"{whole}.{fraction:07}".rstrip("0") + "Z" if fraction else whole + "Z"


END_OF_TIME = to_ticks("9999-12-31T23:59:59Z")
