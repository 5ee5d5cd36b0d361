"""What a pattern resolves to, and what it is told when it does not fit AF."""

import pytest

from airflow_provider_patterncache.exceptions import (
    NoMatchesError,
    ResolutionError,
    TooManyMatchesError,
    UnknownNameError,
)
from airflow_provider_patterncache.simulator import (
    VARIANTS,
    Behaviour,
    Plant,
    State,
    Static,
    generate_plant,
    load_export,
)
from tests.support.patterns import HALL, names, pattern, pump, pump_weather, pumps
from tests.support.swagger import shared_data


def test_a_match_and_its_flat_row(hook, plant):
    roles = {
        "pump": {"path": pump(1), "attributes": {"flow": "flow", "limit": {"path": "Flow|High", "value": True}}},
        "hall": {"above": "pump", "references": "primary"},
        "motor": {"child_of": "pump", "template": "Motor", "presence": "optional", "attributes": {"amps": "Current"}},
        "spare": {"child_of": "hall", "name": "Spare*", "presence": "absent"},
    }
    plant.set_attribute(pump(1), "Flow|High", Static(120.0, unit="m3/h"))
    (match,) = hook.matches(pattern(roles))
    flow, limit = match["pump"].attributes.values()
    assert (flow.web_id[:5], len(flow.web_id), flow.type, flow.value) == ("I1AbE", 71, "Double", None)
    assert match.row() == {
        "key": match.key,
        "pump__id": plant.element(pump(1)).id,
        "pump__name": "Pump 0001",
        "pump__path": rf"\\AF01\Water\{pump(1)}",
        "pump__template": "Pump",
        "pump__flow__web_id": flow.web_id,
        "pump__flow__unit": "m3/h",
        "pump__limit__web_id": limit.web_id,
        "pump__limit__unit": "m3/h",
        "pump__limit__value": 120.0,
        "hall__id": plant.element(HALL).id,
        "hall__name": "Pump Hall",
        "hall__path": rf"\\AF01\Water\{HALL}",
        "hall__template": None,
        **dict.fromkeys(f"motor__{f}" for f in ("id", "name", "path", "template", "amps__web_id", "amps__unit")),
    }
    assert list(hook.matches(pattern(roles)).rows()) == [match.row()]
    with pytest.raises(UnknownNameError, match="did you mean 'pump'"):
        match["pmup"]


@pytest.mark.parametrize("variant", sorted(VARIANTS))
def test_rows_are_the_same_under_every_server_behaviour(hook, sim, plant, connect, variant):
    plant.delete_attribute(pump(2), "Flow")
    wanted = pump_weather(root="North")
    expected = list(hook.matches(wanted).rows())
    connect(page_size=3)
    sim.behaviour = VARIANTS[variant]
    assert list(hook.matches(wanted).rows()) == expected
    assert len(expected) == 10


def test_keys_are_golden(hook, sim):
    """Every stored watermark rests on these. They are sha256 of 'role=guid;' in the order of role names."""
    sim.plant = plant = Plant(server="AF01", database="Water")
    plant.add_element("S", id="00000000-0000-0000-0000-00000000000a")
    plant.add_element(r"S\P", id="00000000-0000-0000-0000-00000000000b")
    roles = {"site": {"path": "S"}, "pump": {"child_of": "site"}, "motor": {"child_of": "pump", "presence": "optional"}}
    assert next(hook.matches(pattern(roles))).key == "k1353b78b3cbb47da588e1b49675482eb8"
    assert next(hook.matches(pattern(roles, key=["pump"]))).key == "k1b694cf08d419ee17d1df9e8c3a5cfc23"


def test_keys_survive_renames_moves_and_wider_filters(hook, plant):
    before = {match["pump"].id: match.key for match in hook.matches(pumps(where={"Manufacturer": "Acme"}))}
    plant.rename(pump(1), "Renamed")
    plant.move(pump(2), "South")
    assert before.items() < {match["pump"].id: match.key for match in hook.matches(pumps())}.items()


def test_fitting_a_motor_makes_a_new_match_unless_the_key_is_narrowed(hook, plant):
    roles = {"pump": {"path": pump(1)}, "motor": {"child_of": "pump", "presence": "optional"}}
    both = pattern(roles), pattern(roles, key=["pump"])
    before = [next(hook.matches(each)).key for each in both]
    plant.add_element(rf"{pump(1)}\Motor")
    assert [next(hook.matches(each)).key == key for each, key in zip(both, before, strict=True)] == [False, True]


