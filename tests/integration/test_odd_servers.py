"""The client, against servers and gateways that differ from the usual."""

import pytest

from airflow_provider_patterncache import AssetFrameworkHook
from airflow_provider_patterncache.exceptions import UnavailableError
from airflow_provider_patterncache.piwebapi.replies import Items, Reply, TimedOutError, interpret
from airflow_provider_patterncache.simulator import Fault


def test_a_single_try_waits_out_a_rate_limit_and_nothing_else(sim, connect):
    connect(timeout=0.2)
    client = AssetFrameworkHook().client
    sim.inject(Fault("status", status=429, times=2))
    client.get_once("assetservers", Reply)
    assert client.requests_made == 3

    sim.inject(Fault("status", status=503))
    with pytest.raises(UnavailableError, match="503"):
        client.get_once("assetservers", Reply)
    sim.inject(Fault("stall", seconds=0.5))
    with pytest.raises(TimedOutError, match=r"within 0\.2 s"):
        client.get_once("assetservers", Reply)


def test_a_bare_nan_is_read_as_a_quoted_one():
    body = b'{"Items": [NaN, Infinity, -Infinity, "NaN", 9007199254740993]}'
    assert interpret("it", 200, body, Items).items == ["NaN", "Infinity", "-Infinity", "NaN", 9007199254740993]
    with pytest.raises(UnavailableError, match="a broken reply"):
        interpret("it", 200, body[:-5], Items)
