"""Which DAGs have read each cache."""

from __future__ import annotations

from airflow_provider_patterncache.store.sql import Sql
from airflow_provider_patterncache.store.tables import readers


class Readers:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql
        self._noted: set[tuple[str, str]] = set()

    def note(self, pattern: str, dag_id: str) -> None:
        """A task may make thousands of lookups, so only a process's first one writes."""
        if (pattern, dag_id) not in self._noted:
            with self._sql.write() as connection:
                row = self._sql.insert(readers).values(pattern=pattern, dag_id=dag_id)
                connection.execute(row.on_conflict_do_nothing())
            self._noted.add((pattern, dag_id))
