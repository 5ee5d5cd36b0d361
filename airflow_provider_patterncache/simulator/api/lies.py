"""The wrong answers of ``Behaviour.lie``, for testing whatever is meant to catch them."""

from typing import TypeVar

from airflow_provider_patterncache.simulator.af.archive import Event
from airflow_provider_patterncache.simulator.af.objects import Element
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.curves import is_number
from airflow_provider_patterncache.simulator.api.summaries import Summary

_T = TypeVar("_T")


def about_elements(call: Call, found: list[Element]) -> list[Element]:
    lying = call.behaviour.lie == "search_drops_elements" and call.parameters.flag("searchFullHierarchy")
    return _thinned(found) if lying else found


def about_values(call: Call, events: list[Event]) -> list[Event]:
    return _thinned(events) if call.behaviour.lie == "stream_set_drops_values" else events


def about_summaries(call: Call, summaries: list[Summary]) -> list[Summary]:
    if call.behaviour.lie != "summary_is_off":
        return summaries
    return [
        each._replace(value=each.value + 1 + abs(each.value) // 10) if is_number(each.value) else each
        for each in summaries
    ]


def _thinned(items: list[_T]) -> list[_T]:
    """Without the second item and every third after it."""
    return [item for index, item in enumerate(items) if index % 3 != 1]
