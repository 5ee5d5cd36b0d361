"""Find and list attributes, without their values."""

from airflow_provider_patterncache.simulator.af.objects import OwnedAttribute
from airflow_provider_patterncache.simulator.api import paging, views, webids
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.messages import Reply
from airflow_provider_patterncache.simulator.api.routes import filters
from airflow_provider_patterncache.simulator.api.routes.multiple import look_up_each


def by_path(call: Call) -> Reply:
    return call.one(views.attribute(call), call.lookup.attribute_at(call.parameters.required("path")))


def by_web_id(call: Call, web_id: str) -> Reply:
    return call.one(views.attribute(call), call.lookup.attribute(web_id))


def multiple(call: Call) -> Reply:
    return look_up_each(call, views.attribute(call), call.lookup.attribute, call.lookup.attribute_at)


def of_element(call: Call, web_id: str) -> Reply:
    found = filters.attributes_of(call, call.lookup.element(web_id))
    return paging.page(call, views.attribute(call), paging.ordered(call, found))


def of_event_frame(call: Call, web_id: str) -> Reply:
    found = filters.attributes_of(call, call.lookup.event_frame(web_id))
    return paging.page(call, views.attribute(call), paging.ordered(call, found))


def of_template(call: Call, web_id: str) -> Reply:
    template = call.lookup.fixed(web_id, webids.TEMPLATE, call.plant.templates.values())
    inherited, nested, depth_first = map(
        call.parameters.flag, ("showInherited", "showDescendants", "depthFirstTraverse")
    )
    owners = template.lineage[::-1] if inherited else [template]
    # Bases come first, so that an override replaces what it overrides.
    by_key = {key: OwnedAttribute(owner, each) for owner in owners for key, each in owner.own_attributes.items()}
    keys = sorted((key for key in by_key if nested or "|" not in key), key=lambda key: key.split("|"))
    if not depth_first:
        keys.sort(key=lambda key: key.count("|"))
    return paging.page(call, views.attribute_template(call), [by_key[key] for key in keys])