@pytest.mark.parametrize(
    ("roles", "settings", "said"),
    [
        ({"p": {"template": "Pmp"}}, {}, "unknown template 'Pmp'.*did you mean 'Pump'"),
        ({"p": {"template": "Pump Run"}}, {}, "'Pump Run' is an event frame template"),
        ({"p": {"category": "Critcal"}}, {}, "did you mean 'Critical'"),
        ({"p": {}}, {"root": r"North\Site 01"}, "unknown root.*did you mean 'Site 001'"),
        ({"p": {"path": "Nrth"}}, {}, "unknown path.*did you mean 'North'"),
        ({"p": {}}, {"database": r"\\AF01\Watr"}, r"unknown database.*did you mean '\\\\AF01\\Water'"),
        ({"p": {}}, {"database": r"\\AF02\Water"}, "did you mean 'AF01'"),
        ({"p": {"path": "North", "template": "Site"}}, {}, "its template is 'Region'"),
        ({"p": {"path": pump(1), "where": {"Manufacturer": "Other"}}}, {}, "'Manufacturer' is 'Acme'"),
        ({"p": {"template": "Pump", "attributes": {"f": "Flwo"}}}, {}, "unknown attribute 'Flwo'.*'Flow'"),
        ({"p": {"template": "Pump", "where": {"Ratng": 1}}}, {"allow_empty": True}, "did you mean 'Rating'"),
        ({"s": {"template": "Site"}, "p": {"where": {"Rating": {"same_as": "s|Cod"}}}}, {}, "attribute 'Cod'"),
        ({"s": {"template": "Site"}, "p": {"under": "s", "template": "Pump", "one": True}}, {}, "0001 and .*0002"),
        ({"s": {"template": "Site"}, "p": {"under": "s"}}, {"key": ["s"]}, "duplicate keys"),
    ],
)
def test_what_does_not_fit_is_an_error_with_a_suggestion(hook, roles, settings, said):
    with pytest.raises(ResolutionError, match=said):
        hook.matches(pattern(roles, **settings))


def test_no_matches_is_an_error_unless_allowed(hook):
    with pytest.raises(NoMatchesError, match="after role 'pump'"):
        hook.matches(pumps(name="Nothing"))
    assert list(hook.matches(pumps(name="Nothing", settings={"allow_empty": True}))) == []


def test_too_many_matches_are_refused_with_the_size_and_the_role(hook, sim):
    sim.plant = generate_plant(sites=1, pumps=3000)
    with pytest.raises(TooManyMatchesError, match=r"role 'b' .* 8,997,000 matches"):
        hook.matches(pattern({"a": {"template": "Pump"}, "b": {"template": "Pump"}, "c": {"template": "Site"}}))


def test_max_matches_counts_whole_matches_only(hook):
    roles = {"pump": {"template": "Pump"}, "motor": {"child_of": "pump"}}
    assert len(hook.matches(pattern(roles, max_matches=4))) == 4
    with pytest.raises(TooManyMatchesError):
        hook.matches(pattern(roles, max_matches=3))


def test_an_attribute_that_only_the_last_element_has_is_known(hook, sim):
    sim.plant = generate_plant(sites=1, pumps=60)
    sim.plant.set_attribute(pump(60), "Serial", "A17")
    found = [match["pump"].attributes["serial"] for match in hook.matches(pumps(attributes={"serial": "Serial"}))]
    assert [attribute is not None for attribute in found] == [False] * 59 + [True]


def test_an_enumeration_compares_by_name(hook):
    assert names(hook.matches(pumps(where={"Status": "standby"}))) == ["Pump 0007"] * 2


def test_a_bad_value_matches_nothing_and_is_stored_as_none(hook, plant):
    plant.set_attribute(pump(1), "Rating", State("Pt Created", 253, system=True))
    for test, count in (({"gte": 50}, 0), ({"lt": 50}, 0), ({"not": 7}, 0), ({"exists": True}, 1)):
        settings = {"root": pump(1), "allow_empty": True}
        assert len(hook.matches(pumps(where={"Rating": test}, settings=settings))) == count
    stored = pumps(attributes={"rating": {"path": "Rating", "value": True}})
    assert next(hook.matches(stored))["pump"].attributes["rating"].value is None


def test_excluded_attributes_are_missing_and_hidden_ones_are_not(hook, plant):
    plant.set_attribute(pump(1), "Rating", Static(1, excluded=True))
    plant.set_attribute(pump(2), "Rating", Static(1, hidden=True))
    assert names(hook.matches(pumps(where={"Rating": {"exists": False}}))) == ["Pump 0001"]


