"""PI Web API's times: UTC text with up to seven decimals."""

from __future__ import annotations

import re
from datetime import datetime
from functools import lru_cache

from airflow_provider_patterncache.basics.clock import from_microseconds, to_microseconds


@lru_cache(maxsize=65_536)  # streams of one plant are often recorded at the same instants
def parse_time(text: str) -> tuple[int, datetime]:
    """Nanoseconds since 1970, and the time cut to microseconds."""
    time = datetime.fromisoformat(text)
    beyond = re.search(r"\.\d{6}(\d{1,3})", text)
    return to_microseconds(time) * 1000 + (int(beyond[1].ljust(3, "0")) if beyond else 0), time


def format_time(nanoseconds: int) -> str:
    """Always with ``Z``: the sources disagree on how a time with no zone is read."""
    return from_microseconds(nanoseconds // 1000).isoformat().replace("+00:00", "Z")
