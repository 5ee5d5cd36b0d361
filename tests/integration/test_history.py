"""Exports that keep every version of each row."""

import pytest

from airflow_provider_patterncache import ExportMatchesOperator
from airflow_provider_patterncache.exceptions import ConfigurationError
from tests.support.patterns import HALL, pump, pumps
from tests.support.sinks import SQL_KINDS, only


def versions(destination, builds, name):
    """For the first site's pumps whose names begin so: each row's name, and which builds began and ended it."""
    places = {None: None, **{build.built_at: place for place, build in enumerate(builds)}}
    rows = [row for row in destination.read() if HALL in row["pump__path"] and row["pump__name"].startswith(name)]
    found = [(row["pump__name"], places[row["valid_from"]], places[row["valid_to"]]) for row in rows]
    return sorted(found, key=lambda version: (version[1], version[0]))


def test_rows_begin_and_end_with_their_builds(hook, plant, export, destination):
    builds = [hook.build(pumps())]
    assert export(pumps(), destination, history=True) == 20
    plant.rename(pump(1), "Pump 0001b")
    plant.delete(pump(2))
    builds.append(hook.build(pumps()))
    assert [export(pumps(), destination, history=True) for _ in range(2)] == [1, 0]
    assert versions(destination, builds, ("Pump 0001", "Pump 0002", "Pump 0003")) == [
        ("Pump 0001", 0, 1),
        ("Pump 0002", 0, 1),
        ("Pump 0003", 0, None),
        ("Pump 0001b", 1, None),
    ]


@only("sqlite")
def test_builds_between_two_exports_are_kept_for_it_and_then_purged(
    both_stores, hook, store, plant, export, destination
):
    builds = [hook.build(pumps())]
    export(pumps(), destination, history=True)
    passing = plant.add_element(pump(99), template="Pump")
    builds += [hook.build(pumps()), hook.build(pumps())]
    plant.rename(passing, "Pump 0099b")
    builds.append(hook.build(pumps()))
    plant.delete(passing)
    builds += [hook.build(pumps()), hook.build(pumps())]
    export(pumps(), destination, history=True)
    assert versions(destination, builds, "Pump 0099") == [("Pump 0099", 1, 3), ("Pump 0099b", 3, 4)]
    store.purge("pumps")
    assert [store.builds.get(build.id).stored for build in builds] == [False] * 5 + [True]


@only("sqlite")
def test_a_build_that_is_gone_is_named_and_its_changes_come_with_the_next(
    hook, plant, export, destination, travel, logs
):
    builds = [hook.build(pumps())]
    export(pumps(), destination, history=True)
    for name in (pump(98), pump(99)):
        plant.add_element(name, template="Pump")
        builds.append(hook.build(pumps()))
        travel(days=31)
    hook.build(pumps())
    export(pumps(), destination, history=True)
    assert versions(destination, builds, "Pump 009") == [("Pump 0098", 2, None), ("Pump 0099", 2, None)]
    assert f"build {builds[1].id} has been purged" in logs.text


@only(*SQL_KINDS, "delta")
def test_a_row_that_ends_keeps_the_columns_that_it_had(plant, export, destination):
    def first_pump(*names):
        stored = {name: {"path": name, "value": True} for name in names}
        return pumps(None, {"root": HALL}, name="Pump 0001", attributes=stored)

    plant.set_attribute(pump(1), "size", 62.5)
    export(first_pump("size"), destination, history=True)
    plant.set_attribute(pump(1), "Rating", 3.5)
    export(first_pump("rating"), destination, history=True)
    first, second = sorted(destination.read(), key=lambda row: row["valid_from"])
    assert (first["pump__size__value"], first["pump__rating__value"]) == (62.5, None)
    assert (second["pump__size__value"], second["pump__rating__value"]) == (None, 3.5)
    assert (first["valid_to"], second["valid_to"]) == (second["valid_from"], None)


@only("delta")
def test_an_older_build_does_not_turn_it_back_and_a_dropped_one_begins_again(hook, plant, export, destination):
    older = hook.build(pumps())
    with hook.matches(pumps()):
        plant.delete(pump(1))
        hook.build(pumps())
        task = ExportMatchesOperator(task_id="e", pattern=pumps(), delta=destination.target.delta, history=True)
        assert task.execute({}) == 19
        assert export({"build_id": older.id}, destination, history=True) == 0
    destination.drop()
    assert task.execute({}) == 19


@only("sqlite")
def test_a_plain_export_does_not_overwrite_it(export, destination):
    export(pumps(), destination, history=True)
    with pytest.raises(ConfigurationError, match="belongs to the history of pumps"):
        export(pumps(), destination)
