"""The time, in one place, so that tests can move it."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

from airflow_provider_patterncache.exceptions import ConfigurationError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def now() -> datetime:
    return datetime.now(UTC)


def to_microseconds(time: datetime) -> int:
    """:raises ConfigurationError: the time has no zone."""
    if not isinstance(time, datetime) or time.utcoffset() is None:
        raise ConfigurationError(f"{time!r} must be a datetime with a time zone, such as tzinfo=UTC")
    # Not the operator: pendulum's subtraction goes through a float.
    return datetime.__sub__(time, _EPOCH) // _MICROSECOND


def from_microseconds(count: int) -> datetime:
    return _EPOCH + count * _MICROSECOND
