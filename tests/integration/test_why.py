"""``why``: its words, what it knows of the cache, and what it costs."""

import re

import pytest

from airflow_provider_patterncache.diagnosis.why import AmbiguousNameError, why
from airflow_provider_patterncache.exceptions import ResolutionError
from airflow_provider_patterncache.simulator import generate_plant
from tests.support.patterns import DATABASE, HALL, pattern, pump, pump_weather, pumps

SITE = r"North\Site 001"
STATION = rf"{SITE}\Weather Station"
PUMP = {"template": "Pump"}
IN_HALL = {"child_of": "hall", **PUMP}
FLEET = r"""patterns:
  pumps:
    databases: {water: Water, gas: Gas}
    roles:
      pump: {template: Pump, where: {Rating: {gte: 50}}}
"""


@pytest.fixture
def ask(hook):
    def ask(asked, typed, build=None, **settings):
        asked = pattern(asked, **settings) if isinstance(asked, dict) else asked
        answer = why(hook.get_conn(), asked, typed, build)
        return answer._replace(reason=answer.reason.replace(f"{DATABASE}\\", ""))

    return ask


@pytest.mark.parametrize("motor", [rf"{HALL}\Spare", rf"{pump(4)}\Motor"])
@pytest.mark.parametrize(
    "roles",
    [
        {"hall": {"name": "Pump Hall"}, "pump": IN_HALL},
        {"hall": {"path": HALL}, "pump": IN_HALL},
        {"pump": PUMP, "hall": {"above": "pump"}},
    ],
)
def test_a_motor_among_pumps_is_told_of_its_template(ask, plant, roles, motor):
    plant.add_element(rf"{HALL}\Spare", "Motor")
    answer = ask(roles, motor)
    assert answer.reason == "as 'pump', its template is 'Motor', and the role needs 'Pump'"
    assert (answer.matched, answer.setting) == (False, "roles.pump.template")


@pytest.mark.parametrize(
    ("roles", "element", "said"),
    [
        (
            {"hall": {"name": "Pump Hall"}, "pump": {**IN_HALL, "derived": False}},
            pump(5),
            "as 'pump', its template is 'Booster Pump', and 'derived: false' takes only 'Pump' itself",
        ),
        (
            {"hall": {"name": "Hall*"}, "pump": IN_HALL},
            HALL,
            "as 'hall', its name 'Pump Hall' does not fit, as it must be like 'Hall*'",
        ),
        (
            {"site": {"template": "Site"}, "pump": {"child_of": "site", **PUMP}},
            pump(1),
            "as 'pump', it is not a child of any element that fits role 'site'",
        ),
        (
            {"site": {"template": "Site"}, "unit": {"template": ["Pump", "Motor"]}},
            "North",
            "its template is 'Region', and the pattern's roles need 'Site' or 'Pump' or 'Motor'",
        ),
        (
            {"hall": {"path": "Maintenance"}, "pump": {**IN_HALL, "references": "primary"}},
            pump(1),
            "as 'pump', it is a child of Maintenance only by a reference that 'references: primary' leaves out",
        ),
        (
            {"site": {"template": "Site", "where": {"Tariff": {"gt": 1}}}, "pump": {"under": "site", **PUMP}},
            pump(1),
            f"as 'pump', its 'site', {SITE}, is not matched: 'Tariff' is 0.11, and must be more than 1",
        ),
        (
            {"pump": PUMP, "motor": {"child_of": "pump", "template": "Motor"}},
            pump(1),
            f"as 'pump', it has no partner for role 'motor': nothing that is a child of {pump(1)} "
            "has the template 'Motor'",
        ),
        (
            {"pump": PUMP, "motor": {"child_of": "pump", "where": {"Current": {"exists": False}}}},
            pump(4),
            rf"as 'pump', it has no partner for role 'motor': for {pump(4)}\Motor, 'Current' exists, and must not",
        ),
        (
            {"pump": PUMP, "motor": {"child_of": "pump", "template": "Motor", "presence": "absent"}},
            pump(4),
            rf"as 'pump', it has a 'motor', which the pattern says must be absent: {pump(4)}\Motor",
        ),
        (
            {"pump": PUMP, "motor": {"child_of": "pump", "template": "Motor", "presence": "absent"}},
            rf"{pump(4)}\Motor",
            "as 'motor', it fits a role that must be absent, so it can only rule matches out",
        ),
        (
            {"pump": PUMP, "area": {"above": "pump", "template": ["Site", "Region"]}},
            "North",
            f"as 'area', it is not the nearest fitting element above any 'pump'; {SITE} is nearer",
        ),
        (
            {"pump": PUMP, "maker": {"name": {"same_as": "pump|Manufacturer"}}},
            pump(3),
            "as 'pump', it has no partner for role 'maker': nothing that is in the database "
            "has its name equal to 'pump|Manufacturer', which is 'Borealis'",
        ),
        (
            {"site": {"template": "Site"}, "pump": {"under": "site", "where": {"Rating": {"same_as": "site|Tariff"}}}},
            pump(1),
            "as 'pump', its 'Rating' is 47 kW, and must equal 'site|Tariff', which is 0.11",
        ),
        (
            {"site": {"template": "Site"}, "pump": {"under": "site", "one": True, **PUMP}},
            pump(3),
            "the pattern cannot be resolved, because role 'pump' says 'one: true', "
            f"but both {pump(1)} and {pump(2)} fit for site {SITE}",
        ),
    ],
)
def test_the_reason_is_for_the_nearest_role(ask, roles, element, said):
    answer = ask(roles, element)
    assert (answer.matched, answer.reason) == (False, said)


