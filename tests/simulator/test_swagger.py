"""The simulator agrees with the vendor's Swagger file, and the checker can tell."""

import json

import pytest

from airflow_provider_patterncache.simulator import VARIANTS, Behaviour, Fault, Static
from tests.simulator.support import DB, P1, P2, at
from tests.support.swagger import load_spec, shared_data


def every_route(api):
    database, pump = api.web_id(), api.web_id(P1)
    flow, broken, status = (api.web_id(path) for path in (f"{P1}|Flow", f"{P2}|Flow", f"{P1}|Status"))
    server = api.items("assetservers")[0]["WebId"]
    template = api.items(f"assetdatabases/{database}/elementtemplates", query="Booster")[0]["WebId"]
    window = {"startTime": at(0), "endTime": at(59)}
    frame = api.items(f"assetdatabases/{database}/eventframes", **window)[0]["WebId"]
    api.sim.plant.set_frame_attribute(api.sim.plant.event_frames[0], "Cause", Static("Jam", categories=("Notes",)))
    power = api.json("unitclasses", path=r"\\AF01\UOMDatabase\Power")["WebId"]
    watt = api.items(f"unitclasses/{power}/units")[-1]["WebId"]
    summary = {"summaryType": ["All", "TotalWithUOM"], "summaryDuration": "30m", "timeZone": "UTC", **window}
    return [
        ("", {}),
        ("assetservers", {}),
        ("assetservers", {"name": "AF01"}),
        ("assetservers", {"path": r"\\AF01"}),
        (f"assetservers/{server}", {}),
        (f"assetservers/{server}/assetdatabases", {}),
        ("assetdatabases", {"path": DB}),
        (f"assetdatabases/{database}", {}),
        (f"assetdatabases/{database}/elements", {"searchFullHierarchy": True, "associations": "Paths"}),
        (f"assetdatabases/{database}/elementtemplates", {}),
        (f"assetdatabases/{database}/elementcategories", {}),
        (f"assetdatabases/{database}/eventframes", window),
        (f"elementtemplates/{template}/attributetemplates", {"showInherited": True}),
        ("elements", {"path": f"{DB}\\{P1}"}),
        ("elements/multiple", {"webId": [pump, "nonsense"]}),
        (f"elements/{pump}", {}),
        (f"elements/{pump}/elements", {}),
        (f"elements/{pump}/attributes", {"associations": "Paths"}),
        (f"elements/{pump}/paths", {}),
        ("attributes", {"path": f"{DB}\\{P1}|Flow"}),
        ("attributes/multiple", {"webId": [flow, status]}),
        (f"attributes/{flow}", {}),
        (f"attributes/{status}/value", {}),
        ("streamsets/value", {"webId": [flow, broken, status, "nonsense"]}),
        ("streamsets/recorded", {"webId": [flow, broken, "nonsense"], **window}),
        (f"streams/{flow}/value", {}),
        (f"streams/{flow}/recorded", window),
        ("attributes/multiple", {"webId": [flow, broken, status], "associations": "Paths;DataReference"}),
        ("streamsets/end", {"webId": [flow, broken, status, "nonsense"]}),
        ("streamsets/summary", {"webId": [flow, broken, status, "nonsense"], **summary}),
        (f"streams/{flow}/end", {}),
        (f"streams/{flow}/summary", summary),
        ("eventframes/multiple", {"webId": [frame, "nonsense"]}),
        (f"eventframes/{frame}", {}),
        (f"eventframes/{frame}/attributes", {"categoryName": "Notes", "associations": "Paths"}),
        (f"assetdatabases/{database}/eventframeattributes", window),
        (
            f"assetdatabases/{database}/elementattributes",
            {"searchFullHierarchy": True, "associations": "DataReference"},
        ),
        (f"assetdatabases/{database}/attributecategories", {}),
        (f"streamsets/{frame}/value", {}),
        ("streamsets/interpolated", {"webId": [flow, broken, status], "interval": "30s", "timeZone": "UTC", **window}),
        ("streamsets/interpolatedattimes", {"webId": [flow, broken, status], "time": [at(1), at(2)]}),
        (f"streams/{flow}/interpolated", {"desiredUnits": "L/s", **window}),
        (f"streams/{flow}/interpolatedattimes", {"time": at(1)}),
        (f"assetservers/{server}/unitclasses", {}),
        ("unitclasses", {"path": r"\\AF01\UOMDatabase\Time"}),
        (f"unitclasses/{power}", {}),
        (f"unitclasses/{power}/units", {}),
        ("units", {"path": r"\\AF01\UOMDatabase\kilowatt"}),
        (f"units/{watt}", {}),
    ]


