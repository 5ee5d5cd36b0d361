"""The PI Web API client: its connection, its limits, and AF changing or failing under it."""

import json
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
from airflow.providers.http.hooks.http import HttpHook
from airflow.sdk import Connection

from airflow_provider_patterncache import AssetFrameworkHook, TimeFramePattern
from airflow_provider_patterncache.exceptions import (
    ConfigurationError,
    EndpointError,
    HierarchyChangedError,
    LoginRefusedError,
    ResolutionError,
    UnavailableError,
)
from airflow_provider_patterncache.piwebapi.current import TimedValue
from airflow_provider_patterncache.piwebapi.endpoint import Endpoint
from airflow_provider_patterncache.piwebapi.replies import Items, interpret
from airflow_provider_patterncache.piwebapi.webids import element_id, id_only
from airflow_provider_patterncache.simulator import Behaviour, Fault, generate_plant
from tests.support.patterns import DATABASE, HALL, names, pattern, pump, pump_weather, pumps
from tests.support.replies import editing_replies
from tests.support.swagger import load_spec, shared_data


@pytest.mark.parametrize(
    ("fields", "url"),
    [
        ({"host": "pi"}, "https://pi/piwebapi"),
        ({"host": " PI.example.com/piwebapi/ "}, "https://pi.example.com/piwebapi"),
        ({"host": "https://pi/", "port": 443}, "https://pi/piwebapi"),
        ({"host": "https://pi/piwebapi", "port": 8443}, "https://pi:8443/piwebapi"),
        ({"host": "pi:8443"}, "https://pi:8443/piwebapi"),
        ({"host": "pi", "schema": "http"}, "http://pi/piwebapi"),
        ({"host": "http://[::1]:81/gate/piwebapi"}, "http://[::1]:81/gate/piwebapi"),
        ({"uri": "piwebapi://user:secret@pi:8443/gate%2Fpiwebapi"}, "https://pi:8443/gate/piwebapi"),
    ],
)
def test_an_address_as_people_type_it(fields, url):
    connection = (
        Connection.from_uri(fields["uri"], "c")
        if "uri" in fields
        else Connection(conn_id="c", conn_type="piwebapi", **fields)
    )
    assert Endpoint.from_connection(connection).url == url


@pytest.mark.parametrize(
    ("extra", "verify", "bundle"),
    [({}, True, None), ({"verify": None}, True, None), ({"verify": "false"}, False, None),
     ({"verify_ssl": "False"}, False, None), ({"verify": "/etc/ca.pem"}, True, "/etc/ca.pem")],
)  # fmt: skip
def test_tls_is_verified_unless_the_connection_says_otherwise(extra, verify, bundle):
    endpoint = Endpoint.from_connection(
        Connection(conn_id="c", conn_type="piwebapi", host="pi", extra=json.dumps(extra))
    )
    assert (endpoint.verify, endpoint.ca_bundle) == (verify, bundle)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"host": ""}, "its host must be like"),
        ({"host": "https://pi:1/piwebapi", "port": 2}, "port 1"),
        ({"host": "https://user:hunter2@pi"}, "holds a login"),
        ({"max_requests": "many"}, "'max_requests'"),
        ({"auth": "digest"}, "'auth'"),
        ({"auth": "basic"}, "needs the connection's Login"),
        ({"ca_bundle": "/no/such.pem"}, "does not exist"),
    ],
)
def test_a_connection_that_cannot_be_used_says_why(hook, connect, settings, said):
    connect(**settings)
    with pytest.raises(ConfigurationError, match=said) as raised:
        hook.matches(pumps(cache=None))
    assert "hunter2" not in str(raised.value)


