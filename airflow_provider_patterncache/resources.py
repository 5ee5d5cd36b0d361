"""What the use cases need from their surroundings. The hook supplies it from Airflow."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Protocol

from airflow_provider_patterncache.definitions.pattern import Definition
from airflow_provider_patterncache.piwebapi.client import Client
from airflow_provider_patterncache.piwebapi.database import AfDatabase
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

    def masked(self, text: str) -> str:
        """Without the secrets that Airflow hides in a task's log."""


def open_client(
    resources: Resources, pattern: Definition, max_requests: int | None = None, **observers: Callable[..., object]
) -> AbstractContextManager[Client]:
    """
    A client for the pattern's connection.

    :param max_requests: This task's portion of the connection's limit.
    :param observers: The client's ``on_request`` and ``on_reply``.
    """
    endpoint = resources.endpoint(pattern.conn_id)
    if max_requests:
        endpoint = endpoint.model_copy(update={"max_requests": min(max_requests, endpoint.max_requests)})
    return closing(Client(endpoint, **observers))


@contextmanager
def open_database(
    resources: Resources,
    pattern: Definition,
    max_requests: int | None = None,
    *,
    fresh: bool = True,
    **observers: Callable[..., object],
) -> Iterator[AfDatabase]:
    """The pattern's AF database, on a client of its own."""
    with open_client(resources, pattern, max_requests, **observers) as client:
        yield AfDatabase(client, pattern.database, fresh=fresh)
