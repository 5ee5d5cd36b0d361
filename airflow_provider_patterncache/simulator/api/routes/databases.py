"""The server, its database, and the database's library of templates and categories."""

from airflow_provider_patterncache.simulator.api import paging, views, webids
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.messages import Reply


def home(call: Call) -> Reply:
    return Reply({"Links": {"Self": f"{call.base_url}/", "AssetServers": f"{call.base_url}/assetservers"}})


def servers(call: Call) -> Reply:
    name = call.parameters.text("name")
    if path := call.parameters.text("path", name and f"\\\\{name}"):
        return call.one(views.server(call), call.lookup.fixed_at(path, call.plant.server))
    return call.many(views.server(call), [call.plant.server])


def server(call: Call, web_id: str) -> Reply:
    return call.one(views.server(call), call.lookup.server(web_id))


def of_server(call: Call, web_id: str) -> Reply:
    call.lookup.server(web_id)
    return call.many(views.database(call), [call.plant.database])


def by_path(call: Call) -> Reply:
    database = call.lookup.fixed_at(call.parameters.required("path"), call.plant.database)
    return call.one(views.database(call), database)


def by_web_id(call: Call, web_id: str) -> Reply:
    return call.one(views.database(call), call.lookup.database(web_id))


def templates(call: Call, web_id: str) -> Reply:
    """There is no ``startIndex`` here: what ``maxCount`` cuts off can be reached only with ``query``."""
    call.lookup.database(web_id)
    # Refuses the other fields, which are not searched here.
    call.parameters.choice("field", "Name")
    matches = call.parameters.wildcard("query", call.lookup.fold)
    found = [each for each in call.plant.templates.values() if not matches or matches(each.name)]
    return call.many(views.template(call), paging.ordered(call, found)[: call.max_count()])


def categories(call: Call, web_id: str) -> Reply:
    call.lookup.database(web_id)
    return call.many(views.category(call, webids.CATEGORY), [each for _, each in sorted(call.plant.categories.items())])


def attribute_categories(call: Call, web_id: str) -> Reply:
    call.lookup.database(web_id)
    found = [each for _, each in sorted(call.plant.attribute_categories.items())]
    return call.many(views.category(call, webids.ATTRIBUTE_CATEGORY), found)
