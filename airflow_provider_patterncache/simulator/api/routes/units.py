"""Find and list units of measure. Nothing here is paged."""

from airflow_provider_patterncache.simulator.api import views, webids
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.messages import Reply


def classes(call: Call, web_id: str) -> Reply:
    call.lookup.server(web_id)
    return call.many(views.unit_class(call), [each for _, each in sorted(call.plant.units.classes.items())])


def class_by_path(call: Call) -> Reply:
    return call.one(views.unit_class(call), call.lookup.unit_class_at(call.parameters.required("path")))


def class_by_web_id(call: Call, web_id: str) -> Reply:
    found = call.lookup.fixed(web_id, webids.UNIT_CLASS, call.plant.units.classes.values())
    return call.one(views.unit_class(call), found)


def of_class(call: Call, web_id: str) -> Reply:
    found = call.lookup.fixed(web_id, webids.UNIT_CLASS, call.plant.units.classes.values())
    return call.many(views.unit(call), sorted(found.units, key=lambda unit: unit.name.lower()))


def by_path(call: Call) -> Reply:
    return call.one(views.unit(call), call.lookup.unit_at(call.parameters.required("path")))


def by_web_id(call: Call, web_id: str) -> Reply:
    return call.one(views.unit(call), call.lookup.fixed(web_id, webids.UNIT, call.plant.units.by_name.values()))
