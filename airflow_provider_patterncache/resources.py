"""What the use cases need from their surroundings. The hook supplies it from Airflow."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Protocol

from airflow_provider_patterncache.definitions.pattern import Definition
from airflow_provider_patterncache.piwebapi.client import Client
from airflow_provider_patterncache.piwebapi.database import Database
from airflow_provider_patterncache.piwebapi.endpoint import Endpoint
from airflow_provider_patterncache.store.records import Origin
from airflow_provider_patterncache.store.store import Store


class Resources(Protocol):
    @property
    def store(self) -> Store: ...

    @property
    def origin(self) -> Origin:
        """The task that is running, if one is."""

    def endpoint(self, conn_id: str) -> Endpoint: ...

    def is_paused(self, dag_id: str) -> bool:
        """False where that cannot be known."""

    def measure(self, name: str, pattern: str, value: float | None = None) -> None:
        """Report a level to the metrics, or with no value count an event."""


@contextmanager
def open_database(
    resources: Resources, pattern: Definition, *, fresh: bool = True, max_requests: int | None = None
) -> Iterator[Database]:
    """The pattern's AF database. ``max_requests`` is this task's share of the connection's limit."""
    endpoint = resources.endpoint(pattern.conn_id)
    if max_requests:
        endpoint = endpoint.model_copy(update={"max_requests": min(max_requests, endpoint.max_requests)})
    with closing(Client(endpoint)) as client:
        yield Database(client, pattern.database, fresh=fresh)
