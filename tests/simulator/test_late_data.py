"""The clock, and values that come late, change or go."""

from datetime import timedelta

import pytest

from airflow_provider_patterncache.simulator import Formula, Point, Simulator, Spoilt, State
from tests.simulator.support import P1, P2, P3, at, plain

FLOW = P2 + "|Flow"
HOUR = {"startTime": at(0), "endTime": at(59)}


def minutes(api, path=FLOW):
    return [int(each["Timestamp"][14:16]) for each in api.stream("recorded", path, **HOUR)]


@pytest.fixture
def computed(api, plant):
    plant.set_attribute(P2, "Flow", Point(around=80))
    api.set_clock(at(3, "30"))


def test_every_now_comes_from_the_clock(api, plant, computed):
    assert minutes(api) == [0, 1, 2, 3]
    assert api.items("assetservers")[0]["ServerTime"] == at(3, "30")
    assert api.values("recorded", startTime="*-2m") == [2, 3]
    assert api.json(f"streams/{api.web_id(FLOW)}/end")["Timestamp"] == at(3)
    assert len(plant.history(P2, "Flow", at(0), at(59))) == 4


def test_a_plant_follows_the_clock_of_the_simulator_that_took_it_last(api, plant, computed):
    Simulator(plant)
    assert len(plant.history(P2, "Flow", at(0), at(59))) == 59
    api.sim.plant = plant
    assert len(plant.history(P2, "Flow", at(0), at(2))) == 2


def test_computed_values_come_at_any_pace_and_equal_the_history(api, plant):
    plant.set_attribute(P2, "Flow", Point(around=80, every=0.5))
    served = api.stream("recorded", FLOW, startTime=at(0, "00.0000001"), endTime=at(0, "01.5"))
    assert [each["Timestamp"] for each in served] == [at(0, "00.5"), at(0, "01"), at(0, "01.5")]
    history = plant.history(P2, "Flow", at(0, "00.5"), at(0, "02"))
    assert [each["Value"] for each in served] == [event.value for event in history]
    assert all(64 <= event.value <= 96 for event in history)


def test_computed_states_take_turns(api, plant, computed):
    plant.set_attribute(P2, "Flow", Point(states=(State("Off", 0), State("On", 1))))
    assert api.values("recorded", FLOW, **HOUR) in (["Off", "On"] * 2, ["On", "Off"] * 2)
    attribute = api.json(f"attributes/{api.web_id(FLOW)}")
    assert (attribute["Type"], attribute["Step"]) == ("EnumerationValue", True)


def test_end_is_the_newest_value_or_a_system_state(api):
    assert [(each["Timestamp"], each["Value"]) for each in api.stream("end")] == [(at(4), 4)]
    assert api.values("end", FLOW) == ["Pt Created"]


def test_a_backwards_read_takes_the_newest_first(api):
    assert api.values("recorded", startTime=at(3, "30"), endTime="1970-01-01T00:00:00Z", maxCount=2) == [3, 2]
    assert api.values("recorded", startTime=at(3, "30"), endTime=at(1, "30"), boundaryType="Outside") == [4, 3, 2, 1]


def test_a_stall_holds_back_computed_and_recorded_values(api, plant, computed):
    plant.stall(P2, "Flow", at(1))
    plant.record(P2, "Flow", at(2, "30"), 7.0)
    assert (minutes(api), api.stream("end", FLOW)[0]["Timestamp"]) == ([0, 1], at(1))
    assert len(plant.history(P2, "Flow", at(0), at(59))) == 2
    plant.resume(P2, "Flow")
    assert minutes(api) == [0, 1, 2, 2, 3]


def test_a_delay_moves_with_the_clock(api, plant, computed):
    plant.delay(P2, "Flow", timedelta(minutes=2))
    assert minutes(api) == [0, 1]
    api.set_clock(at(4))
    assert minutes(api) == [0, 1, 2]