@pytest.mark.parametrize(
    "variant",
    ["default", "null_unused_fields=true", "null_for_empty=true", "seven_digit_times=true", "end_shape=value"],
)
def test_every_route_answers_as_the_swagger_file_says(api, plant, variant):
    spec = load_spec()
    plant.break_point(P2, "Flow")
    api.sim.behaviour = Behaviour() if variant == "default" else VARIANTS[variant]
    calls = every_route(api)
    for route, query in calls:
        spec.check_request("GET", route, query)
        reply = api.get(route, **query)
        assert reply.ok, (route, reply.text)
        assert reply.json().get("Items", True), route
        spec.check_reply("GET", route, reply.status_code, reply.json())
    spec.check_reply("POST", "batch", 207, api.batch(*calls))


def test_a_reply_that_fails_midway_still_fits(api):
    route = api.below()
    api.sim.inject(Fault("web_exception"))
    load_spec().check_reply("GET", route, 200, api.json(route))


@pytest.mark.parametrize(
    ("name", "route"),
    [
        ("assetdatabases.json", "assetservers/x/assetdatabases"),
        ("2018-streamset-recorded-truncated.json", "streamsets/recorded"),
        ("2023-streamset-summary-value-error.json", "streamsets/summary"),
    ],
)
def test_the_checker_accepts_real_replies(name, route):
    body = json.loads(shared_data(f"responses/{name}").read_text(encoding="utf-8-sig"))
    load_spec().check_reply("GET", route, 200, body)


def test_the_checker_ignores_case_and_allows_web_exception_on_any_reply():
    query = {
        "WEBID": ["a", "b"],
        "selectedFields": ["items.value.value.Name;Items.Value.Errors;WebException"],
    }
    load_spec().check_request("get", "StreamSets/Value", query)


@pytest.mark.parametrize(
    ("method", "route", "query", "complaint"),
    [
        ("GET", "elements/x/children", "", "no route"),
        ("PUT", "elements/multiple", "", "no route"),
        ("GET", "elements", "", "requires the parameter 'path'"),
        ("GET", "elements/x/elements", "pageSize=5", "no parameter 'pagesize'"),
        ("GET", "elements/x/elements", "maxCount=many", "type integer"),
        ("GET", "elements/x/elements", "searchFullHierarchy=1", "type boolean"),
        ("GET", "elements/x/elements", "maxCount=1&maxCount=2", "only once"),
        ("GET", "elements/x/elements", "selectedFields=Items.Id;Items.Parent", "Items.Parent"),
        ("GET", "elements/multiple", "selectedFields=Items.Id", "Items.Id"),
    ],
)
def test_the_checker_refuses_a_wrong_request(method, route, query, complaint):
    with pytest.raises(AssertionError, match=complaint):
        load_spec().check_request(method, route, query)


@pytest.mark.parametrize(
    ("status", "body", "complaint"),
    [
        (200, {"Items": [{"Parent": "x"}]}, "no field 'Parent'"),
        (200, {"Items": [{"HasChildren": 1}]}, "type boolean"),
        (200, {"Items": [{"Id": "7"}]}, "not a uuid"),
        (200, [], "not an object"),
        (207, {}, "does not answer 207"),
        (500, {"Items": []}, "not an error"),
    ],
)
def test_the_checker_refuses_a_wrong_reply(status, body, complaint):
    with pytest.raises(AssertionError, match=complaint):
        load_spec().check_reply("GET", "elements/x/elements", status, body)
