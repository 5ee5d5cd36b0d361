"""Interpolated values. P1's flow is 0, 1, 2, 3 and 4, a minute apart."""

import pytest

from airflow_provider_patterncache.simulator import Point, State
from tests.simulator.support import P1, P2, at, plain


@pytest.mark.parametrize(
    ("start", "end", "query", "expected"),
    [
        (0, 3, {"interval": "90s"}, [0, 1.5, 3]),
        (0, 4, {"interval": "1.5m"}, [0, 1.5, 3]),
        (4, 0, {"interval": "90s"}, [3, 1.5, 0]),
        (0, 4, {"interval": "-90s"}, [1, 2.5, 4]),
        (1, 3, {"interval": "1m", "syncTime": at(9, "15")}, [1.25, 2.25]),
        (
            1,
            3,
            {"interval": "1m", "syncTime": at(9, "15"), "syncTimeBoundaryType": "Outside"},
            [0.25, 1.25, 2.25, 3.25],
        ),
        (1, 3, {"interval": "1h", "syncTime": at(9)}, []),
        (2, 59, {}, [2]),
    ],
)
def test_samples_lie_on_a_grid_that_includes_both_ends(api, start, end, query, expected):
    assert api.values("interpolated", startTime=at(start), endTime=at(end), **query) == expected
    alone = api.items(f"streams/{api.web_id(P1 + '|Flow')}/interpolated", startTime=at(start), endTime=at(end), **query)
    assert list(map(plain, alone)) == expected


def test_there_is_no_data_before_the_first_value_and_the_last_is_held_until_now(api):
    api.set_clock(at(10))
    moments = ["2023-12-31T23:59:59.9999999Z", at(0, "15"), at(10), at(10, "01")]
    assert api.values("interpolatedattimes", time=moments) == ["No Data", 0.25, 4, "No Data"]
    api.behave(after_snapshot="no_data")
    assert api.values("interpolatedattimes", time=[at(4), at(5)], sortOrder="Descending") == ["No Data", 4]


def test_stepped_digital_and_bad_values_are_held(api, plant):
    plant.set_attribute(P1, "Flow", Point(step=True))
    assert api.values("interpolatedattimes", time=at(1, "59")) == [1]
    for minute, value in enumerate((5.0, State("Shutdown", 254, system=True), State("On", 1), "text")):
        plant.record(P2, "Flow", at(minute), value)
    found = api.stream("interpolated", P2 + "|Flow", startTime=at(0, "30"), endTime=at(4), interval="1m")
    assert [(plain(each), each["Good"]) for each in found] == [
        (5, True),
        ("Shutdown", False),
        ("On", True),
        ("text", True),
    ]


@pytest.mark.parametrize(
    ("start", "interval", "zone", "second"),
    [
        ("2024-03-30T23:00:00Z", "1d", "Europe/Berlin", "2024-03-31T22:00:00Z"),
        ("2024-10-26T22:00:00Z", "1d", "Europe/Berlin", "2024-10-27T23:00:00Z"),
        ("2024-10-26T22:00:00Z", "24h", "Europe/Berlin", "2024-10-27T22:00:00Z"),
        ("2024-11-03T00:00:00+00:00", "1d", None, "2024-11-04T01:00:00Z"),
    ],
)
def test_a_day_follows_the_zones_clock_which_is_the_servers_by_default(api, start, interval, zone, second):
    found = api.stream(
        "interpolated", startTime=start, endTime="2024-11-05T00:00:00Z", interval=interval, timeZone=zone
    )
    assert found[1]["Timestamp"] == second


@pytest.mark.parametrize(("all_streams", "end", "status"), [(False, 4, 200), (False, 5, 400), (True, 2, 400)])
def test_more_samples_than_the_cap_are_refused(api, all_streams, end, status):
    flows = [api.web_id(f"{pump}|Flow") for pump in (P1, P2)]
    api.behave(max_items=5, cap_counts_all_streams=all_streams)
    reply = api.get("streamsets/interpolated", webId=flows, startTime=at(0), endTime=at(end), interval="1m")
    assert reply.status_code == status
