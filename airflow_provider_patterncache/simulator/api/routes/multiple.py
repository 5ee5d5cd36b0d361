"""Look up many objects in one call, each succeeding or failing alone."""

from collections.abc import Callable
from operator import itemgetter
from typing import Any, TypeVar

from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.messages import ApiError, Reply, timeout_error
from airflow_provider_patterncache.simulator.api.selection import Fields

_T = TypeVar("_T")


def look_up_each(call: Call, fields: Fields[_T], by_web_id: Callable[[str], _T], by_path: Callable[[str], _T]) -> Reply:
    wanted = [(web_id, "WebId", by_web_id) for web_id in call.parameters.all("webId")]
    wanted += [(path, "Path", by_path) for path in call.parameters.all("path")]
    if not wanted:
        raise ApiError(400, "At least one 'webId' or 'path' is required.")
    call.check_cap("webId / path", len(wanted))
    # Refuses the other modes, which are not simulated.
    call.parameters.choice("includeMode", "All")

    selection = call.selection.below("Items")
    identity: Fields[tuple[str, str, Any]] = {"Identifier": itemgetter(0), "IdentifierType": itemgetter(1)}
    build_object = selection.below("Object").builder(fields)
    found = selection.builder({**identity, **call.unused("Exception")}, Object=lambda row: build_object(row[2]))
    failed = selection.builder(
        {**identity, **call.unused("Object"), "Exception": lambda row: {"Errors": [row[2].text]}}
    )

    items, status, failing = [], 200, call.failing_index(len(wanted))
    for index, (identifier, kind, look_up) in enumerate(wanted):
        try:
            if index == failing:
                raise timeout_error()
            items.append(found((identifier, kind, look_up(identifier))))
        except ApiError as error:
            items.append(failed((identifier, kind, error)))
            status = 207
    reply = call.collection(items)
    reply.status = status
    return reply
