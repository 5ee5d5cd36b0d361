"""Finding and listing elements, templates and categories."""

from base64 import urlsafe_b64decode
from uuid import UUID

import pytest

from airflow_provider_patterncache.simulator.af import guids
from airflow_provider_patterncache.simulator.api import webids
from tests.simulator.support import DB, P1, P2, P3


def test_web_ids_match_one_from_a_real_server():
    server, database = (
        guids.spell(UUID(text).bytes)[1]
        for text in ("e2f22b33-1f36-4c54-af80-688b54b998bc", "994e1f8d-9f26-4186-9f17-4f6258871a23")
    )
    assert (
        webids.encode("F", webids.DATABASE, server, database, r"\\vm-ts-pi\Timeseer")
        == "F1RDMyvy4jYfVEyvgGiLVLmYvAjR9OmSafhkGfF09iWIcaIwVk0tVFMtUElcVElNRVNFRVI"
    )


@pytest.mark.parametrize(("route", "path", "length"), [("elements", P1, 48), ("attributes", f"{P1}|Flow", 71)])
def test_an_id_only_web_id_ends_with_the_guid_and_starts_the_full_one(api, route, path, length):
    web_id = api.web_id(path)
    item = api.json(f"{route}/{web_id}")
    assert len(web_id) == length
    assert str(UUID(bytes_le=urlsafe_b64decode(web_id[-22:] + "=="))) == item["Id"]
    assert item["WebId"].startswith("F" + web_id[1:])


@pytest.mark.parametrize(
    ("form", "after_rename", "after_replacement"),
    [
        ("Full", 200, 200),
        ("IDOnly", 200, 404),
        ("PathOnly", 404, 200),
        ("LocalIDOnly", 200, 404),
        ("DefaultIDOnly", 200, 404),
    ],
)
def test_each_form_of_web_id_survives_what_it_should(api, plant, form, after_rename, after_replacement):
    routes = [f"elements/{api.web_id(P3, form)}", f"attributes/{api.web_id(P3 + '|Flow', form)}"]
    plant.rename(P3, "Old")
    assert [api.get(route).status_code for route in routes] == [after_rename] * 2
    plant.delete(r"South\Old")
    plant.add_element(P3, "Pump")
    assert [api.get(route).status_code for route in routes] == [after_replacement] * 2


def test_awkward_names_resolve_in_any_case_alone_and_in_a_batch(api, plant):
    element = plant.add_element("Straße #2 & 50%+")
    query = {"PATH": r"\\af01\WATER\straße #2 & 50%+", "webidtype": "pathonly"}
    found = api.json("Elements", **query)
    assert (found["Id"], found["Path"]) == (element.id, element.path)
    assert api.batch(("elements", query))["0"]["Content"] == found
    assert api.json(f"elements/{found['WebId']}")["Id"] == element.id


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"templateName": "pump"}, [P1, P3, P2]),
        ({"templateName": "Booster"}, [P2]),
        ({"categoryName": "Critical Spares"}, [P1]),
        ({"nameFilter": "p-[!1]"}, [P2]),
        ({"nameFilter": "?o*h", "sortOrder": "descending"}, ["South", "North"]),
        ({"nameFilter": "P"}, []),
        ({"nameFilter": r"P-\*"}, []),
        ({"descriptionFilter": "second*"}, [P2]),
        ({"elementType": "Boundary"}, []),
    ],
)
def test_filters_narrow_a_search(api, query, expected):
    assert api.search(**query) == expected


def test_a_listing_holds_direct_children_under_their_primary_paths(api):
    assert api.names(api.below()) == ["Maintenance", "North", "South"]
    [pump] = api.items(api.below("Maintenance"), associations="Paths")
    assert pump["Path"] == f"{DB}\\{P1}"
    assert pump["Paths"] == [pump["Path"], rf"{DB}\Maintenance\P-1"]
    assert pump["CategoryNames"] == ["Critical Spares", "Rotating"]
    assert pump["HasChildren"]


