"""Order a listing and cut one page from it."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar
from urllib.parse import urlencode

from airflow_provider_patterncache.simulator.af.names import fold
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.messages import PREFIX, Json, Reply
from airflow_provider_patterncache.simulator.api.selection import Fields

_T = TypeVar("_T")

# Port 0 cannot be connected to, so a client that follows such a link fails without reaching anything.
_UNREACHABLE = f"http://127.0.0.1:0{PREFIX}"


def ordered(call: Call, items: Sequence[_T], **more_keys: Callable[[_T], Any]) -> list[_T]:
    """Sort things that have a ``name`` and an ``id`` as ``sortField`` and ``sortOrder`` ask."""
    by_id: Callable[[_T], str] = _sql_id if call.behaviour.id_order == "sql" else attrgetter("id")
    keys: dict[str, Callable[[_T], Any]] = {"Name": _name, "ID": by_id, **more_keys}
    field = call.parameters.choice("sortField", *keys)
    if field == "Name" and call.behaviour.shuffle_name_ties:
        items = random.sample(items, len(items))
    return sorted(items, key=keys[field], reverse=is_descending(call))


def is_descending(call: Call) -> bool:
    return call.parameters.choice("sortOrder", "Ascending", "Descending") == "Descending"


def page(call: Call, fields: Fields[_T], items: Sequence[_T]) -> Reply:
    return page_of(call, fields, len(items), items.__getitem__)


def page_of(call: Call, fields: Fields[_T], total: int, take: Callable[[slice], Sequence[_T]]) -> Reply:
    """For a listing in which one position may stand for several items."""
    start, size = call.parameters.number("startIndex", 0, least=0), call.max_count()
    reply = call.many(fields, take(slice(start, start + size)), partial(_links, call, start, size, total))
    reply.delay += min(start, total) * call.behaviour.offset_latency
    return reply


def _links(call: Call, start: int, size: int, total: int) -> Json:
    if call.behaviour.paging_links == "absent":
        return {}
    starts = {"First": 0}
    if start:
        starts["Previous"] = max(0, start - size)
    if start + size < total:
        starts["Next"] = start + size
    starts["Last"] = max(0, total - 1) // size * size
    base = _UNREACHABLE if call.behaviour.paging_links == "unreachable" else call.base_url
    query = {name: values for name, values in call.request.query.items() if name.lower() != "startindex"}
    return {
        name: f"{base}/{call.request.path}?{urlencode({**query, 'startIndex': index}, doseq=True)}"
        for name, index in starts.items()
    }


def _name(item: Any) -> str:
    return fold(item.name)


def _sql_id(item: Any) -> str:
    return "".join(reversed(item.id.split("-")))