def test_compression_drops_a_snapshot_but_not_a_value_out_of_order(api, plant):
    plant.record(P2, "Flow", at(5), 5, compressible=True)
    plant.record(P2, "Flow", at(1), 1, compressible=True)
    assert minutes(api) == [1, 5]
    plant.record(P2, "Flow", at(6), 6)
    plant.record(P2, "Flow", at(7), 7, compressible=True)
    assert minutes(api) == [1, 6, 7]


def test_a_snapshot_stays_until_its_successor_arrives(api, plant):
    plant.record(P2, "Flow", at(5), 5, compressible=True)
    plant.stall(P2, "Flow", at(5))
    plant.record(P2, "Flow", at(6), 6)
    assert minutes(api) == [5]
    plant.resume(P2, "Flow")
    assert minutes(api) == [6]


@pytest.mark.parametrize("element", [P1, P2])
def test_recorded_and_computed_values_can_be_edited_and_erased(api, plant, computed, element):
    plant.edit(element, "Flow", at(1), -1.0)
    plant.erase(element, "Flow", plant.history(element, "Flow", at(2), at(3))[0].time)
    served = api.stream("recorded", f"{element}|Flow", startTime=at(0), endTime=at(3))
    assert [(each["Timestamp"], each["Substituted"]) for each in served] == [
        (at(0), False),
        (at(1), True),
        (at(3), False),
    ]
    assert served[1]["Value"] == -1
    with pytest.raises(KeyError, match="no value at"):
        plant.edit(element, "Flow", at(2), 0.0)


def test_quality_flags_and_large_integers_are_sent_exactly(api, plant):
    plant.record(P2, "Flow", at(0), 9007199254740993, questionable=True)
    plant.record(P2, "Flow", at(1), 9007199254740993, substituted=True)
    plant.record(P2, "Flow", at(2), 9007199254740993)
    served = [
        (each["Value"], each["Questionable"], each["Substituted"]) for each in api.stream("recorded", FLOW, **HOUR)
    ]
    assert served == [(2**53 + 1, True, False), (2**53 + 1, False, True), (2**53 + 1, False, False)]


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (
            "errors",
            '{"Timestamp":"%s","Value":null,"Good":true,"Errors":[{"FieldName":"Value","Message":["Calc Failed"]}]}',
        ),
        ("bare_nan", '{"Timestamp":"%s","Value":NaN,"Good":true}'),
        ("nan_text", '{"Timestamp":"%s","Value":"NaN","Good":true}'),
        ("no_timestamp", '[{"Value":0.0,"Good":true}]'),
    ],
)
def test_a_spoilt_value_claims_to_be_good(api, plant, kind, text):
    plant.record(P2, "Flow", at(0), Spoilt(kind))
    fields = "Items.Items.Timestamp;Items.Items.Value;Items.Items.Good"
    reply = api.get("streamsets/recorded", webId=api.web_id(FLOW), selectedFields=fields, **HOUR)
    assert text.replace("%s", at(0)) in reply.text
    assert not plant.history(P2, "Flow", at(0), at(1))[0].good


def test_an_attribute_can_read_another_point_and_go_back(api, plant):
    def point():
        found = api.items("attributes/multiple", webId=api.web_id(P1 + "|Flow"), associations="Paths;DataReference")
        return found[0]["Object"]["ConfigString"], found[0]["Object"]["DataReference"].get("PIPoint")

    _, own = point()
    plant.set_attribute(P1, "Flow", Point(tag="FT-2", step=True))
    plant.record(P1, "Flow", at(9), 9)
    config, other = point()
    assert (config, other["Path"], other["Step"]) == (r"\\AF01\FT-2", r"\\AF01\FT-2", True)
    assert other["WebId"] != own["WebId"]
    assert api.values("recorded", **HOUR) == [9]
    plant.set_attribute(P1, "Flow", Point(unit="m3/h"))
    assert (point()[1], api.values("recorded", **HOUR)) == (own, [0, 1, 2, 3, 4])
    plant.break_point(P1, "Flow")
    assert point()[1] is None


