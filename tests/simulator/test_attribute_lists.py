"""Attributes by category, in bulk, and on event frames."""

import pytest

from airflow_provider_patterncache.simulator import Point, Static, load_export
from tests.simulator.support import P1, P2, at, plain
from tests.support.swagger import shared_data


@pytest.fixture
def bulk(api, plant):
    plant.set_attribute(P2, "Speed", Point(categories=("Real-Time Data",)))
    plant.set_attribute("North", "Code", "N")
    return f"assetdatabases/{api.web_id()}/elementattributes"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"searchFullHierarchy": False}, ["Code"]),
        ({"attributeCategory": "real-time data"}, ["Speed"]),
        ({"elementTemplate": "Booster", "attributeNameFilter": "S*"}, ["Speed", "Stages", "Status"]),
        ({"elementCategory": "Critical Spares", "attributeType": "Double"}, ["Flow", "High"]),
        ({"elementNameFilter": "P-1", "startIndex": 1, "maxCount": 3}, ["Flow", "High", "High"]),
        (
            {"elementDescriptionFilter": "Second*", "attributeType": "Int32", "sortOrder": "Descending"},
            ["Stages", "Rating"],
        ),
    ],
)
def test_attributes_are_listed_across_elements(api, bulk, query, expected):
    assert api.names(bulk, **{"searchFullHierarchy": True, **query}) == expected


def test_the_bulk_list_follows_changes(api, plant, bulk):
    assert api.names(bulk) == ["Code"]
    plant.hide("North")
    assert api.names(bulk) == []


def test_an_elements_attributes_can_be_chosen_by_category(api, bulk):
    route = f"elements/{api.web_id(P2)}/attributes"
    assert [each["CategoryNames"] for each in api.items(route, categoryName="Real-Time Data")] == [["Real-Time Data"]]
    assert api.get(route, categoryName="Unknown").status_code == 400


@pytest.fixture
def downtime(plant):
    attributes = {"Cause": "Unknown", "Lost": Static(0.0, "m3"), "Last Flow": Point(tag="FT-1")}
    plant.add_template("Downtime", instance_type="EventFrame", attributes=attributes)
    plant.set_attribute(P1, "Flow", Point(tag="FT-1"))
    for minute in (41, 46):
        plant.record(P1, "Flow", at(minute), minute)
    return plant.add_event_frame("Stop", at(40), at(45), "Downtime", attributes={"Cause": "Jam"})


def test_a_frame_has_its_templates_attributes_and_its_own_values(api, plant, downtime):
    plant.set_frame_attribute(downtime, "Lost", 2.5)
    [frame] = api.items(f"assetdatabases/{api.web_id()}/eventframes", startTime=at(0), templateName="Downtime")
    assert api.names(f"eventframes/{frame['WebId']}/attributes") == ["Cause", "Last Flow", "Lost"]
    values = [each["Value"] for each in api.items(f"streamsets/{frame['WebId']}/value")]
    assert [(plain(each), each["UnitsAbbreviation"]) for each in values] == [("Jam", ""), (41, ""), (2.5, "m3")]


@pytest.mark.parametrize("form", ["Full", "IDOnly", "PathOnly"])
def test_a_frames_attribute_is_read_by_its_web_id_until_the_frame_is_deleted(api, plant, downtime, form):
    route = f"assetdatabases/{api.web_id()}/eventframeattributes"
    assert api.items(route, startTime=at(45)) == api.items(route, startTime=at(0), eventFrameTemplate="Run") == []
    [cause] = api.items(route, startTime=at(0), attributeNameFilter="Cause", webIdType=form)
    assert cause["Path"] == plant.path + r"\EventFrames[Stop]|Cause"
    assert api.items("streamsets/value", webId=cause["WebId"])[0]["Value"]["Value"] == "Jam"
    assert api.json(f"attributes/{cause['WebId']}/value")["Value"] == "Jam"
    plant.delete_event_frame(downtime)
    assert api.get(f"attributes/{cause['WebId']}").status_code == 404


def test_an_export_brings_its_frames_captured_values_and_their_categories(api):
    api.sim.plant = load_export(shared_data("af-xml/building-event-frames.xml"))
    api.behave(static_in_streamsets="conflict")
    route = f"assetdatabases/{api.web_id()}/eventframeattributes"
    query = {"startTime": "2000-01-01T00:00:00Z", "attributeCategory": "Start Time Values"}
    assert len(api.items(route, selectedFields="Items.Id", **query)) == 194 * 5
    found = api.items(route, eventFrameNameFilter="*4-15 - 2020-03-26 03:51:17.131", **query)[:2]
    assert [each["DataReferencePlugIn"] for each in found] == ["PI Point", "String Builder"]
    values = [each["Value"] for each in api.items("streamsets/value", webId=[each["WebId"] for each in found])]
    assert [(each["Value"], each["UnitsAbbreviation"]) for each in values] == [
        (20.399990081787109, "%"),
        ("VAVCO 4-15", ""),
    ]
    assert values[0]["Timestamp"] == "2020-03-26T10:51:17.1318511Z"