def test_a_root_and_a_key_are_named_when_they_are_in_the_way(ask):
    assert ask({"pump": PUMP}, pump(1), root="South").reason == "as 'pump', it is outside the root, South"
    for element in (SITE, pump(7)):
        assert "'key: [site]' gives duplicate keys" in ask(pump_weather(key=["site"]), element).reason


@pytest.mark.parametrize(
    ("where", "said"),
    [
        ({"Rating": {"gte": 50, "lt": 60}}, "'Rating' is 47 kW, and must be at least 50 and be less than 60"),
        ({"Manufacturer": ["A", "B"]}, "'Manufacturer' is 'Acme', and must be 'A' or 'B'"),
        ({"Manufacturer": {"not": "acme"}}, "'Manufacturer' is 'Acme', and must have a value other than 'acme'"),
        ({"Status": {"like": "Out*"}}, "'Status' is 'In Service', and must be like 'Out*'"),
        ({"Manufacturer": {"gt": "2026-01-01"}}, "'Manufacturer' is 'Acme', and must be after '2026-01-01'"),
        ({"Ratng": 47}, "'Ratng' is missing, and must be 47 (did you mean 'Rating'?)"),
        ({"Colour": {"exists": True}}, "'Colour' is missing, and must exist"),
    ],
)
def test_a_condition_is_put_in_plain_words(ask, where, said):
    assert ask(pumps(where=where), pump(1)).reason == f"as 'pump', {said}"


def test_a_matched_element_is_told_what_it_lacks(ask, plant):
    role = {"template": ["Pump", "Motor"], "attributes": {"load": ["Power", "Current"]}, "streams": {"name": "Cur*"}}
    assert ask({"unit": role}, rf"{pump(4)}\Motor").reason == "as 'unit', it is in 1 match"
    assert ask({"unit": role}, pump(4)).reason == (
        "as 'unit', it is in 1 match; it has no attribute 'Power' or 'Current', so 'load' is empty; "
        "none of its attributes passes 'streams'"
    )


def test_a_renamed_element_is_found_by_its_old_and_new_path_and_name(ask, hook, plant):
    plant.rename(pump(1), "Old")
    build = hook.build(pumps())
    assert ask(pumps(), "old", build)[1:] == (True, "pump", True, "as 'pump', it is in 1 match", None, False)
    plant.rename(rf"{HALL}\Old", "New")
    for typed in (rf"{HALL}\Old", rf"{DATABASE}\{HALL}\New", "old", "new", plant.element(rf"{HALL}\New").id):
        answer = ask(pumps(), typed, build)
        assert (answer.element, answer.matched, answer.stale) == (rf"{DATABASE}\{HALL}\New", True, True)
        assert rf"it has been renamed since the build, and the cache has it as {HALL}\Old; rebuild" in answer.reason


