"""The WebID and URL by which a reply refers to an object."""

from airflow_provider_patterncache.simulator.af.objects import AnyAttribute, Element, EventFrame, Fixed, Template
from airflow_provider_patterncache.simulator.api import webids
from airflow_provider_patterncache.simulator.api.call import Call

_COLLECTIONS = {
    webids.SERVER: "assetservers",
    webids.DATABASE: "assetdatabases",
    webids.ELEMENT: "elements",
    webids.TEMPLATE: "elementtemplates",
    webids.CATEGORY: "elementcategories",
    webids.EVENT_FRAME: "eventframes",
    webids.UNIT: "units",
    webids.UNIT_CLASS: "unitclasses",
    webids.ATTRIBUTE_CATEGORY: "attributecategories",
}
_ATTRIBUTE_MARKERS = {
    Element: webids.ATTRIBUTE,
    EventFrame: webids.FRAME_ATTRIBUTE,
    Template: webids.ATTRIBUTE_TEMPLATE,
}


def web_id(call: Call, form: str, marker: str, item: Fixed | Element) -> str:
    path = item.path if form in webids.FORMS_WITH_PATH else ""
    return webids.encode(form, marker, call.plant.server.token, webids.own_token(marker, item), path)


def attribute_web_id(call: Call, form: str, item: AnyAttribute) -> str:
    marker = _ATTRIBUTE_MARKERS[type(item.owner)]
    token = item.owner.token
    path = item.path if form in webids.FORMS_WITH_PATH else ""
    return webids.encode(form, marker, call.plant.server.token, token + item.attribute.token_on(token), path)


def url(call: Call, marker: str, item: Fixed | Element) -> str:
    return f"{call.base_url}/{_COLLECTIONS[marker]}/{web_id(call, call.link_form, marker, item)}"
