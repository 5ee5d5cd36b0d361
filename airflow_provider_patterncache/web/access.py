"""Who is asking, and which DAGs they may read. The only module that uses Airflow's security API."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Annotated

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.core_api.security import GetUserDep, get_user
from fastapi import Depends

from airflow_provider_patterncache.caching.state import Status
from airflow_provider_patterncache.environment.dags import all_dag_ids

LOGIN_REQUIRED = Depends(get_user)


class Viewer:
    def __init__(self, user: GetUserDep) -> None:
        self._user = user
        self._readable = get_auth_manager().get_authorized_dag_ids(user=user)
        self._reads_everything = bool(self._readable) and self._readable >= all_dag_ids()

    def may_read(self, dag_id: str | None) -> bool:
        """What belongs to no DAG is for those who may read them all."""
        return self._reads_everything or dag_id in self._readable

    def may_read_any(self, dag_ids: Iterable[str]) -> bool:
        return self._reads_everything or not self._readable.isdisjoint(dag_ids)

    def may_edit(self, dag_id: str) -> bool:
        """Only to grey buttons out: Airflow itself checks each action."""
        return dag_id in self._editable

    @cached_property
    def _editable(self) -> set[str]:
        return get_auth_manager().get_authorized_dag_ids(user=self._user, method="PUT")

    def may_see(self, cache: Status) -> bool:
        """By the right to its DAG or, if it has none, to a DAG that reads it."""
        dag_id = cache.declared.dag_id
        return self.may_read(dag_id) if dag_id else self.may_read_any(cache.reader_dags)


CurrentViewer = Annotated[Viewer, Depends()]
