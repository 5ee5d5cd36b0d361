"""The filters that several routes have in common."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from airflow_provider_patterncache.simulator.af.attributes import Attribute
from airflow_provider_patterncache.simulator.af.names import fold
from airflow_provider_patterncache.simulator.af.objects import Element, EventFrame, InstanceAttribute, OwnedAttribute
from airflow_provider_patterncache.simulator.api.call import Call

_T = TypeVar("_T", Element, EventFrame)


class Names(NamedTuple):
    """What a route calls the parameters that choose its elements or event frames."""

    name: str = "nameFilter"
    template: str = "templateName"
    category: str = "categoryName"
    description: str = "descriptionFilter"


def by_name_template_and_category(call: Call, items: list[_T], names: Names) -> list[_T]:
    if template := call.parameters.text(names.template):
        family = call.lookup.template_family(template)
        items = [item for item in items if item.template in family]
    if name := call.parameters.text(names.category):
        category = call.lookup.category(name)
        items = [item for item in items if category in call.lookup.categories_of(item)]
    if matches := call.parameters.wildcard(names.name, call.lookup.fold):
        items = [item for item in items if matches(item.name)]
    return items


def attribute_test(
    call: Call, name: str, category: str, value_type: str, *, nested: bool, hidden: bool, excluded: bool
) -> Callable[[Attribute], bool]:
    """``name``, ``category`` and ``value_type`` are what the route calls those parameters."""
    matches = call.parameters.wildcard(name, call.lookup.fold)
    wanted_type = call.parameters.text(value_type).lower()
    wanted_category = call.parameters.text(category)
    if wanted_category:
        wanted_category = fold(call.lookup.attribute_category(wanted_category))
    return lambda each: bool(
        (nested or "|" not in each.path)
        and (hidden or not each.source.hidden)
        and (excluded or not each.source.excluded)
        and (not matches or matches(each.name))
        and (not wanted_type or each.source.type.lower() == wanted_type)
        and (not wanted_category or wanted_category in map(fold, each.source.categories))
    )


def attributes_of(call: Call, owner: Element | EventFrame) -> list[InstanceAttribute]:
    call.parameters.refuse("templateName", "trait", "traitCategory")
    nested, hidden, excluded = map(call.parameters.flag, ("searchFullHierarchy", "showHidden", "showExcluded"))
    passes = attribute_test(
        call, "nameFilter", "categoryName", "valueType", nested=nested, hidden=hidden, excluded=excluded
    )
    return [OwnedAttribute(owner, each) for each in owner.attributes.values() if passes(each)]
