"""Searching event frames."""

import pytest

from tests.simulator.support import P1, at


@pytest.fixture
def route(api):
    return f"assetdatabases/{api.web_id()}/eventframes"


@pytest.mark.parametrize(
    ("mode", "start", "end", "expected"),
    [
        ("Overlapped", 19, 31, ["Closed", "Open"]),
        ("Overlapped", 20, 30, []),
        ("StartInclusive", 10, 30, ["Closed"]),
        ("EndInclusive", 0, 20, ["Closed"]),
        ("EndInclusive", 20, 59, []),
        ("Inclusive", 10, 59, ["Closed"]),
        ("InProgress", 0, 59, ["Open"]),
        ("InProgress", 31, 59, []),
        ("ForwardFromStartTime", 11, None, ["Open"]),
        ("BackwardFromStartTime", 30, None, ["Open", "Closed"]),
        ("BackwardFromEndTime", 59, None, ["Closed"]),
        ("ForwardInProgress", 0, None, ["Open"]),
    ],
)
def test_each_search_mode_has_its_own_boundaries(api, route, mode, start, end, expected):
    assert api.names(route, searchMode=mode, startTime=at(start), endTime=end and at(end)) == expected


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"searchFullHierarchy": True, "sortField": "StartTime"}, ["Closed", "Child", "Open"]),
        ({"templateName": "Run"}, ["Closed"]),
        ({"categoryName": "Audited"}, ["Closed"]),
        ({"referencedElementNameFilter": "*2"}, ["Open"]),
        ({"referencedElementTemplateName": "Booster"}, ["Open"]),
        ({"startIndex": 1}, ["Open"]),
    ],
)
def test_filters_narrow_a_search(api, route, query, expected):
    assert api.names(route, startTime=at(0), **query) == expected


def test_a_directed_search_takes_no_end(api, route):
    assert api.get(route, searchMode="ForwardFromStartTime", endTime="*").status_code == 400


def test_a_range_may_be_empty_but_not_reversed(api, route):
    assert api.names(route, startTime=at(15), endTime=at(15)) == ["Closed"]
    assert api.get(route, startTime=at(15), endTime=at(14)).status_code == 400


def test_the_default_window_is_eight_hours_and_an_open_frame_ends_in_9999(api, plant, route):
    assert [(each["Name"], each["EndTime"]) for each in api.items(route)] == [("Open", "9999-12-31T23:59:59Z")]
    plant.close_event_frame(plant.event_frames[-1], at(40))
    assert api.items(route) == []


def test_a_frame_loses_its_reference_to_a_deleted_element(api, plant, route):
    assert api.items(route, startTime=at(0))[0]["RefElementWebIds"] == [api.web_id(P1, "Full")]
    plant.delete(P1)
    assert api.items(route, startTime=at(0))[0]["RefElementWebIds"] == []


def test_a_frame_keeps_its_guid_when_edited_and_takes_its_children_when_deleted(api, plant):
    closed, child, _ = plant.event_frames
    query = {"startTime": at(0), "searchFullHierarchy": True, "sortField": "StartTime", "webIdType": "IDOnly"}
    web_ids = [each["WebId"] for each in api.items(f"assetdatabases/{api.web_id()}/eventframes", **query)]
    plant.edit_event_frame(closed, name="Batch", start=at(5))
    found = api.json(f"eventframes/{web_ids[0]}")
    assert (found["Id"], found["Name"], found["StartTime"], found["EndTime"]) == (closed.id, "Batch", at(5), at(20))
    assert (
        api.items("eventframes/multiple", path=plant.path + r"\EventFrames[Batch]\Child")[0]["Object"]["Id"] == child.id
    )
    plant.edit_event_frame(closed, end=None)
    assert api.json(f"eventframes/{web_ids[0]}")["EndTime"].startswith("9999")
    plant.delete_event_frame(closed)
    assert ["Object" in each for each in api.items("eventframes/multiple", webId=web_ids)] == [False, False, True]
    assert api.get(f"eventframes/{web_ids[0]}").status_code == 404
    assert plant.add_event_frame("Closed", at(10)).id != closed.id
    with pytest.raises(KeyError):
        plant.close_event_frame(child, at(40))
