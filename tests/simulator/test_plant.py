"""Changing a plant."""

import random
from contextlib import suppress
from datetime import datetime

import pytest

from airflow_provider_patterncache.simulator import Plant
from tests.simulator.support import DB, P1, P2, P3, at, small_plant


def test_the_same_calls_give_the_same_guids_but_a_replacement_gets_a_new_one(plant):
    assert [each.id for each in plant.elements] == [each.id for each in small_plant().elements]
    seen = set()
    for _ in range(3):
        seen.add(plant.element(P3).id)
        plant.delete(P3)
        plant.add_element(P3)
    assert len(seen) == 3


def test_renaming_and_moving_carry_descendants_along(plant):
    motor = plant.element(P1 + r"\Motor")
    plant.rename(P1, "P-9")
    plant.move(r"North\P-9", "South")
    assert motor.path == DB + r"\South\P-9\Motor"
    assert plant.element(r"maintenance\p-9\motor") is motor


def test_deletion_spares_only_what_has_a_strong_parent_elsewhere(plant):
    plant.add_reference("South", P2, weak=False)
    plant.delete("North")
    remaining = {each.path.removeprefix(DB + "\\") for each in plant.elements}
    assert remaining == {"South", "Maintenance", P3, r"South\P-2"}


def test_removing_the_last_strong_reference_deletes_the_element(plant):
    pump = plant.element(P2)
    plant.add_reference("South", pump, weak=False)
    plant.remove_reference("North", pump)
    assert pump.path == DB + r"\South\P-2"
    plant.remove_reference("South", pump)
    assert pump not in plant.elements


def test_an_element_is_added_like_another_by_path_but_not_below_a_deleted_one(plant):
    twin = plant.add_like(P2, "South", "P-2")
    assert (twin.path, twin.template.name) == (DB + r"\South\P-2", "Booster")
    plant.delete(twin)
    with pytest.raises(KeyError, match="not in this plant"):
        plant.add_like(plant.element(P2), twin, "Orphan")


def test_weak_siblings_may_share_a_name(api, plant):
    plant.add_reference("Maintenance", P3)
    assert api.names(api.below("Maintenance")) == ["P-1", "P-1"]


@pytest.mark.parametrize(
    ("method", "arguments", "error", "complaint"),
    [
        ("add_element", [r"Missing\Child"], KeyError, "no element"),
        ("add_element", ["NORTH"], ValueError, "already has a child"),
        ("add_element", ["a|b"], ValueError, "not a legal"),
        ("add_element", ["New", "Missing"], KeyError, "no template"),
        ("add_element", ["New", "Run"], ValueError, "EventFrame template"),
        ("add_template", ["pump"], ValueError, "already a template"),
        ("add_reference", ["North", P1], ValueError, "another reference"),
        ("add_reference", ["South", P1, False], ValueError, "already has a child"),
        ("remove_reference", ["South", P1], ValueError, "no reference"),
        ("rename", [P1, "p-2"], ValueError, "already has a child"),
        ("move", ["North", P1], ValueError, "below itself"),
        ("move", [P1, "South"], ValueError, "already has a child"),
        ("delete", [""], ValueError, "database itself"),
        ("set_attribute", [P1, "Missing|Child", 1], ValueError, "parent attribute"),
        ("set_attribute", [P1, "|Child", 1], ValueError, "parent attribute"),
        ("set_attribute", [P1, "List", [1]], TypeError, "cannot hold"),
        ("delete_attribute", [P1, "Missing"], KeyError, "no attribute"),
        ("record", [P1, "Rating", at(0), 1], ValueError, "static"),
        ("record", [P1, "Flow", datetime.fromisoformat("2024-01-01"), 1], ValueError, "no zone"),
    ],
)
def test_what_af_does_not_allow_is_refused_and_changes_nothing(plant, method, arguments, error, complaint):
    before = [plant.hierarchy.paths(each, closing=False) for each in plant.elements]
    with pytest.raises(error, match=complaint):
        getattr(plant, method)(*arguments)
    assert [plant.hierarchy.paths(each, closing=False) for each in plant.elements] == before


@pytest.mark.parametrize("seed", range(20))
def test_links_stay_consistent_through_any_changes(seed):
    chance, plant = random.Random(seed), Plant()
    graph = plant.hierarchy
    for _ in range(150):
        one, other = (chance.choice([graph.root, *plant.elements]) for _ in range(2))
        name = chance.choice("ABCDEF")
        add = (plant.add_element, f"{one.path}\\{name}".removeprefix(DB + "\\"))
        change, *arguments = chance.choice(
            [
                *[add] * 4,
                (plant.add_reference, one, other, True),
                (plant.add_reference, one, other, False),
                (plant.remove_reference, chance.choice(graph.parents(other) or [one]), other),
                (plant.move, one, other),
                (plant.rename, one, name),
                (plant.delete, one),
            ]
        )
        with suppress(ValueError):
            change(*arguments)
        downward = {(up, down) for up in [graph.root, *plant.elements] for down in graph.children(up)}
        assert downward == {(up, down) for down in plant.elements for up in graph.parents(down)}
        assert all(plant.element(each.path.removeprefix(DB + "\\")) is each for each in plant.elements)
