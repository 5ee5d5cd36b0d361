"""Everything that the store keeps for one consumer."""

from __future__ import annotations

from collections.abc import Iterable

import sqlalchemy as sa

from airflow_provider_patterncache.store.claim import Claim
from airflow_provider_patterncache.store.consumer_rows import ConsumerRows
from airflow_provider_patterncache.store.consumer_tables import consumers
from airflow_provider_patterncache.store.enrolment import Enrolments
from airflow_provider_patterncache.store.frames import Frames
from airflow_provider_patterncache.store.runs import Runs
from airflow_provider_patterncache.store.tables import metadata
from airflow_provider_patterncache.store.watermarks import Watermarks


class ConsumerStore:
    def __init__(self, rows: ConsumerRows) -> None:
        self._rows = rows
        self.enrolment = Enrolments(rows)
        self.watermarks = Watermarks(rows)
        self.frames = Frames(rows)
        self.runs = Runs(rows)

    def forget(self) -> None:
        """Delete all of it."""
        rows = self._rows
        with rows.writing() as connection:
            for table in metadata.tables.values():
                if "consumer_id" in table.c:
                    connection.execute(sa.delete(table).where(rows.own(table)))
            connection.execute(sa.delete(consumers).where(rows.is_consumer))

    def claim(self, keys: Iterable[str], holder: str, afresh: int, *, with_ledgers: bool, with_past: bool) -> Claim:
        return Claim(self._rows, keys, holder, afresh, with_ledgers=with_ledgers, with_past=with_past)
