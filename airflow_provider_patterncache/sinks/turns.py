"""One writer at a time, for tables whose server cannot see to that."""

from __future__ import annotations

import hashlib
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager

from airflow_provider_patterncache.exceptions import ExportError
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.store.locks import Lock

WAIT_SECONDS = 600
"""How long a writer waits for its turn, or for a server's answer."""


@contextmanager
def turn(resources: Resources, table: str) -> Iterator[Lock]:
    """Hold the store's lock on the table of that name, once it is free."""
    lock = resources.store.lock(f"table {hashlib.sha256(table.encode()).hexdigest()}")
    started = time.monotonic()
    while (waited := time.monotonic() - started) < WAIT_SECONDS:
        with lock.held() as taken:
            if taken:
                yield lock
                return
        time.sleep(random.uniform(0.01, min(0.05 + waited / 4, 1)))
    raise ExportError(f"{table} cannot be written: other writers have kept it busy for {WAIT_SECONDS} seconds")
