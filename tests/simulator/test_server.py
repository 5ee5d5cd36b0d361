"""The HTTP server: login, limits, batches, latency and counts."""

import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
import requests
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from airflow_provider_patterncache.simulator import Simulator, Stats
from tests.simulator.support import P1, Caller, at


def test_only_the_right_login_gets_in(api, sim):
    sim.login = ("user", "secret")
    statuses = []
    for api.session.auth in (None, ("user", "wrong"), ("user", "secret")):
        statuses.append(api.get("").status_code)
    assert statuses == [401, 401, 200]
    assert api.batch(("assetservers", {}))["0"]["Status"] == 200


def test_a_post_needs_the_csrf_header(api, sim):
    assert api.session.post(f"{sim.url}/batch", json={}).status_code == 403
    assert api.post_batch({}).status_code == 207
    assert api.get("batch").status_code == 405


@pytest.mark.parametrize(
    "entry",
    [
        "text",
        {"Resource": "http://127.0.0.1/piwebapi"},
        {"Method": "GET", "Resource": "assetservers"},
        {"Method": "GET", "Resource": "http://127.0.0.1/piwebapi", "ParentIds": ["other"]},
    ],
)
def test_a_malformed_or_dependent_batch_is_refused(api, entry):
    assert api.post_batch({"one": entry}).status_code == 400


def test_long_urls_are_refused_except_inside_a_batch(api):
    query = {"webId": [api.web_id(P1)] * 400, "selectedFields": "Items.Identifier"}
    assert api.get("elements/multiple", **query).status_code == 414
    assert len(api.batch(("elements/multiple", query))["0"]["Content"]["Items"]) == 400
    assert "Invalid URL" in api.get("elements/" + "x" * 261).text


def test_a_long_body_is_refused_and_the_connection_lives_on(api, sim):
    api.behave(max_body_bytes=1000)
    assert api.post_batch({"padding": "x" * 200_000}).status_code == 413
    assert api.get("").ok
    assert sim.stats.connections == 1


def test_more_than_max_items_is_refused_and_not_clamped(api):
    api.behave(max_items=2)
    assert len(api.items(api.below(), maxCount=2)) == 2
    assert "greater than the maximum allowed (2)" in api.get(api.below(), maxCount=3).text
    assert api.get("elements/multiple", webId=["a", "b", "c"]).status_code == 400


def test_the_rate_limit_counts_sub_requests_and_lifts_after_its_window(api):
    api.behave(rate_limit=3, rate_window=0.3)
    assert [reply["Status"] for reply in api.batch(*[("", {})] * 3).values()] == [200, 200, 429]
    time.sleep(0.3)
    assert api.get("").ok


@pytest.mark.parametrize(
    ("setting", "times_paid"),
    [("request_latency", 1), ("item_latency", 3), ("offset_latency", 4), ("paths_latency", 3)],
)
def test_latency_is_slept(api, setting, times_paid):
    route = api.below()
    api.behave(**{setting: 0.03})
    reply = api.get(route, searchFullHierarchy=True, startIndex=4, associations="Paths")
    assert reply.elapsed.total_seconds() >= 0.03 * times_paid


def test_parallel_requests_overlap(api, sim):
    api.behave(request_latency=0.4)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: Caller(sim).get("").ok, range(4)))
    assert sim.stats.peak_concurrency == 4


def test_stats_and_log_account_for_every_request(sim):
    flow = Caller(sim).web_id(P1 + "|Flow")
    sim.reset_stats()
    api = Caller(sim)
    sizes = []
    api.session.hooks["response"].append(lambda reply, **_: sizes.append(len(reply.content)))
    api.get("streamsets/recorded", webId=flow, startTime=at(0))
    api.batch(("assetservers", {"webIdType": "IDOnly"}), ("points", {}))
    assert sim.stats == Stats(
        requests=2,
        sub_requests=2,
        items=6,
        bytes_sent=sum(sizes),
        connections=1,
        peak_concurrency=1,
        values_sent=5,
        values_scanned=5,
    )
    assert [(each.method, each.path, each.status, each.in_batch) for each in sim.log[1:]] == [
        ("POST", "batch", 207, False),
        ("GET", "assetservers", 200, True),
        ("GET", "points", 404, True),
    ]
    assert sim.log[1].headers["x-requested-with"] == "tests"
    assert sim.log[2].query == {"webIdType": ["IDOnly"]}


def test_the_log_is_bounded(api, sim):
    api.batch(*[("missing", {})] * 5100)
    assert (sim.stats.sub_requests, len(sim.log)) == (5100, 5000)


def test_a_hook_can_change_the_plant_between_sub_requests(api, sim, plant):
    route = api.below()
    sim.before_request = lambda request: request.query.get("startIndex") and plant.delete("Maintenance")
    pages = api.batch((route, {"maxCount": 1}), (route, {"maxCount": 1, "startIndex": 1}))
    assert [page["Content"]["Items"][0]["Name"] for page in pages.values()] == ["Maintenance", "South"]


def test_a_failing_hook_is_reported_to_the_client(api, sim):
    sim.before_request = lambda request: 1 / 0
    reply = api.get("")
    assert reply.status_code == 500
    assert "ZeroDivisionError" in reply.text


def test_stopping_drops_open_connections_and_a_restart_keeps_the_address(api, sim):
    url = sim.url
    assert api.get("").ok
    sim.stop()
    with pytest.raises(requests.ConnectionError):
        api.get("")
    assert sim.start().url == url
    assert api.get("").ok


def test_tls_is_served_after_a_client_has_refused_the_certificate(plant, tmp_path):
    pem = tmp_path / "server.pem"
    pem.write_bytes(self_signed_certificate())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with Simulator(plant, tls=context) as sim:
        api = Caller(sim)
        with pytest.raises(requests.exceptions.SSLError):
            api.get("")
        api.session.verify = str(pem)
        assert api.json("")["Links"]["Self"].startswith("https://127.0.0.1:")


def test_the_simulator_loads_nothing_else_from_the_package():
    code = (
        "import sys, airflow_provider_patterncache; by_the_package = set(sys.modules);"
        "import airflow_provider_patterncache.simulator; print(*sys.modules.keys() - by_the_package)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    ours = {name.split(".")[1] for name in loaded.split() if name.startswith("airflow_provider_patterncache.")}
    assert ours == {"simulator"}


def self_signed_certificate():
    key = ec.generate_private_key(ec.SECP256R1())
    name, now = x509.Name.from_rfc4514_string("CN=simulator"), datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private + certificate.public_bytes(pem)
