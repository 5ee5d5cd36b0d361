"""Count and remember what the simulator is asked."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from airflow_provider_patterncache.simulator.api.messages import Request
from airflow_provider_patterncache.simulator.api.work import Work

_LOG_LENGTH = 5000


@dataclass
class Stats:
    """``items`` counts objects, or values in a recorded read. ``bytes_sent`` counts bodies only."""

    requests: int = 0
    sub_requests: int = 0
    items: int = 0
    bytes_sent: int = 0
    connections: int = 0
    peak_concurrency: int = 0
    values_sent: int = 0
    summaries_sent: int = 0
    values_scanned: int = 0


class Traffic:
    def __init__(self) -> None:
        self.stats = Stats()
        self.log: list[Request] = []
        self._lock = threading.Lock()
        self._in_flight = 0
        self._admitted: deque[float] = deque()

    def reset(self) -> None:
        with self._lock:
            self.stats = Stats()
            self.log.clear()

    def note_connection(self) -> None:
        with self._lock:
            self.stats.connections += 1

    def note_request(self, request: Request) -> None:
        with self._lock:
            if request.in_batch:
                self.stats.sub_requests += 1
            else:
                self.stats.requests += 1
            self.log.append(request)
            del self.log[:-_LOG_LENGTH]

    def note_reply(self, items: int, size: int) -> None:
        with self._lock:
            self.stats.items += items
            self.stats.bytes_sent += size

    def note_work(self, work: Work) -> None:
        with self._lock:
            self.stats.values_sent += work.values_sent
            self.stats.summaries_sent += work.summaries_sent
            self.stats.values_scanned += work.values_scanned

    @contextmanager
    def in_flight(self) -> Iterator[None]:
        with self._lock:
            self._in_flight += 1
            self.stats.peak_concurrency = max(self.stats.peak_concurrency, self._in_flight)
        try:
            yield
        finally:
            with self._lock:
                self._in_flight -= 1

    def admit(self, limit: int, window: float) -> bool:
        """Count a request against the rate limit, unless the window is already full."""
        with self._lock:
            now = time.monotonic()
            while self._admitted and self._admitted[0] <= now - window:
                self._admitted.popleft()
            if len(self._admitted) >= limit:
                return False
            self._admitted.append(now)
            return True