def test_attributes_with_one_tag_share_its_values(api, plant):
    for pump in (P2, P3):
        plant.set_attribute(pump, "Flow", Point(tag="Shared"))
    plant.record(P2, "Flow", at(1), 1)
    both = api.items("streamsets/value", webId=[api.web_id(FLOW), api.web_id(P3 + "|Flow")])
    assert [plain(each["Value"]) for each in both] == [1, 1]


def test_a_formula_has_a_value_at_each_inputs_events(api, plant):
    plant.set_attribute(P1, "Other", Point())
    plant.set_attribute(P1, "Ratio", Formula(("Flow", "Other", "Rating"), lambda a, b, c: a / b + c))
    plant.record(P1, "Other", at(0, "30"), 2)
    plant.record(P1, "Other", at(2), 0)
    plant.record(P1, "Other", at(3), 1, good=False)
    plant.record(P1, "Other", at(3, "30"), 3)
    expected = ["error", 50, 50.5, "error", "error", 51, pytest.approx(50 + 4 / 3)]
    assert api.values("recorded", P1 + "|Ratio", **HOUR) == expected
    assert api.values("recorded", P1 + "|Ratio", startTime=at(59), endTime=at(0)) == expected[::-1]
    assert api.stream("end", P1 + "|Ratio")[0]["Timestamp"] == at(4)
    assert api.json(f"attributes/{api.web_id(P1 + '|Ratio')}")["DataReferencePlugIn"] == "Formula"


@pytest.mark.parametrize("needs", ["Missing", "Result", "Flow"])
def test_a_formula_fails_on_a_missing_circular_or_broken_input(api, plant, needs):
    plant.break_point(P1, "Flow")
    plant.set_attribute(P1, "Result", Formula((needs,), lambda a: a))
    assert api.values("end", P1 + "|Result") == ["error"]


def test_what_is_sent_and_scanned_is_counted(api):
    def cost(read):
        api.sim.reset_stats()
        read()
        return api.sim.stats.values_sent, api.sim.stats.summaries_sent, api.sim.stats.values_scanned

    assert cost(lambda: api.stream("recorded", maxCount=3, **HOUR)) == (3, 0, 3)
    assert cost(lambda: api.stream("end")) == (1, 0, 0)
    assert cost(lambda: api.summaries(["Count", "Total"], at(1), at(9), calculationBasis="EventWeighted")) == (0, 2, 4)
    assert cost(lambda: api.summaries("Average", at(1, "30"), at(2, "30"))) == (0, 1, 3)


def test_scanning_costs_time(api):
    flow = api.web_id(P1 + "|Flow")
    api.behave(scan_latency=0.01)
    assert api.get(f"streams/{flow}/summary", **HOUR).elapsed.total_seconds() >= 0.05


def test_the_archive_times_out_on_too_many_values_in_one_request(api, plant, computed):
    api.behave(archive_max_values=5)
    flows = [api.web_id(P1 + "|Flow"), api.web_id(FLOW)]
    assert [api.get("streamsets/recorded", webId=each, **HOUR).status_code for each in (*flows, flows)] == [
        200,
        200,
        500,
    ]
    assert api.get("streamsets/recorded", webId=flows, maxCount=2, **HOUR).status_code == 200
    assert api.get("streamsets/summary", webId=flows, **HOUR).status_code == 500


def test_a_gateway_limits_the_query_but_not_in_a_batch_and_can_refuse_post(api):
    long = {"selectedFields": "Links" + ";x" * 50}
    api.behave(max_query_bytes=100)
    refused = api.get("assetservers", **long)
    assert (refused.status_code, refused.headers["Content-Type"][:9]) == (404, "text/html")
    assert api.batch(("assetservers", long))["0"]["Status"] == 200
    api.behave(refuse_post=True)
    refused = api.post_batch({})
    assert (refused.status_code, refused.headers["Content-Type"][:9], api.get("").ok) == (403, "text/html", True)
