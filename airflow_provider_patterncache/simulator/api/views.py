"""The JSON fields of each kind of AF object."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

from airflow_provider_patterncache.simulator.af import times
from airflow_provider_patterncache.simulator.af.attributes import Static
from airflow_provider_patterncache.simulator.af.names import fold
from airflow_provider_patterncache.simulator.af.objects import (
    AnyAttribute,
    Element,
    EventFrame,
    Fixed,
    InstanceAttribute,
    Template,
    TemplateAttribute,
)
from airflow_provider_patterncache.simulator.af.units import Unit, UnitClass
from airflow_provider_patterncache.simulator.api import addresses, data_references, webids
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.messages import Json
from airflow_provider_patterncache.simulator.api.selection import Fields
from airflow_provider_patterncache.simulator.api.values import json_value

_ELEMENT_LINKS = {
    "Analyses": "elements/{}/analyses",
    "Attributes": "elements/{}/attributes",
    "Elements": "elements/{}/elements",
    "Categories": "elements/{}/categories",
    "EventFrames": "elements/{}/eventframes",
    "NotificationRules": "elements/{}/notificationrules",
    "Security": "elements/{}/security",
    "SecurityEntries": "elements/{}/securityentries",
    "Value": "streamsets/{}/value",
    "EndValue": "streamsets/{}/end",
    "RecordedData": "streamsets/{}/recorded",
    "InterpolatedData": "streamsets/{}/interpolated",
    "PlotData": "streamsets/{}/plot",
    "SummaryData": "streamsets/{}/summary",
}


def server(call: Call) -> Fields[Fixed]:
    return {
        **_identity(call, webids.SERVER),
        "IsConnected": _always(True),
        "ServerVersion": _always("2.10.5.9050"),
        "ServerTime": lambda _: call.time_text(call.now),
        "ExtendedProperties": _always({}),
        "Links": _links(call, webids.SERVER, Databases="assetdatabases", UnitClasses="unitclasses"),
    }


def database(call: Call) -> Fields[Fixed]:
    below = {name: name.lower() for name in ("Elements", "ElementTemplates", "ElementCategories", "EventFrames")}
    return {
        **_identity(call, webids.DATABASE),
        "ExtendedProperties": _always({}),
        "Links": _links(call, webids.DATABASE, **below),
    }


def category(call: Call, marker: str) -> Fields[Fixed]:
    return {**_identity(call, marker), "Links": _links(call, marker)}


def unit_class(call: Call) -> Fields[UnitClass]:
    return {
        **_identity(call, webids.UNIT_CLASS),
        "CanonicalUnitName": lambda item: item.units[0].name,
        "CanonicalUnitAbbreviation": lambda item: item.units[0].abbreviation,
        "Links": _links(call, webids.UNIT_CLASS, Units="units"),
    }


def unit(call: Call) -> Fields[Unit]:
    # Nothing in the reply says that a unit has a formula, and that its factors are therefore useless.
    useless = 1.0 if call.behaviour.formula_unit_factor == "one" else 0.0
    return {
        **_identity(call, webids.UNIT),
        "Abbreviation": attrgetter("abbreviation"),
        "Factor": lambda item: useless if item.formula else item.canonical_factor,
        "Offset": lambda item: 0.0 if item.formula else item.to_canonical(0.0),
        "ReferenceFactor": lambda item: useless if item.formula else item.factor,
        "ReferenceOffset": attrgetter("offset"),
        "ReferenceUnitAbbreviation": lambda item: item.reference.abbreviation if item.reference else "",
        "Links": lambda item: {
            "Self": addresses.url(call, webids.UNIT, item),
            "Class": addresses.url(call, webids.UNIT_CLASS, item.unit_class),
        },
    }


def template(call: Call) -> Fields[Template]:
    return {
        **_identity(call, webids.TEMPLATE),
        "AllowElementToExtend": _always(True),
        "BaseTemplate": lambda item: item.base.name if item.base else call.empty_text,
        "InstanceType": attrgetter("instance_type"),
        "NamingPattern": _always(""),
        "CategoryNames": attrgetter("categories"),
        "ExtendedProperties": _always({}),
        "Severity": _always("None"),
        "CanBeAcknowledged": _always(False),
        "Links": _links(call, webids.TEMPLATE, AttributeTemplates="attributetemplates"),
    }


def element(call: Call) -> Fields[Element]:
    if call.wants_data_reference:
        raise call.parameters.invalid("associations", "DataReference")
    database_url = addresses.url(call, webids.DATABASE, call.plant.database)

    def links(item: Element) -> Json:
        web_id = addresses.web_id(call, call.link_form, webids.ELEMENT, item)
        found = {"Self": f"{call.base_url}/elements/{web_id}", "Database": database_url}
        if item.parent and item.parent.parent:
            found["Parent"] = addresses.url(call, webids.ELEMENT, item.parent)
        if item.template:
            found["Template"] = addresses.url(call, webids.TEMPLATE, item.template)
        return found | {name: f"{call.base_url}/{url.format(web_id)}" for name, url in _ELEMENT_LINKS.items()}

    return {
        **_identity(call, webids.ELEMENT),
        **call.unused("Paths", "Errors"),
        "Description": attrgetter("description"),
        "TemplateName": lambda item: item.template.name if item.template else call.empty_text,
        "HasChildren": call.plant.hierarchy.has_visible_children,
        "CategoryNames": call.lookup.categories_of,
        "ExtendedProperties": _always({}),
        **({"Paths": call.lookup.paths_of} if call.wants_paths else {}),
        "Links": links,
    }


def event_frame(call: Call) -> Fields[EventFrame]:
    def end_time(frame: EventFrame) -> str:
        is_open_to_the_tick = frame.end == times.END_OF_TIME and call.behaviour.seven_digit_times
        return call.time_text(frame.end + times.SECOND - 1 if is_open_to_the_tick else frame.end)

    def links(frame: EventFrame) -> Json:
        found = {"Self": addresses.url(call, webids.EVENT_FRAME, frame)}
        if elements := call.lookup.referenced_elements(frame):
            found["PrimaryReferencedElement"] = addresses.url(call, webids.ELEMENT, elements[0])
        return found

    flags = ("CanBeAcknowledged", "IsAcknowledged", "IsAnnotated", "IsLocked", "AreValuesCaptured")
    return {
        **_identity(call, webids.EVENT_FRAME),
        "TemplateName": lambda frame: frame.template.name if frame.template else call.empty_text,
        "HasChildren": lambda frame: bool(frame.children),
        "CategoryNames": call.lookup.categories_of,
        "ExtendedProperties": _always({}),
        "StartTime": lambda frame: call.time_text(frame.start),
        "EndTime": end_time,
        "Severity": _always("None"),
        "AcknowledgedBy": _always(""),
        "AcknowledgedDate": _always(call.time_text(0)),
        **dict.fromkeys(flags, _always(False)),
        "RefElementWebIds": lambda frame: [
            addresses.web_id(call, call.link_form, webids.ELEMENT, each)
            for each in call.lookup.referenced_elements(frame)
        ],
        "Links": links,
    }


def attribute(call: Call) -> Fields[InstanceAttribute]:
    def links(item: InstanceAttribute) -> Json:
        web_id = addresses.attribute_web_id(call, call.link_form, item)
        own = f"{call.base_url}/attributes/{web_id}"
        found = {"Self": own, "Value": f"{own}/value"}
        if isinstance(item.owner, Element):
            found["Element"] = addresses.url(call, webids.ELEMENT, item.owner)
        else:
            found["EventFrame"] = addresses.url(call, webids.EVENT_FRAME, item.owner)
        if item.attribute.source.plug_in:
            stream = f"{call.base_url}/streams/{web_id}"
            found |= {"Value": f"{stream}/value", "RecordedData": f"{stream}/recorded"}
        return found

    def attribute_paths(item: InstanceAttribute) -> list[str | None]:
        if isinstance(item.owner, EventFrame):
            return [item.path]
        return [path and f"{path}|{item.attribute.path}" for path in call.lookup.paths_of(item.owner)]

    return {
        "WebId": lambda item: addresses.attribute_web_id(call, call.form, item),
        **_attribute_definition(call),
        **call.unused("Paths"),
        "DisplayDigits": _always(-5),
        "Step": lambda item: not isinstance(item.attribute.source, Static) and item.attribute.source.step,
        "Span": _always(None),
        "Zero": _always(None),
        **({"Paths": attribute_paths} if call.wants_paths else {}),
        **({"DataReference": partial(data_references.data_reference, call)} if call.wants_data_reference else {}),
        "Links": links,
    }


def attribute_template(call: Call) -> Fields[TemplateAttribute]:
    def default_value(item: TemplateAttribute) -> Any:
        source = item.attribute.source
        return json_value(call, source.value) if isinstance(source, Static) else None

    return {
        "WebId": lambda item: addresses.attribute_web_id(call, call.form, item),
        **_attribute_definition(call),
        "DefaultValue": default_value,
        "Links": lambda item: {
            "Self": f"{call.base_url}/attributetemplates/{addresses.attribute_web_id(call, call.link_form, item)}",
            "ElementTemplate": addresses.url(call, webids.TEMPLATE, item.owner),
        },
    }


def _attribute_definition(call: Call) -> Fields[AnyAttribute]:
    def has_children(item: AnyAttribute) -> bool:
        prefix = fold(item.attribute.path) + "|"
        return any(key.startswith(prefix) for key in item.owner.attributes)

    def unit_name(item: AnyAttribute) -> str:
        found = call.plant.units.find(item.attribute.source.unit)
        return found.name if found else item.attribute.source.unit

    return {
        "Id": attrgetter("id"),
        "Name": attrgetter("attribute.name"),
        "Description": _always(""),
        "Path": attrgetter("path"),
        "Type": attrgetter("attribute.source.type"),
        "TypeQualifier": _always(""),
        "DefaultUnitsName": unit_name,
        "DefaultUnitsNameAbbreviation": attrgetter("attribute.source.unit"),
        "DataReferencePlugIn": lambda item: data_references.plug_in(call, item.attribute.source),
        "ConfigString": lambda item: data_references.config_string(call, item.attribute.source),
        "IsConfigurationItem": _always(False),
        "IsExcluded": attrgetter("attribute.source.excluded"),
        "IsHidden": attrgetter("attribute.source.hidden"),
        "IsManualDataEntry": _always(False),
        "HasChildren": has_children,
        "CategoryNames": attrgetter("attribute.source.categories"),
        "TraitName": _always(""),
        **call.unused("WebException"),
    }


def _identity(call: Call, marker: str) -> Fields[Fixed | Element]:
    return {
        "WebId": lambda item: addresses.web_id(call, call.form, marker, item),
        "Id": attrgetter("id"),
        "Name": attrgetter("name"),
        "Description": _always(""),
        "Path": attrgetter("path"),
        **call.unused("WebException"),
    }


def _links(call: Call, marker: str, **below: str) -> Callable[[Fixed], Json]:
    def links(item: Fixed) -> Json:
        own = addresses.url(call, marker, item)
        return {"Self": own} | {name: f"{own}/{route}" for name, route in below.items()}

    return links


def _always(value: object) -> Callable[[object], object]:
    return lambda _: value
