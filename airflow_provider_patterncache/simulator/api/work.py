"""What one request costs the archive."""

from collections.abc import Iterable
from itertools import islice

from airflow_provider_patterncache.simulator.af.archive import Event
from airflow_provider_patterncache.simulator.api.messages import ApiError
from airflow_provider_patterncache.simulator.behaviour import Behaviour


class ArchiveTimeoutError(ApiError):
    """The request needs more of the archive than ``archive_max_values`` allows."""


class Work:
    def __init__(self, behaviour: Behaviour) -> None:
        self.values_sent = 0
        self.summaries_sent = 0
        self.values_scanned = 0
        self._behaviour = behaviour
        self._collected = 0

    def scan(self, events: Iterable[Event], cost: int) -> list[Event]:
        """Take one stream's events, each of which stands for ``cost`` events in the archive."""
        limit = self._behaviour.archive_max_values
        allowed = limit - self._collected
        found = list(islice(events, allowed + 1) if limit and cost else events)
        if limit and len(found) * cost > allowed:
            self.values_scanned += allowed
            status = 502 if self._behaviour.archive_timeout == 502 else 500
            raise ArchiveTimeoutError(status, "[-10722] PINET: Timeout on PI RPC or System Call.")
        self._collected += len(found) * cost
        self.values_scanned += len(found) * cost
        return found

    def discard_results(self) -> None:
        self.values_sent = self.summaries_sent = 0
