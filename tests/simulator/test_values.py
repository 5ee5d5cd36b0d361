"""Attributes and their values."""

from datetime import UTC, datetime

import pytest

from airflow_provider_patterncache.simulator import Point, State
from tests.simulator.support import P1, P2, P3, at


def recorded(api, path=P1 + "|Flow", **query):
    return [item["Value"] for item in api.items(f"streams/{api.web_id(path)}/recorded", **query)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, ["Flow", "Rating", "Status"]),
        ({"searchFullHierarchy": True}, ["Flow", "High", "Rating", "Status"]),
        ({"showHidden": True, "nameFilter": "S*"}, ["Secret", "Status"]),
        ({"showExcluded": True, "startIndex": 3}, ["Unused"]),
        ({"valueType": "Int32"}, ["Rating"]),
    ],
)
def test_hidden_excluded_and_child_attributes_are_listed_on_request(api, query, expected):
    assert api.names(f"elements/{api.web_id(P1)}/attributes", **query) == expected


def test_an_association_that_is_not_simulated_is_refused(api):
    assert api.get(f"elements/{api.web_id(P1)}/attributes", associations="Security").status_code == 400
    assert api.get(api.below(), associations="DataReference").status_code == 400


def test_attribute_templates_show_inherited_and_nested_ones_on_request(api):
    [booster] = api.items(f"assetdatabases/{api.web_id()}/elementtemplates", query="Booster")
    route = f"elementtemplates/{booster['WebId']}/attributetemplates"
    assert api.names(route) == ["Stages"]
    assert api.names(route, showInherited=True, maxCount=2) == ["Flow", "Rating"]
    assert api.names(route, showInherited=True, showDescendants=True)[-1] == "High"
    assert api.names(route, showInherited=True, showDescendants=True, depthFirstTraverse=True)[1] == "High"


@pytest.mark.parametrize(
    ("value", "kind", "served", "good"),
    [
        (True, "Boolean", True, True),
        (7, "Int32", 7, True),
        ("Acme", "String", "Acme", True),
        (datetime(2024, 1, 1, tzinfo=UTC), "DateTime", at(0), True),
        (State("On", 1), "EnumerationValue", {"Name": "On", "Value": 1, "IsSystem": False}, True),
        (State("Bad", 307, True), "EnumerationValue", {"Name": "Bad", "Value": 307, "IsSystem": True}, False),
    ],
)
def test_a_static_value_takes_its_type_from_python(api, plant, value, kind, served, good):
    plant.set_attribute(P1, "New", value)
    route = f"attributes/{api.web_id(P1 + '|New')}"
    reply = api.json(f"{route}/value")
    assert (api.json(route)["Type"], reply["Value"], reply["Good"]) == (kind, served, good)


def test_setting_a_value_keeps_the_guid_and_unit_and_leaves_other_elements_alone(api, plant):
    changed, other = api.web_id(P1 + "|Rating"), api.web_id(P3 + "|Rating")
    plant.set_attribute(P1, "rating", 75)
    values = [item["Value"] for item in api.items("streamsets/value", webId=[changed, other])]
    assert [(each["Value"], each["UnitsAbbreviation"]) for each in values] == [(75, "kW"), (50, "kW")]


def test_a_deleted_attribute_takes_its_children_and_returns_as_a_new_one(api, plant):
    old = [api.web_id(P1 + "|Flow"), api.web_id(P1 + "|Flow|High"), api.web_id(P3 + "|Flow")]
    plant.delete_attribute(P1, "Flow")
    plant.set_attribute(P1, "Flow", Point())
    assert ["Object" in item for item in api.items("attributes/multiple", webId=old)] == [False, False, True]
    assert recorded(api, startTime=at(0)) == []


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"startTime": at(1), "endTime": at(3)}, [1, 2, 3]),
        ({"startTime": at(1, "00.0000001"), "endTime": at(3)}, [2, 3]),
        ({"startTime": at(3), "endTime": at(1)}, [3, 2, 1]),
        ({"startTime": at(1), "maxCount": 2}, [1, 2]),
        ({"startTime": at(1, "30"), "endTime": at(2, "30"), "boundaryType": "Outside"}, [1, 2, 3]),
        ({"startTime": "2024-01-01T01:04:00+01:00"}, [4]),
        ({}, []),
    ],
)
def test_a_recorded_read_honours_its_range(api, query, expected):
    assert recorded(api, **query) == expected


@pytest.mark.parametrize(
    "query", [{"startTime": "2024-01-01T00:00:00"}, {"filterExpression": "'.'>1"}, {"endTime": "soon"}]
)
def test_a_read_that_cannot_be_answered_faithfully_is_refused(api, query):
    assert api.get(f"streams/{api.web_id(P1 + '|Flow')}/recorded", **query).status_code == 400


def test_values_keep_seven_digits_their_order_and_their_quality(api, plant):
    plant.record(P2, "Flow", at(1, "00.1234567"), 9)
    plant.record(P2, "Flow", at(1, "00.1234567"), 8, good=False)
    plant.record(P2, "Flow", at(0, "00.500"), State("Shutdown", 254, system=True))
    values = api.items(f"streams/{api.web_id(P2 + '|Flow')}/recorded", startTime=at(0))
    assert [(each["Timestamp"], each["Good"]) for each in values] == [
        (at(0, "00.5"), False),
        (at(1, "00.1234567"), True),
        (at(1, "00.1234567"), False),
    ]


def test_a_stream_set_merges_repeats_and_truncates_each_stream_silently(api):
    flow, empty = api.web_id(P1 + "|Flow"), api.web_id(P2 + "|Flow")
    query = {"startTime": at(0), "maxCount": 2, "selectedFields": "Links;Items.Items.Value"}
    assert api.json("streamsets/recorded", webId=[flow, empty, flow], **query) == {
        "Links": {},
        "Items": [{"Items": [{"Value": 0}, {"Value": 1}]}, {"Items": []}],
    }


def test_the_current_value_is_the_latest_or_a_system_state(api):
    web_ids = [api.web_id(P1 + "|Flow"), api.web_id(P2 + "|Flow")]
    latest, never = (item["Value"] for item in api.items("streamsets/value", webId=web_ids))
    assert (latest["Value"], never["Value"]["Name"], never["Good"]) == (4, "Pt Created", False)
    assert api.items("streamsets/value", webId=web_ids, time=at(2, "30"))[0]["Value"]["Value"] == 2


def test_a_broken_point_is_gone_alone_and_an_error_value_in_a_set(api, plant):
    flow = api.web_id(P1 + "|Flow")
    plant.break_point(P1, "Flow")
    assert api.get(f"streams/{flow}/recorded").status_code == 410
    [value] = api.items("streamsets/recorded", webId=flow)[0]["Items"]
    assert (value["Value"], value["Good"], value["Errors"][0]["FieldName"]) == (None, True, "Value")
    assert "Errors" in api.items("streamsets/value", webId=flow)[0]["Value"]