def test_what_has_happened_in_af_since_the_build_is_told(ask, hook, plant):
    build = hook.build(cached := pump_weather())
    plant.move(pump(1), "North")
    plant.delete(pump(2))
    plant.delete(pump(3))
    plant.add_element(pump(3), "Pump")
    plant.add_element(pump(11), "Pump")
    plant.delete(r"South\Site 002\Weather Station")
    for typed, matched, in_cache, said in [
        (pump(1), False, True, "it is not under any element that fits role 'site'; it has been moved"),
        (pump(2), False, True, "it has been deleted from AF, or this login may no longer see it; the cache still has"),
        (pump(3), True, False, "the cache has another element at this path"),
        (pump(11), True, False, "the cache does not have it yet; it is new, or AF has changed since the build"),
        (r"South\Site 002", False, True, "the cache still has it; AF has changed since the build"),
    ]:
        answer = ask(cached, typed, build)
        assert (answer.matched, answer.cached, answer.stale) == (matched, in_cache, True)
        assert said in answer.reason


def test_an_edit_is_blamed_only_for_what_it_changed(ask, hook, plant):
    def rated(least):
        return pumps(where={"Rating": {"gte": least}})

    build, edited = hook.build(rated(50)), "the pattern was edited after the build"
    plant.add_element(pump(11), "Pump")
    assert (
        f"{edited}, and without that edit it would not match (as 'pump', 'Rating' is 47 kW, and must be at least 50)"
    ) in ask(rated(40), pump(1), build).reason
    assert f"{edited}, and without that edit it would match" in ask(rated(70), pump(2), build).reason
    assert "edited" not in ask(rated(40), pump(11), build).reason
    assert "the cache is outdated, as the pattern was edited" in ask(rated(40), pump(2), build).reason


def test_a_bare_name_gives_a_choice_unless_it_is_one_elements(ask, plant):
    with pytest.raises(AmbiguousNameError, match="2 elements are named 'pump 0003'") as raised:
        ask(pumps(), "pump 0003")
    assert raised.value.choices == [rf"{DATABASE}\{pump(3)}", rf"{DATABASE}\South\Site 002\Pump Hall\Pump 0003"]
    plant.add_element(rf"{HALL}\Pümpe", "Pump")
    plant.add_element(rf"{HALL}\Pumpe", "Motor")
    assert ask(pumps(), " PÜMPE ").matched
    for typed, said in [("Pump 3", "none of that name"), (rf"{HALL}\Pump 3", "did you mean"), ("P*", "wildcards")]:
        with pytest.raises(ResolutionError, match=said):
            ask(pumps(), typed)


def test_the_command_answers_for_one_of_a_definitions_databases(cli, tmp_path):
    (tmp_path / "fleet.yaml").write_text(FLEET)

    def run(*arguments):
        return cli("why", "pumps__water", *arguments, "-d", tmp_path)

    assert run(pump(2)).out == rf"{DATABASE}\{pump(2)} is matched: as 'pump', it is in 1 match" + "\n"
    assert run(pump(1), "-o", "json").json[0]["setting"] == "roles.pump.where.Rating"
    assert "is not in the pattern's database" in run(r"\\AF01\Gas\North").err
    choice = run("Pump 0001")
    assert (choice.code, len(re.findall("Pump 0001$", choice.out, re.MULTILINE))) == (1, 2)
    assert "2 elements are named 'Pump 0001'; ask again by path" in choice.err


def test_a_question_reads_little_of_a_database_of_6000_elements(ask, sim):
    region = {"pump": PUMP, "region": {"above": "pump", "template": "Region"}}
    questions = [(pump_weather(), each) for each in (pump(77), SITE, STATION, rf"{pump(4)}\Motor", "Maintenance")]
    sim.plant = generate_plant(40, 120)
    for asked, element in [*questions, (region, "North")]:
        sim.reset_stats()
        ask(asked, element)
        assert sim.stats.requests <= 20
        assert sim.stats.items < (50 if element == pump(77) else 1000)
    assert ask(pump_weather(), SITE).reason == "as 'site', it is in at least 100 matches"


def test_a_partner_beyond_the_sample_is_still_found(ask, sim):
    sim.plant = generate_plant(1, 150)
    sim.plant.set_attribute(pump(150), "Rating", 500.0)
    roles = {"site": {"template": "Site"}, "pump": {"under": "site", **PUMP, "where": {"Rating": 500}}}
    assert ask(roles, SITE).reason == "as 'site', it is in 1 match"
