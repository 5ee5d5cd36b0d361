"""The client, against servers and gateways that differ from the usual."""

import pytest

from airflow_provider_patterncache import AssetFrameworkHook
from airflow_provider_patterncache.exceptions import EndpointError, UnavailableError
from airflow_provider_patterncache.piwebapi.client import resource
from airflow_provider_patterncache.piwebapi.replies import Items, Reply, TimedOutError, interpret
from airflow_provider_patterncache.simulator import Behaviour, Fault, generate_plant
from tests.support.patterns import pump_weather, pumps

LONG_AGO = {"startTime": "1990-01-01T00:00:00.25Z", "endTime": "1990-01-01T00:00:00.5Z"}


@pytest.fixture
def client(connect):
    connect(retries=0)
    return AssetFrameworkHook().client


@pytest.fixture
def streams(sim, hook):
    """The WebIDs of 450 streams."""
    sim.plant = generate_plant(1, 450)
    found = [match["pump"].attributes["flow"].web_id for match in hook.matches(pumps(attributes={"flow": "Flow"}))]
    sim.reset_stats()
    return found


def stream_sets(streams):
    fields = "Items.WebId;Items.Items.Timestamp;Items.WebException;WebException"
    return [
        resource("streamsets/recorded", **LONG_AGO, selectedFields=fields, webId=streams[start : start + 50])
        for start in range(0, len(streams), 50)
    ]


def one_stream(web_id):
    return resource(f"streams/{web_id}/recorded", **LONG_AGO, selectedFields="Items.Timestamp;WebException")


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


@pytest.mark.parametrize("omits", [True, False])
def test_whether_empty_lists_are_left_out_of_stream_sets_is_learned_once(sim, streams, client, omits):
    sim.behaviour = Behaviour(omit_empty_items=omits)
    for wanted in stream_sets(streams):
        assert len(client.get_once(wanted, Items).items) == 50
        assert client.omits_empty_items == omits
    assert sim.stats.requests == 9 + omits


def test_an_empty_list_that_is_left_out_is_asked_for_again_only_once(sim, streams, client):
    sim.behaviour = Behaviour(omit_empty_items=True)
    assert [client.get(one_stream(web_id), Items).items for web_id in streams[:5]] == [[]] * 5
    assert len(sim.log) == 6
    replies = client.get_each(list(map(one_stream, streams)), Items, 150)
    assert [reply.items for reply in replies] == [[]] * 450
    assert len(sim.log) == 6 + 3 + 450


def test_a_batch_of_empty_lists_that_are_left_out_uses_up_no_retry(sim, streams, client):
    sim.behaviour = Behaviour(omit_empty_items=True)
    assert [reply.items for reply in client.get_each(list(map(one_stream, streams[:3])), Items, 3)] == [[]] * 3


@pytest.mark.parametrize("fault", ["empty_object", "web_exception", "cut"])
def test_a_failure_is_not_an_empty_list_on_a_server_that_leaves_those_out(sim, streams, client, fault):
    sim.behaviour = Behaviour(omit_empty_items=True, selection_hides_errors=True)
    client.get(one_stream(streams[0]), Items)
    assert client.omits_empty_items
    sim.inject(Fault(fault, times=None))
    for ask in (lambda wanted: client.get(wanted, Items), lambda wanted: client.get_each([wanted] * 2, Items, 2)):
        with pytest.raises(UnavailableError):
            ask(resource("assetservers", selectedFields="Items.Name;WebException"))


def test_a_limit_on_the_query_string_is_learned_once(sim, streams, client):
    sim.behaviour = Behaviour(max_query_bytes=2048)
    assert [len(client.get_once(wanted, Items).items) for wanted in stream_sets(streams)] == [50] * 9
    assert client.requests_made == 10
    assert "query string" in client.gateway_refusals[0]


def test_a_gateway_that_refuses_post_is_learned_once_and_named(hook, sim, connect, logs):
    connect(max_requests=1)
    expected = list(hook.matches(pump_weather()))
    sim.behaviour = Behaviour(refuse_post=True)
    sim.reset_stats()
    assert list(hook.matches(pump_weather())) == expected
    assert [request.method for request in sim.log].count("POST") == 1
    assert "a gateway refuses POST (status 403)" in logs.text


def test_a_gateway_that_leaves_no_way_through_is_not_taken_for_a_refused_login(hook, sim):
    sim.behaviour = Behaviour(refuse_post=True, max_query_bytes=2048)
    with pytest.raises(EndpointError, match=r"refuses a query string of [\d,]+ bytes \(status 404\) and POST"):
        hook.build(pumps(attributes={"flow": "Flow", "rating": "Rating"}))


def test_a_sessions_headers_are_sent_and_are_its_own(sim):
    hook = AssetFrameworkHook()
    for session in (hook.get_conn(headers={"X-Plant": "North"}), hook.get_conn()):
        session.get(f"{sim.url}/assetservers").raise_for_status()
    assert [request.headers["X-Plant"] for request in sim.log] == ["North", None]
    assert sim.stats.connections == 1