def test_a_malformed_connection_is_not_called_undefined(hook, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_PIWEBAPI_DEFAULT", '{"host": ')
    with pytest.raises(ConfigurationError, match="neither a connection's JSON nor its URI"):
        hook.matches(pumps(cache=None))


def test_the_hook_is_an_http_hook_that_sends_no_extras(sim, connect):
    connect(client_secret="hush", timeout=5)
    hook = AssetFrameworkHook()
    assert isinstance(hook, HttpHook)
    assert hook.run("assetservers").json()["Items"][0]["Name"] == "AF01"
    assert hook.get("elements", path=rf"{DATABASE}\North")["Name"] == "North"
    assert "hush" not in str([request.headers for request in sim.log])


def test_test_connection(sim, connect):
    sim.login = ("üser", "pässword€")
    connect(login="üser", password="pässword€")
    assert AssetFrameworkHook().test_connection() == (True, f"Connected to {sim.url}. AF servers: AF01")
    for settings, said in (({"login": "üser"}, "login was refused"), ({"host": f"{sim.url}x"}, "")):
        connect(**settings)
        works, message = AssetFrameworkHook().test_connection()
        assert not works
        assert said in message


def test_basic_is_sent_on_every_request_though_negotiate_is_offered(hook, sim, connect):
    sim.login, sim.behaviour = ("user", "secret"), Behaviour(offer_negotiate=True)
    connect(login="user", password="secret")
    hook.build(pump_weather())
    assert {request.headers["Authorization"][:6] for request in sim.log if not request.in_batch} == {"Basic "}


def test_a_refused_login_is_tried_once(hook, sim, connect):
    sim.login = ("user", "secret")
    connect(login="user", password="wrong")
    with pytest.raises(LoginRefusedError):
        hook.build(pump_weather())
    assert sim.stats.requests == 1


@pytest.mark.parametrize(("settings", "most"), [({}, 4), ({"max_requests": 2}, 2)])
def test_pages_come_in_parallel_within_the_limit_on_kept_connections(hook, sim, connect, settings, most):
    sim.behaviour = Behaviour(request_latency=0.08)
    connect(page_size=3, **settings)
    assert hook.build(pump_weather()).matches == 20
    assert sim.stats.peak_concurrency == sim.stats.connections == most


def test_a_resolve_sees_a_change_made_just_before_it(hook, sim, plant):
    sim.behaviour = Behaviour(stale_until_no_cache=True)
    hook.build(pumps())
    plant.add_element(pump(11), template="Pump")
    sim.reset_stats()
    assert hook.build(pumps()).matches == 21
    assert ["Cache-Control" in request.headers for request in sim.log] == [True] + [False] * (len(sim.log) - 1)


def test_tied_names_and_a_low_cap_neither_skip_nor_repeat(hook, sim):
    sim.plant, sim.behaviour = generate_plant(400, 3), Behaviour(max_items=500, shuffle_name_ties=True)
    ids = [match["pump"].id for match in hook.matches(pump_weather(cache=None))]
    assert len(ids) == len(set(ids)) == 1200


def on_request(sim, wanted, change, times=1):
    """Change the plant just before a request whose query has these values."""
    left = [times]

    def before(request):
        if left[0] and all(request.query.get(name) == [value] for name, value in wanted.items()):
            left[0] -= 1
            change()

    sim.before_request = before
    return left


@pytest.mark.parametrize("change", ["delete", "add", "rename site", "rename hall", "rename region", "move site"])
@pytest.mark.parametrize("start", ["0", "8"])
@pytest.mark.parametrize("shape", ["under", "above", "child_of"])
def test_a_change_between_pages_or_listings_loses_no_match(hook, sim, plant, connect, change, start, shape):
    roles = {
        "under": {"up": {"template": "Site"}, "pump": {"under": "up", "template": "Pump"}},
        "child_of": {"up": {"name": "*Hall*"}, "pump": {"child_of": "up", "template": "Pump"}},
        "above": {"pump": {"template": "Pump"}, "up": {"above": "pump", "template": "Site"}},
    }[shape]
    connect(page_size=5, max_requests=1)
    first = min((element for element in plant.elements if element.name.startswith("Pump 0")), key=lambda e: e.id)
    changes = {
        "delete": lambda: plant.delete(first),
        "add": lambda: plant.add_element(pump(0), template="Pump", id="00000000-0000-0000-0000-000000000001"),
        "rename site": lambda: plant.rename(r"North\Site 001", "Riverside"),
        "rename hall": lambda: plant.rename(HALL, "Old Hall"),
        "rename region": lambda: plant.rename("North", "Highlands"),
        "move site": lambda: plant.move(r"North\Site 001", "South"),
    }
    left = on_request(sim, {"templateName": "Pump", "startIndex": start}, changes[change])
    during = [match.key for match in hook.matches(pattern(roles))]
    assert left == [0]
    assert sorted(during) == sorted(match.key for match in hook.matches(pattern(roles)))


def test_a_hierarchy_that_never_settles_is_an_error(hook, sim, plant, connect):
    connect(page_size=5, max_requests=1, retries=1)
    numbers = iter(range(1, 100))

    def add():
        number = next(numbers)
        plant.add_element(f"New {number}", template="Pump", id=f"00000000-0000-0000-0000-{number:012}")

    on_request(sim, {"startIndex": "4"}, add, times=99)
    with pytest.raises(HierarchyChangedError):
        hook.matches(pumps(cache=None))


@pytest.mark.parametrize("reuse_path", [False, True])
def test_an_element_renamed_after_the_search_keeps_its_own_attributes(hook, plant, reuse_path):
    expected = [match["pump"].attributes for match in hook.matches(pump_weather(), "live")]
    matches = hook.matches(pump_weather(), "live")
    plant.rename(pump(1), "Renamed")
    if reuse_path:
        plant.add_element(pump(1), template="Pump")
    assert [match["pump"].attributes for match in matches] == expected


FAULTS = {
    "429": {"kind": "status", "status": 429},
    "503": {"kind": "status", "status": 503},
    "html": {"kind": "html", "status": 200},
    "cut": {"kind": "cut"},
    "web exception": {"kind": "web_exception"},
    "web exception 404": {"kind": "web_exception", "status": 404},
    "empty": {"kind": "empty_object"},
    "stall": {"kind": "stall", "seconds": 1.5},
}
ROUTES = [r"^assetdatabases\?", "elementtemplates", "templateName=Pump", "attributes/multiple", "/value", "^batch"]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_request_is_retried_or_fails_but_is_never_a_short_list(hook, sim, connect, fault, route):
    wanted = pump_weather(cache=None)
    expected = list(hook.matches(wanted).rows())
    connect(retries=1, timeout=0.5 if fault == "stall" else 60)
    sim.inject(Fault(**FAULTS[fault], path=route))
    assert list(hook.matches(wanted).rows()) == expected
    sim.inject(Fault(**FAULTS[fault], path=route, times=None))
    with pytest.raises(UnavailableError):
        list(hook.matches(wanted))


@pytest.mark.parametrize("route", ["attributes/multiple", "streamsets/value"])
def test_one_failed_item_is_not_read_as_missing(hook, sim, route):
    wanted = pumps(cache=None, where={"Rating": {"gt": 0}})
    sim.inject(Fault("item_error", path=route, times=None))
    assert len(hook.matches(wanted)) == 20


@pytest.fixture
def spoil():
    with ExitStack() as stack:
        yield lambda edit: stack.enter_context(editing_replies(edit))


TIMED_OUT = {"Errors": [{"FieldName": "Value", "Message": ["[-10722] Timeout on PI RPC"]}]}


def test_a_value_that_could_not_be_read_is_not_one_of_bad_quality(hook, spoil):
    spoil(lambda found: "Good" in found and {**found, "Value": None, **TIMED_OUT})
    with pytest.raises(UnavailableError, match="Timeout on PI RPC"):
        hook.matches(pumps(cache=None, where={"Flow": {"gte": 0}}))


def test_an_ancestor_that_comes_with_errors_is_not_taken_for_one_with_a_single_parent(hook, spoil):
    spoil(
        lambda found: (
            found.get("Name") == "Pump Hall"
            and {**found, "Paths": None, "Errors": [{"FieldName": "Paths", "Message": ["Timeout"]}]}
        )
    )
    with pytest.raises(UnavailableError, match="Pump Hall"):
        hook.matches(pump_weather(cache=None))


def test_a_server_that_is_not_found_does_not_make_an_attribute_missing(hook, spoil):
    lost = {"Object": None, "Exception": {"Errors": ["Server not found"]}}
    spoil(lambda found: "Pump 0001|" in found.get("Identifier", "") and {**found, **lost})
    assert len(hook.matches(pumps(cache=None, where={"Rating": {"gt": 0}}))) == 20


def test_an_attribute_is_missing_whichever_status_says_so(hook, sim):
    sim.behaviour = Behaviour(not_found_status=400)
    sim.inject(Fault("item_error", path="attributes/multiple", times=None))
    assert len(hook.matches(pumps(cache=None, where={"Nothing": {"exists": False}}))) == 20


def test_a_point_is_read_as_a_stream_when_its_set_is_refused(hook, sim, plant):
    plant.break_point(pump(1), "Flow")
    sim.inject(Fault("status", status=409, path="streamsets/value", times=None))
    assert len(hook.matches(pumps(cache=None, where={"Flow": {"gte": -1e9}, "Rating": {"gt": 0}}))) == 19


@pytest.mark.parametrize("folds", [True, False])
def test_letter_case_outside_ascii_does_not_matter_whatever_the_server_does(hook, sim, plant, folds):
    sim.behaviour, seen = Behaviour(fold_non_ascii=folds), []
    for number, name in ((1, "É-1"), (2, "Ö-1")):
        plant.set_attribute(pump(number), "Débit", 5)
        plant.add_event_frame(name, "2020-01-01T00:00:00Z", "2020-01-01T01:00:00Z", elements=[pump(number)])
        plant.rename(pump(number), name)
    assert names(hook.matches(pumps(cache=None, name="é-*", where={"DÉBIT": 5}))) == ["É-1"]
    frames = TimeFramePattern(name="runs", database=DATABASE, frames={"element": "é-*", "name": "?-1"})
    hook.for_each(frames, lambda frame: seen.append(frame.name), consumer="c", start="2020-01-01T00:00Z")
    assert seen == ["É-1"]


def test_a_refused_batch_gives_the_servers_reason(hook, sim):
    sim.plant = generate_plant(1, 300)
    sim.inject(Fault("status", status=403, path="^batch"))
    with pytest.raises(LoginRefusedError, match="batch answered 403: The request failed on the server"):
        hook.matches(pumps(cache=None, where={"Rating": {"gt": 0}}))


def test_a_rate_limit_inside_batches_is_waited_out(hook, sim, connect):
    sim.plant = generate_plant(1, 300)
    sim.behaviour = Behaviour(rate_limit=40, rate_window=0.05, static_in_streamsets="omitted")
    connect(retry_delay=0.02, retries=8)
    assert len(hook.matches(pumps(cache=None, where={"Rating": {"gt": 0}}))) == 300
    assert any(request.status == 429 and request.in_batch for request in sim.log)


def test_retry_after_is_honoured(hook, sim, mocker):
    sleep = mocker.patch.object(time, "sleep")
    sim.inject(Fault("status", status=429, retry_after=7))
    hook.matches(pumps(cache=None))
    assert mocker.call(7) in sleep.call_args_list


def test_a_redirect_is_not_followed(hook, sim):
    sim.inject(Fault("redirect"))
    with pytest.raises(EndpointError, match="redirect"):
        hook.matches(pumps(cache=None))
    assert sim.stats.requests == 1


def test_every_request_fits_the_swagger_file(hook, sim, plant):
    spec = load_spec()
    sim.behaviour = Behaviour(static_in_streamsets="omitted")
    sim.inject(Fault("item_error", path="attributes/multiple"))
    matches = hook.matches(pump_weather(cache=None, root="North"))
    plant.rename(pump(1), "Renamed")
    assert len(names(matches)) == 10
    for roles, settings in (({"category": "Critical", "template": "Pump", "where": {"X": 1}}, {}), ({}, {"root": "X"})):
        with pytest.raises(ResolutionError):
            hook.matches(pattern({"p": roles}, **settings))
    with pytest.raises(ResolutionError):
        hook.matches(pattern({"p": {}}, database=r"\\AF01\X"))
    plant.delete_attribute(pump(2), "Flow")
    frames = TimeFramePattern(name="runs", database=DATABASE, frames={"template": "Pump Run", "element": "Pump*"})
    start = datetime.now(UTC) - timedelta(hours=2)
    for size in (1, 100):
        settings = {"frames": frames, "referencing": "pump", "chunk_size": size, "allow_missing": True}
        hook.for_each(pump_weather(cache=None), lambda values: None, consumer=f"c{size}", start=start, **settings)
    for request in sim.log:
        spec.check_request(request.method, request.path, request.query)
    assert len({"/".join(part for part in r.path.split("/") if len(part) < 22) for r in sim.log}) >= 17


def test_recorded_replies_are_read_as_they_were_meant():
    def read(name, shape):
        return interpret("GET", 200, shared_data(f"responses/{name}.json").read_bytes(), shape).items

    (database,) = read("assetdatabases", Items[dict])
    assert element_id(id_only(database["WebId"])) == "994e1f8d-9f26-4186-9f17-4f6258871a23"
    name = "2018-streamset-recorded-truncated"
    assert [len(stream.items) for stream in read(name, Items[Items[TimedValue]])] == [1000] * 6
    assert [len(id_only(stream["WebId"])) for stream in read(name, Items[dict])] == [71] * 6
    summary = json.loads(shared_data("responses/2023-streamset-summary-value-error.json").read_bytes())
    with pytest.raises(UnavailableError, match="Cannot do summary calculation"):
        interpret("GET", 200, json.dumps(summary["Items"][0]["Items"][0]["Value"]).encode(), TimedValue)
