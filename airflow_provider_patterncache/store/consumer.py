"""Everything that the store keeps for one consumer."""

from __future__ import annotations

from collections.abc import Iterable

from airflow_provider_patterncache.store.claim import Claim
from airflow_provider_patterncache.store.consumer_rows import ConsumerRows
from airflow_provider_patterncache.store.enrolment import Enrolments
from airflow_provider_patterncache.store.frames import Frames
from airflow_provider_patterncache.store.watermarks import Watermarks


class ConsumerStore:
    def __init__(self, rows: ConsumerRows) -> None:
        self._rows = rows
        self.enrolment = Enrolments(rows)
        self.watermarks = Watermarks(rows)
        self.frames = Frames(rows)

    def claim(self, keys: Iterable[str], holder: str, afresh: int, *, with_ledgers: bool, with_past: bool) -> Claim:
        return Claim(self._rows, keys, holder, afresh, with_ledgers=with_ledgers, with_past=with_past)
