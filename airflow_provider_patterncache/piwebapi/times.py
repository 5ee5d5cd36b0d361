"""PI Web API's times: UTC text with up to seven decimals."""

from __future__ import annotations

from airflow_provider_patterncache.basics.clock import from_microseconds

TICK = 100
"""The nanoseconds in the smallest time that AF keeps."""
ARCHIVE_TICK = 16_000
"""The archive rounds times to steps of just under this many nanoseconds."""


def format_time(nanoseconds: int) -> str:
    """Always with ``Z``: the sources disagree on how a time with no zone is read."""
    seconds, fraction = divmod(nanoseconds, 10**9)
    decimals = f".{fraction // TICK:07}".rstrip("0") if fraction >= TICK else ""
    return f"{from_microseconds(seconds * 10**6):%Y-%m-%dT%H:%M:%S}{decimals}Z"
