"""Whole listings, from a server that pages by offset and keeps no cursor."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any, Protocol, TypeVar

from airflow_provider_patterncache.basics.parallel import ordered_map
from airflow_provider_patterncache.exceptions import HierarchyChangedError, RequestError
from airflow_provider_patterncache.piwebapi.client import Client, resource
from airflow_provider_patterncache.piwebapi.lookup import SINGLES_PER_BATCH, unless_missing
from airflow_provider_patterncache.piwebapi.replies import Items

_SMALLEST_CAP = 100
_FIRST_PAGE = 1000


class Identified(Protocol):
    @property
    def id(self) -> str: ...


T = TypeVar("T")
Item = TypeVar("Item", bound=Identified)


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
            client.page_size = min(client.page_size, size)
            return answer, size


def list_all(client: Client, route: str, shape: type[Items[Item]], **parameters: Any) -> list[Item]:
    """
    Every item, once. Pages are sorted by GUID, since names tie, and each repeats the last item of the one
    before: if that item differs, something was added or deleted meanwhile, and the listing starts again.
    """

    def page(start: int, size: int) -> tuple[list[Item], bool]:
        """The items, and whether they are the last."""
        wanted = resource(route, **parameters, sortField="ID", startIndex=start, maxCount=size)
        items = client.get(wanted, shape).items or []
        return items, len(items) < size

    def listing(largest: int) -> list[Item]:
        windows = _windows(largest)
        items, ended = page(*next(windows))
        if not ended:
            with closing(ordered_map(lambda window: page(*window), windows, client.endpoint.max_requests)) as pages:
                for following, ended in pages:
                    if not following or following[0].id != items[-1].id:
                        raise HierarchyChangedError("a listing shifted between its pages, as AF was being edited")
                    items += following[1:]
                    if ended:
                        break
        return list({item.id: item for item in items}.values())

    return client.retrying(lambda: within_cap(client, listing)[0], on=HierarchyChangedError)


def list_each(client: Client, routes: Sequence[str], shape: type[Items[Item]], **parameters: Any) -> list[list[Item]]:
    """Many short listings in few requests. One whose owner is gone is empty, and a long one is paged by itself."""
    pages, size = within_cap(client, lambda size: first_of_each(client, routes, shape, size, **parameters))
    return [
        list_all(client, route, shape, **parameters) if len(page) >= size else page
        for route, page in zip(routes, pages, strict=True)
    ]


def first_of_each(
    client: Client, routes: Sequence[str], shape: type[Items[Item]], count: int, **parameters: Any
) -> list[list[Item]]:
    """The first page of each listing."""
    resources = [resource(route, **parameters, maxCount=count) for route in routes]
    replies = map(unless_missing, client.get_each(resources, shape, SINGLES_PER_BATCH))
    return [(reply.items or []) if reply else [] for reply in replies]


def _windows(largest: int) -> Iterator[tuple[int, int]]:
    """Start and size of each page. Small ones share a short listing out; large ones save a long one requests."""
    start = 0
    while True:
        size = min(max(_FIRST_PAGE, start // 8), largest)
        yield start, size
        start += size - 1
