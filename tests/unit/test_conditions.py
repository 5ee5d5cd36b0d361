"""How a typed condition meets a value."""

import pytest

from airflow_provider_patterncache import Attribute, Role
from airflow_provider_patterncache.matching.conditions import compile_condition


@pytest.mark.parametrize(
    ("condition", "value", "holds"),
    [
        ("acme", "ACME", True),
        ("50", 50.0, True),
        ("001", 1, True),
        ("001", "1", False),
        ("1.10", "1.1", False),
        ("9007199254740993", 9007199254740992, False),
        ("nan", "NaN", True),
        ("NO", False, True),
        ("NO", "no", True),
        (True, 1, False),
        ("", "", True),
        ({"not": "Acme"}, "Borealis", True),
        ({"not": "Acme"}, None, False),
        ({"not_in": ["a", "b"]}, "B", False),
        ([1, 2], 2, True),
        ({"like": "ssa*"}, "SSA-01", True),
        ({"like": "[a]?"}, "[A]1", True),
        ({"like": "12*"}, 120.0, True),
        ({"gte": 50}, 50, True),
        ({"gt": 50}, 50, False),
        ({"gte": 50}, "9", False),
        ({"gte": 50}, "n/a", False),
        ({"gte": "abc"}, 5, False),
        ({"gte": 10, "lt": 20}, 20, False),
        ({"lte": "m"}, "Acme", True),
        ({"exists": True}, None, True),
        ({"exists": True, "gt": 1}, None, False),
    ],
)
def test_a_condition(condition, value, holds):
    passes = compile_condition(Role(where={"X": condition}).where["X"])
    assert passes(Attribute("id", "Object", value=value)) is holds


@pytest.mark.parametrize(
    ("condition", "holds"),
    [({"gt": "2020-06-01"}, True), ("2020-06-01T14:00+02:00", True), ({"lt": "2020-06-01T13:00+02:00"}, False)],
)
def test_dates_compare_as_times(condition, holds):
    passes = compile_condition(Role(where={"X": condition}).where["X"])
    assert passes(Attribute("id", "DateTime", value="2020-06-01T12:00:00Z")) is holds


@pytest.mark.parametrize(("condition", "holds"), [({"exists": False}, True), ({"not": 1}, False), ({"lt": 1}, False)])
def test_a_missing_attribute_fails_every_comparison(condition, holds):
    assert compile_condition(Role(where={"X": condition}).where["X"])(None) is holds
