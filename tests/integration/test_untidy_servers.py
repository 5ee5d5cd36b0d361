"""Broken formulas, half-readable elements and odd references do not change the matches."""

import random

import pytest

from airflow_provider_patterncache.exceptions import UnavailableError
from airflow_provider_patterncache.matching.branch import walk
from airflow_provider_patterncache.resources import open_database
from airflow_provider_patterncache.simulator import VARIANTS, Behaviour, Fault, Formula, generate_plant
from tests.support.brute_force import brute_force, random_graph
from tests.support.patterns import DATABASE, HALL, names, pattern, pump, pumps
from tests.support.replies import editing_replies

SERVERS = [
    Behaviour(),
    *(VARIANTS[name] for name in ("search_follows_weak=false", "cycle_paths=closing", "paths_multiply=false")),
]
SOUTH = r"South\Site 002\Pump Hall"


@pytest.fixture
def break_formulas(hook, sim):
    """Gives 450 pumps a formula, and returns a function that makes the first few fail."""
    sim.plant = plant = generate_plant(sites=1, pumps=450)
    for number in range(1, 451):
        plant.set_attribute(pump(number), "Head", Formula(inputs=("Flow",), compute=abs))

    def spoil(count, how):
        matches = list(hook.matches(pumps(cache=None, attributes={"head": "Head"})))[:count]
        if how == "errors":
            for number in range(1, count + 1):
                plant.set_attribute(pump(number), "Head", Formula(inputs=("Flow",), compute=lambda flow: flow / 0))
        else:
            web_ids = "|".join(match["pump"].attributes["head"].web_id for match in matches)
            sim.inject(Fault("status", status=how, path=f"^stream.*({web_ids})", times=None))

    return spoil


@pytest.mark.parametrize("how", ["errors", 409, 500])
def test_one_broken_formula_of_450_is_a_bad_value_that_is_named(hook, connect, logs, break_formulas, how):
    connect(retries=1)
    break_formulas(1, how)
    stored = pumps(cache={"every": "1 day"}, attributes={"head": {"path": "Head", "value": True}})
    assert hook.build(stored).matches == 450
    assert [match["pump"].attributes["head"].value is None for match in hook.matches(stored)] == [True] + [False] * 449
    assert logs.text.count(rf"the value of {DATABASE}\{pump(1)}|Head counts as bad") == 1
    assert len(hook.matches(pumps(cache=None, where={"Head": {"gte": 0}}))) == 449


@pytest.mark.parametrize("how", ["errors", 409, 500])
def test_many_broken_formulas_at_once_fail_the_build(hook, connect, break_formulas, how):
    connect(retries=0)
    break_formulas(40, how)
    with pytest.raises(UnavailableError, match=r"could not give 40 of 450 values, among them .*Pump 0001\|Head"):
        hook.build(pumps(where={"Head": {"gte": 0}}))


def failing(field):
    errors = [{"FieldName": field, "Message": ["The object was not found."]}]
    return editing_replies(lambda found: found.get("Name") in ("Pump 0010", "Pump Hall") and found | {"Errors": errors})


@pytest.mark.parametrize("field", ["ExtendedProperties", "Description", "CategoryNames", "HasChildren"])
def test_an_error_on_a_field_that_is_not_needed_changes_nothing(hook, field):
    with failing(field):
        assert hook.build(pumps(settings={"root": "North"})).matches == 10


@pytest.mark.parametrize(
    ("field", "role"),
    [("TemplateName", {"template": "Pump"}), (None, {}), ("CategoryNames", {"path": pump(10), "category": "Critical"})],
)
def test_an_error_on_a_field_that_is_needed_fails(hook, connect, field, role):
    connect(retries=0)
    with failing(field), pytest.raises(UnavailableError, match="Pump"):
        hook.matches(pattern({"pump": role}))


def test_a_weak_reference_deep_in_a_narrow_root_is_found_at_the_cost_of_that_branch(hook, sim):
    sim.plant = plant = generate_plant(sites=210, pumps=20)
    plant.add_reference(rf"{pump(4)}\Motor", SOUTH)
    plant.add_reference(rf"{SOUTH}\Pump 0001", r"North\Site 003\Pump Hall\Pump 0009")
    for sim.behaviour in SERVERS:
        sim.reset_stats()
        assert len(hook.matches(pumps(settings={"root": r"North\Site 001"}))) == 41
        assert sim.stats.items < 200
    sim.behaviour = Behaviour(search_follows_weak=False)
    roles = {"hall": {"path": HALL}, "pump": {"under": "hall", "template": "Pump"}}
    assert len(hook.matches(pattern(roles))) == 41
    sim.reset_stats()
    assert len(hook.matches(pumps(settings={"root": "North"}))) == 105 * 20 + 20
    assert sim.stats.sub_requests < 20  # half of the database is listed with the rest, not walked


@pytest.mark.parametrize("follows", [True, False])
def test_a_walk_misses_nothing_below_its_top(hook, sim, follows):
    sim.behaviour = Behaviour(search_follows_weak=follows)
    for seed in range(40):
        sim.plant, vertices = random_graph(random.Random(seed), cycles=True, namesakes=True)
        with open_database(hook.get_conn(), pumps()) as database:
            (top,) = database.elements_with_ids([vertices[0].id])
            assert {(node.id,) for node in walk(database, [top])} >= set(
                brute_force(vertices, {"a": {}}, vertices[0].path)
            )


@pytest.mark.parametrize("behaviour", SERVERS)
@pytest.mark.parametrize("relation", ["child_of", "under"])
def test_a_weak_sibling_that_does_not_fit_the_role_keeps_its_children(hook, sim, plant, behaviour, relation):
    sim.behaviour = behaviour
    plant.add_element("Spares")
    plant.add_element(r"Spares\Pump 0004")
    plant.add_element(r"Spares\Pump 0004\Crate")
    plant.add_reference(HALL, r"Spares\Pump 0004")
    roles = {"pump": {"template": "Pump", "name": "Pump 0004"}, "part": {relation: "pump"}}
    assert names(hook.matches(pattern(roles)), "part") == ["Motor", "Motor"]


@pytest.mark.parametrize("behaviour", SERVERS)
def test_a_reference_back_to_an_ancestor_never_counts_and_any_other_loop_does(hook, sim, plant, behaviour):
    sim.behaviour = behaviour
    plant.add_reference(pump(4), r"North\Site 001")
    plant.add_reference(pump(4), pump(8))
    plant.add_reference(pump(8), pump(4))
    for top, below in ((4, ["Motor", "Pump 0008", "Motor"]), (8, ["Pump 0004", "Motor", "Motor"])):
        assert names(hook.matches(pattern({"top": {"path": pump(top)}, "part": {"under": "top"}})), "part") == below
