"""List the attributes of many elements or event frames at once."""

from collections.abc import Sequence
from itertools import chain

from airflow_provider_patterncache.simulator.af.objects import Element, EventFrame, InstanceAttribute, OwnedAttribute
from airflow_provider_patterncache.simulator.api import paging, views
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.messages import Reply
from airflow_provider_patterncache.simulator.api.routes import elements, event_frames, filters

_ELEMENTS = filters.Names("elementNameFilter", "elementTemplate", "elementCategory", "elementDescriptionFilter")
_FRAMES = filters.Names("eventFrameNameFilter", "eventFrameTemplate", "eventFrameCategory")

# What one step of ``startIndex`` skips: one attribute, or all those of one owner.
_Positions = list[list[InstanceAttribute]]


def of_elements(call: Call, web_id: str) -> Reply:
    call.lookup.database(web_id)

    def build() -> _Positions:
        return _positions(call, elements.search(call, call.plant.hierarchy.root, _ELEMENTS))

    if call.behaviour.shuffle_name_ties:
        return _page(call, build())
    query = tuple((name, *values) for name, values in call.request.query.items() if name.lower() != "startindex")
    return _page(call, call.plant.listing(("attributes", call.behaviour, query), build))


def of_event_frames(call: Call, web_id: str) -> Reply:
    call.lookup.database(web_id)
    call.parameters.refuse("eventFrameDescriptionFilter")
    return _page(call, _positions(call, event_frames.search(call, _FRAMES)))


def _positions(call: Call, owners: Sequence[Element | EventFrame]) -> _Positions:
    call.parameters.refuse("attributeDescriptionFilter")
    behaviour = call.behaviour
    passes = filters.attribute_test(
        call,
        "attributeNameFilter",
        "attributeCategory",
        "attributeType",
        nested=behaviour.bulk_lists_children,
        hidden=behaviour.bulk_lists_hidden,
        excluded=behaviour.bulk_lists_excluded,
    )
    groups = [[OwnedAttribute(owner, each) for each in owner.attributes.values() if passes(each)] for owner in owners]
    if behaviour.bulk_paging == "owners":
        return [group for group in groups if group]
    found = list(chain.from_iterable(groups))
    # Any other sort field belongs to the owners, which are in order already.
    if call.parameters.text("sortField", "Name").lower() in ("name", "id"):
        found = paging.ordered(call, found)
    return [[each] for each in found]


def _page(call: Call, positions: _Positions) -> Reply:
    return paging.page_of(call, views.attribute(call), len(positions), lambda part: list(chain(*positions[part])))