def test_names_that_mean_something_in_a_url_resolve(hook, plant):
    unit = plant.add_element("Unit #2 & 50%+")
    for number in range(60):  # enough to need a batch
        plant.add_element(rf"{unit.name}\P?".replace("?", f"={number}&é"), attributes={"a+b #": number})
    role = {"name": "P=*", "where": {"a+b #": {"gte": 1}}, "attributes": {"x": {"path": "a+b #", "value": True}}}
    found = hook.matches(pattern({"p": role}, root=unit.name))
    assert sorted(match["p"].attributes["x"].value for match in found) == list(range(1, 60))


def test_a_category_with_a_space_is_exactly_that_category(hook, plant):
    plant.add_element("Spare", categories=["Critical Spares"])
    assert names(hook.matches(pattern({"p": {"category": "Critical Spares"}}))) == ["Spare"]


@pytest.mark.parametrize("cap", [150_000, 500])
def test_the_last_of_1001_elements_attributes_and_templates_is_found(hook, sim, cap):
    sim.plant = plant = Plant(server="AF01", database="Water")
    for number in range(1001):
        plant.add_template(f"T{number:04}", attributes={f"A{n:04}": n for n in range(1001) if number == 1000})
        plant.add_element(f"E{number:04}", template=f"T{number:04}")
    sim.behaviour = Behaviour(max_items=cap)
    assert names(hook.matches(pattern({"e": {}})))[1000:] == ["E1000"]
    assert names(hook.matches(pattern({"e": {"template": "T1000", "where": {"A1000": 1000}}}))) == ["E1000"]
    with pytest.raises(ResolutionError, match="did you mean 'A1000'"):
        hook.matches(pattern({"e": {"template": "T1000", "where": {"A1000x": 1}}}))


def test_weak_siblings_with_one_name_keep_their_own_children_and_attributes(hook, plant):
    south = r"South\Site 002\Pump Hall\Pump 0004"
    plant.set_attribute(south, "Rating", 999)
    plant.add_reference(HALL, south)
    roles = {
        "pump": {"name": "Pump 0004", "attributes": {"rating": {"path": "Rating", "value": True}}},
        "motor": {"child_of": "pump"},
    }
    found = list(hook.matches(pattern(roles)))
    assert [match["motor"].path == match["pump"].path + r"\Motor" for match in found] == [True, True]
    assert [match["pump"].attributes["rating"].value == 999 for match in found] == [False, True]


def test_requests_do_not_grow_with_the_elements(hook, sim):
    sim.plant = generate_plant(sites=300, pumps=5)
    assert len(list(hook.matches(pump_weather(cache=None)))) == 1500
    assert sim.stats.requests < 25
    assert sim.stats.sub_requests < 90


def test_a_narrow_root_does_not_list_a_large_database(hook, sim):
    sim.plant = generate_plant(sites=50, pumps=100)
    assert len(hook.matches(pumps(settings={"root": HALL}))) == 100
    assert sim.stats.items < 300
    sim.behaviour = Behaviour(search_follows_weak=False)
    assert len(hook.matches(pumps(settings={"root": "Maintenance"}))) == 4


@pytest.mark.parametrize("forbidden", [False, True])
def test_a_folder_that_the_login_cannot_see_hides_nothing_below_it(hook, sim, plant, forbidden):
    sim.behaviour = Behaviour(hidden_is_forbidden=forbidden)
    plant.hide(HALL)
    assert len(hook.matches(pump_weather())) == 20


@pytest.mark.parametrize(
    ("roles", "count"),
    [
        ({"meter": {"template": "MeterBasic"}}, 12),
        ({"meter": {"name": "Meter00*"}}, 9),
        ({"meter": {"template": "MeterBasic", "where": {"Substation": {"like": "SSA*"}}}}, 3),
        ({"city": {"template": "City"}, "meter": {"child_of": "city", "template": "MeterBasic"}}, 12),
    ],
)
def test_green_power_gives_what_a_real_server_gave(hook, sim, roles, count):
    sim.plant = load_export(shared_data("af-xml/green-power-company.xml"))
    assert len(list(hook.matches(pattern(roles, database=sim.plant.path)))) == count


@pytest.mark.parametrize(
    ("export", "elements"),
    [("nugreen-af2.10", 143), ("green-power-company", 18), ("feeder-voltage-monitoring", 32), ("wind-farm", 51),
     ("weather-flat", 50), ("building-event-frames", 4), ("maximo-composition", 6)],
)  # fmt: skip
def test_every_export_resolves(hook, sim, export, elements):
    sim.plant = load_export(shared_data(f"af-xml/{export}.xml"))
    roles = {"element": {}, "parent": {"above": "element", "references": "primary", "presence": "optional"}}
    assert len(list(hook.matches(pattern(roles, database=sim.plant.path)))) == elements
