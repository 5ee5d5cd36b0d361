"""The GET routes. ``{}`` stands for a WebID, which is passed to the route."""

from collections.abc import Callable
from functools import partial
from urllib.parse import unquote

from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.messages import Reply
from airflow_provider_patterncache.simulator.api.routes import (
    attributes,
    bulk_attributes,
    databases,
    elements,
    event_frames,
    stream_sets,
    streams,
    units,
)

_ROUTES: dict[str, Callable[..., Reply]] = {
    "": databases.home,
    "assetservers": databases.servers,
    "assetservers/{}": databases.server,
    "assetservers/{}/assetdatabases": databases.of_server,
    "assetservers/{}/unitclasses": units.classes,
    "assetdatabases": databases.by_path,
    "assetdatabases/{}": databases.by_web_id,
    "assetdatabases/{}/elements": elements.of_database,
    "assetdatabases/{}/elementtemplates": databases.templates,
    "assetdatabases/{}/elementcategories": databases.categories,
    "assetdatabases/{}/eventframes": event_frames.of_database,
    "assetdatabases/{}/attributecategories": databases.attribute_categories,
    "assetdatabases/{}/elementattributes": bulk_attributes.of_elements,
    "assetdatabases/{}/eventframeattributes": bulk_attributes.of_event_frames,
    "elementtemplates/{}/attributetemplates": attributes.of_template,
    "elements": elements.by_path,
    "elements/multiple": elements.multiple,
    "elements/{}": elements.by_web_id,
    "elements/{}/elements": elements.of_element,
    "elements/{}/attributes": attributes.of_element,
    "elements/{}/paths": elements.paths,
    "attributes": attributes.by_path,
    "attributes/multiple": attributes.multiple,
    "attributes/{}": attributes.by_web_id,
    "attributes/{}/value": streams.attribute_value,
    "eventframes/multiple": event_frames.multiple,
    "eventframes/{}": event_frames.by_web_id,
    "eventframes/{}/attributes": attributes.of_event_frame,
    "unitclasses": units.class_by_path,
    "unitclasses/{}": units.class_by_web_id,
    "unitclasses/{}/units": units.of_class,
    "units": units.by_path,
    "units/{}": units.by_web_id,
    "streamsets/{}/value": stream_sets.value_of_owner,
    "streamsets/value": stream_sets.value,
    "streamsets/end": stream_sets.end,
    "streamsets/recorded": stream_sets.recorded,
    "streamsets/interpolated": stream_sets.interpolated,
    "streamsets/interpolatedattimes": stream_sets.interpolated_at_times,
    "streamsets/summary": stream_sets.summary,
    "streams/{}/value": streams.value,
    "streams/{}/end": streams.end,
    "streams/{}/recorded": streams.recorded,
    "streams/{}/interpolated": streams.interpolated,
    "streams/{}/interpolatedattimes": streams.interpolated_at_times,
    "streams/{}/summary": streams.summary,
}


def find_route(path: str) -> Callable[[Call], Reply] | None:
    if "{" not in path and path.lower() in _ROUTES:
        return _ROUTES[path.lower()]
    collection, *rest = path.split("/")
    # The search routes are not simulated, and must not be taken for a malformed WebID.
    if not rest or rest[0].lower() == "search":
        return None
    route = _ROUTES.get("/".join([collection, "{}", *rest[1:]]).lower())
    return route and partial(route, web_id=unquote(rest[0]))
