"""The columns of a flat row take their types from AF, whatever the values are."""

from datetime import UTC, datetime

import pytest

from airflow_provider_patterncache.caching import building
from airflow_provider_patterncache.caching.publish import publish
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.matching.columns import Column, ColumnType
from airflow_provider_patterncache.simulator import Point, State
from tests.support.patterns import pattern, pump, pumps

FITTED = datetime(2020, 5, 1, 12, tzinfo=UTC)
STORED = {"rating": "Rating", "limit": "Flow|High", "status": "Status", "spare": "Spare", "fitted": "Fitted"}
STORED |= {"stages": "Stages", "size": "Size", "code": "Code", "unread": "Unread"}
TYPES = {
    "pump__limit__value": "float",
    "pump__status__value": "text",
    "pump__spare__value": "boolean",
    "pump__fitted__value": "time",
    "pump__stages__value": "integer",
    "pump__size__value": "float",
    "pump__code__value": "text",
    "pump__unread__value": "float",
}


@pytest.fixture
def typed(plant):
    """The first and the last pump of a site, which are in different chunks, disagree on two types."""
    for name, value in {"Spare": True, "Fitted": FITTED, "Stages": 3, "Size": 2, "Code": 7, "Unread": Point()}.items():
        plant.set_attribute(pump(1), name, value)
    plant.set_attribute(pump(10), "Size", 2.5)
    plant.set_attribute(pump(10), "Code", State("A", 1))
    return pumps(attributes={"flow": "Flow"} | {alias: {"path": path, "value": True} for alias, path in STORED.items()})


def types(columns):
    return {column.name: column.type for column in columns if column.name in TYPES}


def test_a_build_and_a_live_read_have_the_same_types(hook, typed):
    build = hook.build(typed)
    assert types(build.columns) == TYPES
    assert build.columns.type_of("pump__flow") is ColumnType.FLOAT
    assert build.columns.names == build.layout.columns
    assert hook.matches(typed).columns == hook.matches(typed, mode="live").columns == build.columns


def test_slices_merge_their_types(hook, typed):
    resources = hook.get_conn()
    slices = building.plan(resources, typed, 4)
    assert len(slices) == 4
    for each in reversed(slices):
        building.write_slice(resources, each)
    assert types(publish(resources, slices[0]["build_id"]).columns) == TYPES


def test_asking_for_live_columns_midway_loses_no_match(hook, typed):
    matches = hook.matches(typed, mode="live")
    first = next(matches)
    assert types(matches.columns) == TYPES
    assert [first, *matches] == list(hook.matches(typed, mode="live"))


def test_a_build_that_recorded_no_types_gets_them_from_its_chunks(hook, store, typed):
    store.builds.record(hook.build(typed), lambda report: setattr(report, "types", None))
    assert types(hook.matches(typed).columns) == TYPES


def test_values_are_cast_to_their_columns_types(hook, typed):
    matches = hook.matches(typed, mode="live")
    row = dict(zip(matches.columns.names, next(matches.columns.cast(matches.tuples())), strict=True))
    cells = [row[f"pump__{alias}__value"] for alias in ("spare", "fitted", "stages", "size", "code", "unread")]
    assert list(map(repr, cells)) == list(map(repr, [True, FITTED, 3, 2.0, "7", None]))


def test_a_name_gives_back_its_parts(hook, typed):
    columns = hook.build(typed).columns
    assert [Column.parse(column.name)._replace(type=column.type) for column in columns] == list(columns)
    assert Column.parse("pump__flow").stream == Column.parse("pump__flow__average").stream == "pump__flow"


@pytest.mark.parametrize("cached", [False, True])
def test_a_role_that_no_element_fills_yet_takes_its_templates_types(hook, cached):
    stored = {"amps": {"path": ["Amps", "current"], "value": True}}
    motor = {"child_of": "pump", "template": "Motor", "presence": "optional", "attributes": stored}
    wanted = pattern({"pump": {"path": pump(1)}, "motor": motor})
    columns = hook.build(wanted).columns if cached else hook.matches(wanted).columns
    assert [(column.name, column.type) for column in columns.values] == [("motor__amps__value", "float")]


def test_live_columns_are_known_after_the_end_but_not_after_closing_early(hook, typed):
    whole, cut_short = hook.matches(typed, mode="live"), hook.matches(typed, mode="live")
    assert len(list(whole)) == 20
    assert types(whole.columns) == TYPES
    with cut_short:
        next(cut_short)
    with pytest.raises(ConfigurationError, match="closed before their end"):
        types(cut_short.columns)
