"""Whether the kinds of request that a login test leaves out get through, for ``doctor``."""

from __future__ import annotations

from collections.abc import Sequence

from airflow_provider_patterncache.definitions.pattern import Definition, Pattern
from airflow_provider_patterncache.diagnosis.verify.walk import Walked
from airflow_provider_patterncache.exceptions import RequestError
from airflow_provider_patterncache.piwebapi.client import Client, resource
from airflow_provider_patterncache.piwebapi.current import TimedValue
from airflow_provider_patterncache.piwebapi.database import AfDatabase
from airflow_provider_patterncache.piwebapi.replies import Items, Reply

_TRIES = 3


def try_batch(client: Client) -> str:
    """And a query string as long as that of a stream set. ``client.gateway_refusals`` then names what was refused."""
    fields = ["Items.Name", "WebException"]
    client.get(resource("assetservers", selectedFields=";".join(fields * 150)), Items[Reply])
    for reply in client.get_each([resource("assetservers", selectedFields=";".join(fields))] * 2, Items[Reply], 2):
        if isinstance(reply, RequestError):
            raise reply
    return "long requests and batches are answered"


def try_value(client: Client, database: AfDatabase, definitions: Sequence[Definition]) -> str:
    """Values need another right than elements do, and the Data Archive. One dead point is not a failure."""
    roles = [role for each in definitions if isinstance(each, Pattern) for role in each.filled_roles.values()]
    template = next((role.templates[0] for role in roles if role.templates and (role.attributes or role.streams)), None)
    route = f"assetdatabases/{database.web_id}/elements"
    wanted = resource(route, templateName=template, searchFullHierarchy=True, maxCount=_TRIES if template else 20)
    elements = client.get(wanted, Items[Walked]).items or []
    streams = [
        (element, listed)
        for element, own in zip(elements, database.list_attributes(elements), strict=True)
        for listed in own
        if listed.attribute.plug_in == "PI Point"
    ]
    failures = []
    for element, listed in streams[:: max(len(streams) // _TRIES, 1)][:_TRIES]:
        try:
            client.get(f"streams/{listed.attribute.web_id}/value", TimedValue)
        except RequestError as error:
            failures.append(f"{element.path}|{listed.path}: {error}")
        else:
            return f"read {element.path}|{listed.path}"
    if failures:
        raise RequestError(f"no value could be read; the login needs 'Read Data' as well as 'Read'. {failures[0]}")
    return f"not tried, as none of {len(elements)} elements has a PI point"
