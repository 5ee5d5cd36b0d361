"""Whole listings, from a server that pages by offset and keeps no cursor."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from itertools import count
from typing import Any, Protocol, TypeVar

from airflow_provider_patterncache.core.parallel import ordered_map
from airflow_provider_patterncache.exceptions import HierarchyChangedError, RequestError
from airflow_provider_patterncache.piwebapi.client import Client, resource
from airflow_provider_patterncache.piwebapi.replies import Items

_SMALLEST_CAP = 100


class Identified(Protocol):
    @property
    def id(self) -> str: ...


T = TypeVar("T")
Listed = TypeVar("Listed", bound=Identified)


def within_cap(client: Client, ask: Callable[[int], T]) -> tuple[T, int]:
    """
    Call ``ask`` with the largest ``maxCount`` that the server takes, and return that too.

    Only administrators can read the cap, and the text of its refusal is not promised.
    """
    size = client.page_size
    while True:
        try:
            answer = ask(size)
        except RequestError as error:
            if error.status != 400 or size <= _SMALLEST_CAP:
                raise
            size //= 2
        else:
            client.page_size = size
            return answer, size


def list_all(client: Client, route: str, shape: type[Items[Listed]], **parameters: Any) -> list[Listed]:
    """
    Every item, once. Pages are sorted by GUID, since names tie, and each repeats the last item of the one
    before: if that item differs, something was added or deleted meanwhile, and the listing starts again.
    """

    def page(start: int, size: int) -> list[Listed]:
        wanted = resource(route, **parameters, sortField="ID", startIndex=start, maxCount=size)
        return client.get(wanted, shape).items or []

    def attempt() -> list[Listed]:
        items, size = within_cap(client, lambda size: page(0, size))
        if len(items) >= size:
            starts = count(size - 1, size - 1)
            width = client.endpoint.max_requests
            with closing(ordered_map(lambda start: page(start, size), starts, width)) as pages:
                for following in pages:
                    if not following or following[0].id != items[-1].id:
                        raise HierarchyChangedError("a listing shifted between its pages, as AF was being edited")
                    items += following[1:]
                    if len(following) < size:
                        break
        return list({item.id: item for item in items}.values())

    return client.retrying(attempt, on=HierarchyChangedError)
