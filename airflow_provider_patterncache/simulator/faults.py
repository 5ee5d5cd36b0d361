"""Failures that a test can schedule."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args
from urllib.parse import unquote_plus, urlsplit

from airflow_provider_patterncache.simulator.api.messages import Reply, Request, timeout_error
from airflow_provider_patterncache.simulator.api.parameters import Parameters
from airflow_provider_patterncache.simulator.api.selection import Selection
from airflow_provider_patterncache.simulator.behaviour import Behaviour

FaultKind = Literal["status", "html", "cut", "web_exception", "stall", "empty_object", "item_error", "redirect"]

_HAS_SEPARATE_ITEMS = re.compile(r"\w+/multiple|streamsets/.+", re.IGNORECASE)


@dataclass(frozen=True)
class Fault:
    """One kind of failure, for the requests and sub-requests that match.

    :param path: a regular expression, searched for in the decoded ``path?query``.
    :param times: how many requests fail; ``None`` for all of them.
    :param skip: how many matching requests succeed first.
    :param status: for ``status``, ``html`` and ``web_exception``; for ``redirect`` too if it is a 3xx.
    :param retry_after: the ``Retry-After`` header, if any.
    :param seconds: how long a ``stall`` lasts before the normal reply.
    :param location: where a ``redirect`` points.
    """

    kind: FaultKind
    path: str = ""
    times: int | None = 1
    skip: int = 0
    status: int = 500
    retry_after: float | str | None = None
    seconds: float = 5.0
    location: str = "/login"

    def __post_init__(self) -> None:
        if self.kind not in get_args(FaultKind):
            raise ValueError(f"a fault's kind must be one of {list(get_args(FaultKind))}, not {self.kind!r}")
        re.compile(self.path)

    def matches(self, request: Request) -> bool:
        if self.kind == "item_error" and not _HAS_SEPARATE_ITEMS.fullmatch(request.path):
            return False
        query = unquote_plus(urlsplit(request.url).query)
        return bool(re.search(self.path, f"{request.path}?{query}" if query else request.path))

    def apply(self, request: Request, behaviour: Behaviour, answer: Callable[[], Reply]) -> Reply:
        """Replace or spoil the normal answer. An ``item_error`` is made by the route itself."""
        match self.kind:
            case "status":
                reply = Reply.error(self.status, "The request failed on the server.", behaviour.error_body)
            case "html":
                reply = Reply.html(self.status, "The request did not reach PI Web API.")
            case "empty_object":
                reply = Reply({})
            case "redirect":
                reply = Reply.html(self.status if 300 <= self.status < 400 else 302, "Moved")
                reply.headers.append(("Location", self.location))
            case "web_exception":
                reply = self._fail_midway(request, behaviour, answer())
            case _:
                reply = answer()
                reply.cut |= self.kind == "cut"
                reply.delay += self.seconds if self.kind == "stall" else 0
        if self.retry_after is not None:
            reply.headers.append(("Retry-After", str(self.retry_after)))
        return reply

    def _fail_midway(self, request: Request, behaviour: Behaviour, whole: Reply) -> Reply:
        items = whole.body.get("Items") if isinstance(whole.body, dict) else None
        body = {} if items is None else {**whole.body, "Items": items[: len(items) // 2]}
        selected = Parameters(request.query).text("selectedFields")
        if Selection.parse(selected, behaviour.selection_hides_errors).keeps("WebException"):
            body["WebException"] = timeout_error().web_exception | {"StatusCode": self.status}
        return Reply(body, items=whole.items // 2, delay=whole.delay)


@dataclass
class _Scheduled:
    fault: Fault
    matched: int = 0


class FaultSchedule:
    """Faults are tried in the order they were added, and a request meets at most one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._scheduled: list[_Scheduled] = []

    def add(self, fault: Fault) -> None:
        with self._lock:
            self._scheduled.append(_Scheduled(fault))

    def clear(self) -> None:
        with self._lock:
            self._scheduled.clear()

    def take(self, request: Request) -> Fault | None:
        with self._lock:
            for entry in self._scheduled:
                fault = entry.fault
                is_spent = fault.times is not None and entry.matched >= fault.skip + fault.times
                if not is_spent and fault.matches(request):
                    entry.matched += 1
                    if entry.matched > fault.skip:
                        return fault
        return None
