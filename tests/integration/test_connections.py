"""How the store's connection is chosen, fetched and given up on."""

import json

import pytest
from airflow.sdk import BaseHook

from airflow_provider_patterncache.environment.connections import store_url
from airflow_provider_patterncache.exceptions import ConfigurationError, StoreError
from airflow_provider_patterncache.store import sql
from tests.support.patterns import pump, pumps
from tests.support.servers import frozen_at


def test_on_kubernetes_a_sqlite_store_must_be_named(sim, monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    assert store_url().get_backend_name() == "sqlite"
    monkeypatch.delenv("AIRFLOW__PATTERNCACHE__STORE_CONN_ID")
    with pytest.raises(ConfigurationError, match=r"on Kubernetes.*store_conn_id"):
        store_url()


def test_an_iam_login_is_refused_by_name(sim, monkeypatch):
    connection = {"conn_type": "postgres", "host": "127.0.0.1", "extra": {"iam": True}}
    monkeypatch.setenv("AIRFLOW_CONN_PATTERNCACHE_TEST_STORE", json.dumps(connection))
    with pytest.raises(ConfigurationError, match="'patterncache_test_store' has the extra 'iam'"):
        store_url()


def test_many_lookups_fetch_the_connections_a_few_times_and_again_later(hook, mocker, travel):
    hook.build(pumps())
    fetch = mocker.spy(BaseHook, "get_connection")
    assert all(hook.lookup(pumps(), pump=pump(1)) for _ in range(100))
    assert fetch.call_count <= 4
    fetch.reset_mock()
    travel(minutes=1)
    hook.lookup(pumps(), pump=pump(1))
    assert fetch.call_count == 2


@pytest.mark.parametrize("both_stores", ["postgresql"], indirect=True)
def test_a_frozen_store_is_given_up_on_and_then_used_again(both_stores, hook, monkeypatch):
    monkeypatch.setattr(sql, "SILENCE_SECONDS", 1)
    hook.build(pumps())
    with frozen_at("patterncache_caches"), pytest.raises(StoreError, match="has not answered for 1 seconds"):
        hook.matches(pumps())
    assert len(list(hook.matches(pumps()))) == 20