def test_paths_can_be_relative(api):
    route = f"elements/{api.web_id(P1)}/paths"
    assert api.items(route, relativePath=DB) == [P1, r"Maintenance\P-1"]
    assert api.items(route, relativePath=DB + r"\Maintenance") == [None, "P-1"]


def test_pages_default_to_a_thousand_and_follow_changes(api, plant):
    for number in range(1001):
        plant.add_element(rf"Maintenance\Job {number:04}")
    route, query = api.below("Maintenance"), {"nameFilter": "Job*", "selectedFields": "Items.Name;Links"}
    first = api.json(route, **query)
    assert len(first["Items"]) == 1000
    last = api.session.get(first["Links"]["Next"]).json()
    assert last["Items"] == [{"Name": "Job 1000"}]
    assert set(last["Links"]) == {"First", "Previous", "Last"}
    plant.delete(r"Maintenance\Job 0000")
    assert api.items(route, startIndex=1000, **query) == []


def test_selected_fields_drop_the_rest_and_ignore_misspellings(api):
    body = api.json(api.below("South"), selectedFields="items.NAME;Items.Nmae;Items.Links.Self")
    assert body == {"Items": [{"Name": "P-1", "Links": {"Self": body["Items"][0]["Links"]["Self"]}}]}


@pytest.mark.parametrize(
    "query",
    [
        {"categoryName": "Missing"},
        {"templateName": "Missing"},
        {"maxCount": 150_001},
        {"maxCount": 0},
        {"startIndex": -1},
        {"sortField": "Path"},
        {"searchFullHierarchy": "yes"},
        {"webIdType": "Short"},
    ],
)
def test_a_bad_parameter_is_a_400(api, query):
    reply = api.get(api.below(), **query)
    assert (reply.status_code, list(reply.json())) == (400, ["Errors"])


@pytest.mark.parametrize(
    ("route", "status"),
    [
        ("points", 404),
        ("elements/search", 404),
        ("elements/x/security", 404),
        ("elements/x", 400),
        ("elements/P1Em!", 400),
        ("elements", 400),
        (r"elements?path=\\AF02\Water\North", 404),
        (r"assetdatabases?path=\\AF01\Gas", 404),
    ],
)
def test_what_does_not_exist_is_refused(api, route, status):
    assert api.get(route).status_code == status


def test_a_hidden_element_looks_deleted_while_its_children_stay(api, plant):
    routes = [f"elements/{api.web_id(P1)}", f"attributes/{api.web_id(P1 + '|Flow')}"]
    plant.hide(P1)
    assert [api.get(route).status_code for route in routes] == [404, 404]
    assert api.search("North") == [P1 + r"\Motor", P2]
    assert not api.json("elements", path=DB + r"\Maintenance")["HasChildren"]
    plant.show(P1)
    assert P1 in api.search("North")


def test_multiple_reports_each_item_alone(api):
    assert api.get("elements/multiple", webId=api.web_id(P1)).status_code == 200
    reply = api.get("elements/multiple", webId=api.web_id(P2), path=DB + r"\Missing")
    found, missing = reply.json()["Items"]
    assert reply.status_code == 207
    assert (found["IdentifierType"], found["Object"]["Name"]) == ("WebId", "P-2")
    assert missing["Identifier"] == DB + r"\Missing"
    assert "not found" in missing["Exception"]["Errors"][0]


def test_templates_are_cut_off_silently_but_found_by_query(api):
    route = f"assetdatabases/{api.web_id()}/elementtemplates"
    assert api.names(route, maxCount=2, startIndex=2) == ["Booster", "Pump"]
    assert api.items(route, query="run")[0]["InstanceType"] == "EventFrame"
    assert api.items(route, query="Boo*")[0]["BaseTemplate"] == "Pump"


def test_categories_are_declared_by_use(api, plant):
    plant.add_category("Idle")
    names = api.names(f"assetdatabases/{api.web_id()}/elementcategories")
    assert names == ["Audited", "Critical Spares", "Idle", "Rotating"]
