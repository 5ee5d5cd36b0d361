"""A pytest plugin for testing your own DAGs and patterns against the simulator."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from airflow_provider_patterncache.simulator import Plant, Simulator


@pytest.fixture
def pi_plant() -> Plant:
    """What ``pi_simulator`` serves. Override it to serve your own plant, or ``load_export(...)``."""
    from airflow_provider_patterncache.simulator import generate_plant

    return generate_plant(sites=2, pumps=10)


@pytest.fixture
def pi_simulator(
    pi_plant: Plant, monkeypatch: pytest.MonkeyPatch, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Simulator]:
    """A running simulator as the connection ``piwebapi_default``, with an empty store of its own."""
    from airflow_provider_patterncache.simulator import Simulator
    from airflow_provider_patterncache.store.store import close_stores

    store = {"conn_type": "sqlite", "host": str(tmp_path_factory.mktemp("patterncache") / "store.db")}
    monkeypatch.setenv("AIRFLOW_CONN_PATTERNCACHE_TEST_STORE", json.dumps(store))
    monkeypatch.setenv("AIRFLOW__PATTERNCACHE__STORE_CONN_ID", "patterncache_test_store")
    monkeypatch.setenv("AIRFLOW__CORE__EXECUTOR", "LocalExecutor")
    with Simulator(pi_plant) as simulator:
        connection = {"conn_type": "piwebapi", "host": simulator.url, "extra": {"retry_delay": 0.01, "proxy": "none"}}
        monkeypatch.setenv("AIRFLOW_CONN_PIWEBAPI_DEFAULT", json.dumps(connection))
        yield simulator
    close_stores()
