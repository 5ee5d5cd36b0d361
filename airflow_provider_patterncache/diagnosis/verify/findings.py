"""What a check found, and the requests that it may spend."""

from __future__ import annotations

import threading
from enum import StrEnum
from typing import NamedTuple

from airflow_provider_patterncache.exceptions import ConfigurationError


class Result(StrEnum):
    OK = "ok"
    DIFFERS = "differs"
    FAILED = "failed"
    NOT_SEEN = "not seen"


class Finding(NamedTuple):
    """``detail`` holds only our own words and counts, so that it can be published. Names and values are logged."""

    check: str
    result: Result
    detail: str

    @classmethod
    def of(cls, check: str, differing: int, compared: int, what: str) -> Finding:
        if not compared:
            return cls(check, Result.NOT_SEEN, f"no {what}")
        if differing:
            return cls(check, Result.DIFFERS, f"{differing:,} of {compared:,} {what}")
        return cls(check, Result.OK, f"{compared:,} {what}")


class OutOfRequestsError(ConfigurationError):
    """The next request would pass the stated number."""


class Budget:
    """A client's ``on_request``, which refuses the request that would be one too many."""

    def __init__(self, most: int) -> None:
        self.most, self.spent = most, 0
        self._lock = threading.Lock()

    @property
    def left(self) -> int:
        return self.most - self.spent

    def __call__(self, resource: str) -> None:
        with self._lock:
            if not self.left:
                raise OutOfRequestsError(f"it needs more than {self.most:,} requests; raise --requests")
            self.spent += 1
