"""Find and list elements."""

from airflow_provider_patterncache.simulator.af.objects import Element
from airflow_provider_patterncache.simulator.api import lies, paging, views
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.messages import Reply
from airflow_provider_patterncache.simulator.api.routes.filters import Names, by_name_template_and_category
from airflow_provider_patterncache.simulator.api.routes.multiple import look_up_each

_ELEMENT_TYPES = ("Any", "None", "Other", "Node", "Measurement", "Flow", "Transfer", "Boundary", "PIPoint")
# A listing is cached under these, so every parameter that ``search`` reads has to be here.
_SEARCH_PARAMETERS = (
    "searchFullHierarchy",
    "nameFilter",
    "descriptionFilter",
    "templateName",
    "categoryName",
    "elementType",
    "sortField",
    "sortOrder",
)


def by_path(call: Call) -> Reply:
    return call.one(views.element(call), call.lookup.element_at(call.parameters.required("path")))


def by_web_id(call: Call, web_id: str) -> Reply:
    return call.one(views.element(call), call.lookup.element(web_id))


def multiple(call: Call) -> Reply:
    return look_up_each(call, views.element(call), call.lookup.element, call.lookup.element_at)


def of_database(call: Call, web_id: str) -> Reply:
    call.lookup.database(web_id)
    return _list_below(call, call.plant.hierarchy.root)


def of_element(call: Call, web_id: str) -> Reply:
    return _list_below(call, call.lookup.element(web_id))


def paths(call: Call, web_id: str) -> Reply:
    found = call.lookup.paths_of(call.lookup.element(web_id))
    if relative_to := call.parameters.text("relativePath"):
        prefix = call.lookup.fold(relative_to.rstrip("\\") + "\\")
        primary, *others = (
            path[len(prefix) :] if path and call.lookup.fold(path).startswith(prefix) else None for path in found
        )
        found = [primary, *filter(None, others)]
    return Reply({"Items": found}, items=len(found))


def _list_below(call: Call, top: Element) -> Reply:
    if call.behaviour.shuffle_name_ties:
        elements = search(call, top, Names())
    else:
        key = (top, call.behaviour, *map(call.parameters.text, _SEARCH_PARAMETERS))
        elements = call.plant.listing(key, lambda: search(call, top, Names()))
    fields = views.element(call)
    if call.behaviour.path_follows_listing and not call.parameters.flag("searchFullHierarchy"):
        fields = {**fields, "Path": lambda child: f"{top.path}\\{child.name}"}
    reply = paging.page(call, fields, elements)
    if call.wants_paths:
        reply.delay += reply.items * call.behaviour.paths_latency
    return reply


def search(call: Call, top: Element, names: Names) -> list[Element]:
    found = [each for each in by_name_template_and_category(call, _scope(call, top), names) if not each.hidden]
    if matches := call.parameters.wildcard(names.description, call.lookup.fold):
        found = [each for each in found if matches(each.description)]
    # Every simulated element is of the type None.
    if call.parameters.choice("elementType", *_ELEMENT_TYPES) not in ("Any", "None"):
        found = []
    return paging.ordered(call, lies.about_elements(call, found), Type=lambda _: 0)


def _scope(call: Call, top: Element) -> list[Element]:
    hierarchy, behaviour = call.plant.hierarchy, call.behaviour
    if not call.parameters.flag("searchFullHierarchy"):
        return hierarchy.children(top)
    if top is hierarchy.root:
        if behaviour.repeat_elements:
            return hierarchy.descendants(top, weak=True, once_per_parent=True)
        return call.plant.elements
    found = hierarchy.descendants(top, behaviour.search_follows_weak, behaviour.repeat_elements)
    return [top, *found] if behaviour.root_in_results else found
