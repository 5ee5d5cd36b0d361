"""A PostgreSQL connection that gives up on a server that has stopped answering."""

from __future__ import annotations

import time
from collections.abc import Generator
from typing import Any

import psycopg


class WatchedConnection(psycopg.Connection[Any]):
    """A frozen server enforces no ``statement_timeout``, while its kernel still answers TCP keepalives."""

    silence_seconds: float

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._watched(gen), *args, **kwargs)

    def _watched(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg resumes an exchange several times a second, with what the socket is ready for, if anything."""
        try:
            awaited = next(exchange)
            heard_at = time.monotonic()
            while True:
                ready = yield awaited
                if ready:
                    heard_at = time.monotonic()
                elif time.monotonic() - heard_at > self.silence_seconds:
                    self.pgconn.finish()
                    raise psycopg.OperationalError(f"the server has not answered for {self.silence_seconds:g} seconds")
                awaited = exchange.send(ready)
        except StopIteration as finished:
            return finished.value
