"""The generated plant."""

from collections import Counter

import pytest

from airflow_provider_patterncache.simulator import generate_plant, generate_plant_of
from tests.simulator.support import at

PUMP = r"South\Site 002\Pump Hall\Pump 0001"


@pytest.fixture
def plant():
    return generate_plant(sites=3, pumps=20)


def test_the_plant_has_the_documented_shape(api):
    everything = api.items(api.below(), searchFullHierarchy=True)
    assert Counter(each["TemplateName"] for each in everything) == {
        "Region": 2,
        "Site": 3,
        "Weather Station": 3,
        "": 4,
        "Pump": 48,
        "Booster Pump": 12,
        "Motor": 15,
    }
    assert api.names(api.below("North")) == ["Site 001", "Site 003"]
    assert len(api.search(categoryName="Critical")) == 6
    assert len(api.search("Maintenance", templateName="Pump")) == 4
    assert len(api.items(f"assetdatabases/{api.web_id()}/eventframes", templateName="Pump Run")) == 27


def test_guids_are_the_same_every_time_and_survive_growth(plant):
    small = {each.path: each.id for each in plant.elements}
    assert small.items() <= {each.path: each.id for each in generate_plant(4, 30).elements}.items()


def test_changing_one_pump_leaves_its_twin_at_another_site(api, plant):
    twin = r"North\Site 001\Pump Hall\Pump 0001"
    plant.set_attribute(PUMP, "Rating", 1.0)
    web_ids = [api.web_id(f"{pump}|Rating") for pump in (PUMP, twin)]
    assert [each["Value"]["Value"] for each in api.items("streamsets/value", webId=web_ids)] == [1, 47]


def test_points_give_one_repeatable_value_a_minute_up_to_now(api):
    route = f"streams/{api.web_id(PUMP + '|Flow')}/recorded"
    values = api.items(route, startTime=at(0, "30"), endTime=at(3))
    assert [each["Timestamp"] for each in values] == [at(1), at(2), at(3)]
    assert len({each["Value"] for each in values}) == 3
    assert api.items(route, startTime=at(2), maxCount=2) == values[1:]
    assert len(api.items(route, startTime="*-10m", endTime="*+1d")) in (10, 11)


def test_recorded_values_join_the_computed_ones(api, plant):
    plant.record(PUMP, "Flow", at(1, "30"), -1)
    values = api.items(f"streams/{api.web_id(PUMP + '|Flow')}/recorded", startTime=at(1), endTime=at(2))
    assert [each["Value"] < 0 for each in values] == [False, True, False]


@pytest.mark.parametrize("size", [10, 11, 25, 100, 1800, 20_000])
def test_a_plant_has_about_the_size_asked_for(size):
    assert len(generate_plant_of(elements=size).elements) == pytest.approx(size, rel=0.01, abs=2)


def test_too_small_a_plant_is_refused():
    with pytest.raises(ValueError, match="10 elements"):
        generate_plant_of(9)
