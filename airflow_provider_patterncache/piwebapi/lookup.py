"""Many objects by path or WebID, through the ``multiple`` routes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar
from urllib.parse import quote

from msgspec import Struct

from airflow_provider_patterncache.exceptions import RequestError
from airflow_provider_patterncache.piwebapi.client import Client, resource
from airflow_provider_patterncache.piwebapi.replies import Items, R

T = TypeVar("T")

# Each sub-request counts against the server's rate limit, so they are large, but well within a URL's limit.
_PER_REQUEST = 100
_LONGEST_QUERY = 12_000
REQUESTS_PER_BATCH = 10
SINGLES_PER_BATCH = 100
# Not any "not found", which is also said of a server that is down. Other wording costs only a request by itself.
_NOT_FOUND = re.compile(r"path was not found|WebID .* is not found", re.IGNORECASE)


class _Exception(Struct, rename="pascal"):
    errors: list[Any] | None = None


class _Item(Struct, Generic[T], rename="pascal"):
    identifier: str = ""
    object: T | None = None
    exception: _Exception | None = None


def repeated(base: str, parameter: str, values: Iterable[str], most: int = _PER_REQUEST) -> Iterator[str]:
    """``base`` with the parameter repeated for each value, over as few resources as will do."""
    group: list[str] = []
    length = 0
    for value in values:
        group.append(f"&{parameter}={quote(value, safe='')}")
        length += len(group[-1])
        if len(group) == most or length > _LONGEST_QUERY:
            yield base + "".join(group)
            group, length = [], 0
    if group:
        yield base + "".join(group)


def selected(prefix: str, fields: Iterable[str]) -> str:
    """A ``selectedFields`` that also keeps the field that reports a failure."""
    return ";".join([*(prefix + field for field in fields), "WebException"])


def look_up(
    client: Client, kind: str, by: str, wanted: Sequence[str], shape: type[R], fields: Sequence[str], **more: Any
) -> list[R | None]:
    """The ``elements`` or ``attributes`` with each ``path`` or ``webId``; ``None`` only if AF says it has none."""
    chosen = selected("Items.", ["Identifier", "Exception", *(f"Object.{field}" for field in fields)])
    base = resource(f"{kind}/multiple", selectedFields=chosen, webIdType="IDOnly", **more)
    distinct = dict.fromkeys(wanted)
    items = Items[_Item[shape]]  # type: ignore[valid-type]
    found: dict[str, R | None] = {}
    for reply in client.get_each(list(repeated(base, by, distinct)), items, REQUESTS_PER_BATCH):
        if isinstance(reply, RequestError):
            raise reply
        for item in reply.items or ():
            if item.object is not None and not (item.object.web_exception or item.object.fault()):
                found[item.identifier] = item.object
            elif item.exception and _says_not_found(item.exception):
                found[item.identifier] = None
    # An item's failure has no status. Asked for by itself, it gets one.
    unsure = [identifier for identifier in distinct if identifier not in found]
    query = {"selectedFields": selected("", fields), "webIdType": "IDOnly", **more}
    singles = [
        resource(kind, path=identifier, **query) if by == "path" else resource(f"{kind}/{identifier}", **query)
        for identifier in unsure
    ]
    for identifier, single in zip(unsure, client.get_each(singles, shape, SINGLES_PER_BATCH), strict=True):
        # To a listing, an element that the login may not read is not there either.
        hidden = kind == "elements" and isinstance(single, RequestError) and single.status == 403
        found[identifier] = None if hidden else unless_missing(single)
    return [found[identifier] for identifier in wanted]


def unless_missing(answer: T | RequestError) -> T | None:
    if isinstance(answer, RequestError):
        if answer.status == 404 or (answer.status == 400 and _NOT_FOUND.search(str(answer))):
            return None
        raise answer
    return answer


def _says_not_found(exception: _Exception) -> bool:
    return bool(exception.errors) and all(_NOT_FOUND.search(str(error)) for error in exception.errors or ())
