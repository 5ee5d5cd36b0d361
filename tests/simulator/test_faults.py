"""Injected faults, alone and inside a batch."""

import time

import pytest
import requests

from airflow_provider_patterncache.simulator import Fault
from tests.simulator.support import P1, P2, P3


def test_a_fault_skips_then_strikes_then_is_spent(api, sim):
    sim.inject(Fault("status", path="assetservers", skip=1, times=2, status=503))
    routes = ["assetservers", "", "assetservers", "assetservers", "assetservers"]
    assert [api.get(route).status_code for route in routes] == [200, 200, 503, 503, 200]


def test_a_lasting_fault_matches_the_decoded_query_until_cleared(api, sim):
    sim.inject(Fault("status", path=r"^assetservers\?path=\\\\AF01$", times=None, status=429, retry_after=2))
    assert [api.get("assetservers", path=r"\\AF01").headers["Retry-After"] for _ in range(3)] == ["2"] * 3
    sim.clear_faults()
    assert api.get("assetservers", path=r"\\AF01").ok


def test_html_can_come_with_a_200(api, sim):
    sim.inject(Fault("html", status=200))
    reply = api.get("assetservers")
    assert reply.status_code == 200
    assert reply.headers["Content-Type"].startswith("text/html")
    assert reply.text.startswith("<!DOCTYPE")


def test_a_cut_drops_the_connection_mid_body(api, sim):
    sim.inject(Fault("cut"))
    with pytest.raises(requests.exceptions.ChunkedEncodingError):
        api.get("assetservers")
    assert api.names("assetservers") == ["AF01"]


def test_a_web_exception_follows_part_of_the_items(api, sim):
    route = api.below()
    sim.inject(Fault("web_exception", status=502))
    body = api.json(route)
    assert (len(body["Items"]), list(body)[-1], body["WebException"]["StatusCode"]) == (
        1,
        "WebException",
        502,
    )


def test_a_stall_outlasts_a_timeout_without_holding_up_other_requests_or_stopping(api, sim):
    began = time.monotonic()
    sim.inject(Fault("stall", seconds=30))
    with pytest.raises(requests.ReadTimeout):
        api.session.get(sim.url, timeout=0.2)
    assert api.get("").ok
    sim.stop()
    assert time.monotonic() - began < 10


def test_an_empty_object_replaces_the_reply(api, sim):
    sim.inject(Fault("empty_object"))
    assert api.json("assetservers") == {}


def test_a_redirect_points_at_the_simulator_itself(api, sim):
    sim.inject(Fault("redirect"))
    reply = api.get("assetservers")
    assert (reply.status_code, reply.headers["Location"]) == (302, "/login")


@pytest.mark.parametrize(
    ("route", "mark", "status"),
    [
        ("attributes/multiple", "Exception", 207),
        ("streamsets/value", "WebException", 200),
        ("streamsets/recorded", "WebException", 200),
    ],
)
def test_an_item_error_waits_for_a_reply_with_items_and_spoils_one(api, sim, route, mark, status):
    sim.inject(Fault("item_error"))
    web_ids = [api.web_id(f"{pump}|Flow") for pump in (P1, P2, P3)]
    reply = api.get(route, webId=web_ids)
    assert reply.status_code == status
    assert [mark in item for item in reply.json()["Items"]] == [False, True, False]
    assert not any(mark in item for item in api.items(route, webId=web_ids))


def test_a_fault_strikes_inside_a_batch(api, sim):
    sim.inject(Fault("status", path="assetservers", skip=1, status=429, retry_after=1))
    replies = api.batch(*[("assetservers", {})] * 3)
    assert [reply["Status"] for reply in replies.values()] == [200, 429, 200]
    assert replies["1"]["Headers"]["Retry-After"] == "1"


def test_a_cut_inside_a_batch_cuts_the_whole_reply(api, sim):
    sim.inject(Fault("cut", path="assetservers"))
    with pytest.raises(requests.exceptions.ChunkedEncodingError):
        api.batch(("assetservers", {}))


def test_an_unknown_kind_is_refused():
    with pytest.raises(ValueError, match="'explode'"):
        Fault("explode")
