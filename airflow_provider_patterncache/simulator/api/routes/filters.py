"""The filters that elements and event frames have in common."""

from typing import TypeVar

from airflow_provider_patterncache.simulator.af.objects import Element, EventFrame
from airflow_provider_patterncache.simulator.api.call import Call

_T = TypeVar("_T", Element, EventFrame)


def by_name_template_and_category(call: Call, items: list[_T]) -> list[_T]:
    if template := call.parameters.text("templateName"):
        family = call.lookup.template_family(template)
        items = [item for item in items if item.template in family]
    if name := call.parameters.text("categoryName"):
        category = call.lookup.category(name)
        items = [item for item in items if category in call.lookup.categories_of(item)]
    if matches := call.parameters.wildcard("nameFilter", call.lookup.fold):
        items = [item for item in items if matches(item.name)]
    return items
