"""Summaries, against values worked out by hand. P1's flow is 0, 1, 2, 3 and 4, a minute apart."""

from math import sqrt

import pytest

from airflow_provider_patterncache.simulator import Point, State
from tests.simulator.support import P1, P2, at, plain

FLOW = P2 + "|Flow"
SHUTDOWN = State("Shutdown", 254, system=True)
BY_EVENT = {"calculationBasis": "EventWeighted"}


def test_all_time_weighted_summaries_of_a_ramp(api):
    found = api.stream("summary", summaryType="All", startTime=at(0, "30"), endTime=at(3, "30"))
    assert {each["Type"]: plain(each["Value"]) for each in found} == pytest.approx(
        {
            "Total": 2 * 3 / 1440,
            "Average": 2,
            "Minimum": 0.5,
            "Maximum": 3.5,
            "Range": 3,
            "StdDev": 3 / sqrt(12),
            "PopulationStdDev": 3 / sqrt(12),
            "Count": 180,
            "PercentGood": 100,
        }
    )


def test_all_event_weighted_summaries_skip_bad_values(api, plant):
    plant.record(P1, "Flow", at(2, "30"), 99, good=False)
    assert api.summaries("All", at(1), at(3), **BY_EVENT) == pytest.approx([6, 2, 1, 3, 2, 1, sqrt(2 / 3), 3, 75])
    assert api.summaries(["Average", "StdDev"], at(1), at(1), **BY_EVENT) == [1, "error"]


def test_the_default_is_a_total_per_day_with_no_unit(api):
    route = f"streams/{api.web_id(P1 + '|Flow')}/summary"
    [total] = api.items(route, startTime=at(0), endTime=at(4))
    assert (total["Type"], total["Value"]["Value"], total["Value"]["UnitsAbbreviation"]) == (
        "Total",
        pytest.approx(8 / 1440),
        "",
    )
    [total] = api.items(route, startTime=at(0), endTime=at(4), summaryType="TotalWithUOM")
    assert (total["Value"]["Value"], total["Value"]["UnitsAbbreviation"]) == (pytest.approx(8 / 60), "m3")
    assert api.summaries("TotalWithUOM", at(0), at(4), P1 + "|Flow|High") == ["error"]


@pytest.mark.parametrize(
    ("step", "basis", "average"),
    [
        (False, "TimeWeighted", 2),
        (True, "TimeWeighted", 1.5),
        (True, "TimeWeightedContinuous", 2),
        (False, "TimeWeightedDiscrete", 1.5),
    ],
)
def test_time_weighting_follows_step_unless_told_otherwise(api, plant, step, basis, average):
    plant.set_attribute(P1, "Flow", Point(step=step))
    assert api.summaries("Average", at(0), at(4), calculationBasis=basis) == [average]


def test_a_total_is_scaled_up_to_cover_bad_time(api, plant):
    for minute, value in ((0, 12.0), (10, SHUTDOWN), (40, 12.0)):
        plant.record(P2, "Flow", at(minute), value)
    assert api.summaries(["Total", "PercentGood", "Count"], at(0), at(40), FLOW) == pytest.approx(
        [12 * 40 / 1440, 25, 600]
    )


@pytest.mark.parametrize(
    ("basis", "start", "end", "duration", "totals"),
    [
        ("", 1, 3, None, [6]),
        ("", 1, 3, "1m", [1, 2]),
        ("", 3, 1, "1m", [3, 2]),
        ("ExcludeMostRecentEvent", 1, 3, None, [3]),
        ("ExcludeEarliestEvent", 1, 3, None, [5]),
        ("ExcludeEarliestEvent", 1, 3, "60s", [2, 3]),
        ("IncludeBothEnds", 1, 3, "1m", [3, 5]),
        ("IncludeBothEnds", 0, 3, "-2m", [6]),
    ],
)
def test_which_events_on_a_bound_count(api, basis, start, end, duration, totals):
    query = {"calculationBasis": "EventWeighted" + basis, "summaryDuration": duration}
    assert api.summaries("Total", at(start), at(end), **query) == totals


def test_bounds_are_exact_to_the_seventh_digit(api):
    assert api.summaries(["Count", "Total"], at(1, "00.0000001"), at(3, "59.9999999"), **BY_EVENT) == [2, 5]


@pytest.mark.parametrize(
    ("time_type", "minutes"), [(None, [1, 3]), ("EarliestTime", [1, 1]), ("MostRecentTime", [9, 9])]
)
def test_an_extreme_is_stamped_with_its_own_time_by_default(api, plant, time_type, minutes):
    plant.edit(P1, "Flow", at(3), 30)
    found = api.stream(
        "summary", summaryType=["Average", "Maximum"], startTime=at(1), endTime=at(9), timeType=time_type
    )
    assert [each["Value"]["Timestamp"] for each in found] == [at(minute) for minute in minutes]


@pytest.mark.parametrize(
    ("start", "end", "duration", "zone", "hours"),
    [
        ("2024-03-29T23:00Z", "2024-04-01T22:00Z", "1d", "Europe/Berlin", [24, 23, 24]),
        ("2024-10-25T22:00Z", "2024-10-28T23:00Z", "1d", "Europe/Berlin", [24, 25, 24]),
        ("2024-10-25T22:00Z", "2024-10-28T23:00Z", "24h", "Europe/Berlin", [24, 24, 24]),
        ("2024-02-29T23:00Z", "2024-04-30T22:00Z", "1mo", "Europe/Berlin", [743, 720]),
        ("2024-03-10T00:00Z", "2024-03-12T00:00Z", "1d", "UTC", [24, 24]),
        ("2024-03-10T00:00Z", "2024-03-12T00:00Z", "1d", None, [23, 24]),
    ],
)
def test_days_follow_the_zones_clock_which_is_the_servers_by_default(api, plant, start, end, duration, zone, hours):
    plant.set_attribute(P1, "Flow", Point(around=80, every=3600, tag="Hourly"))
    plant.record(P2, "Flow", at(0), 48.0)
    query = {"summaryDuration": duration, "timeZone": zone}
    assert api.summaries("Count", start, end, **query, **BY_EVENT) == hours
    assert api.summaries("Total", start, end, FLOW, **query) == pytest.approx([2 * each for each in hours])


def test_a_digital_stream_supports_only_count(api, plant):
    plant.record(P2, "Flow", at(1), State("On", 1))
    assert api.summaries(["Total", "Count"], at(0), at(9), FLOW, **BY_EVENT) == ["error", 1]
    assert api.summaries("AllForNonNumeric", at(0), at(9), FLOW) == [480]
    assert api.stream("summary", FLOW, startTime=at(0))[0]["Value"]["Good"] is False


def test_a_broken_point_has_no_summary(api, plant):
    plant.break_point(P1, "Flow")
    assert api.summaries("Count", at(0), at(9)) == ["error"]
    assert api.get(f"streams/{api.web_id(P1 + '|Flow')}/summary").status_code == 410


@pytest.mark.parametrize(
    "query",
    [
        {"summaryType": "Median"},
        {"summaryDuration": "0s"},
        {"summaryDuration": "1.5d"},
        {"summaryDuration": "1ms"},
        {"summaryDuration": "99999y"},
        {"timeZone": "Mars/Olympus"},
        {"filterExpression": "'.'>1"},
    ],
)
def test_a_wrong_or_too_large_request_is_refused(api, query):
    assert api.get("streamsets/summary", webId=api.web_id(FLOW), **query).status_code == 400
