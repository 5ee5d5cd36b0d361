"""Take a request past the server's guards and faults to its route."""

import logging
import math
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from urllib.parse import urlsplit

from airflow_provider_patterncache.simulator.af import times
from airflow_provider_patterncache.simulator.af.plant import Plant
from airflow_provider_patterncache.simulator.api.batch import run_batch
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.messages import ApiError, Reply, Request
from airflow_provider_patterncache.simulator.api.routes import find_route
from airflow_provider_patterncache.simulator.api.work import Work
from airflow_provider_patterncache.simulator.behaviour import Behaviour
from airflow_provider_patterncache.simulator.faults import Fault, FaultSchedule
from airflow_provider_patterncache.simulator.traffic import Stats, Traffic

_log = logging.getLogger(__name__)


class Service:
    """The part of the simulator that needs no socket. Its public attributes can be replaced at any time."""

    def __init__(self, plant: Plant, behaviour: Behaviour | None, login: tuple[str, str] | None) -> None:
        self.clock: times.Clock = times.real_time
        self.plant = plant
        self.behaviour = behaviour or Behaviour()
        self.login = login
        self.before_request: Callable[[Request], object] | None = None
        self.traffic = Traffic()
        self._faults = FaultSchedule()
        self._stale_view: Plant | None = None

    @property
    def plant(self) -> Plant:
        return self._plant

    @plant.setter
    def plant(self, plant: Plant) -> None:
        # So that the plant's history ends where a request's would, even after the clock is replaced.
        plant.archive.clock = lambda: self.clock()
        self._plant = plant

    @property
    def stats(self) -> Stats:
        return self.traffic.stats

    @property
    def log(self) -> list[Request]:
        """The latest requests and sub-requests, oldest first."""
        return self.traffic.log

    def reset_stats(self) -> None:
        """Zero the counts and empty the log."""
        self.traffic.reset()

    def inject(self, fault: Fault) -> None:
        self._faults.add(fault)

    def clear_faults(self) -> None:
        self._faults.clear()

    def answer(self, request: Request, base_url: str, body: bytes | None = b"") -> Reply:
        """Answer without sleeping; the reply says how long to wait. ``body`` is ``None`` if too long."""
        self.traffic.note_request(request)
        try:
            if self.before_request:
                self.before_request(request)
            reply = self._guard(request, body) or self._answer_or_fail(request, base_url, body or b"")
        except Exception as error:
            _log.exception("The simulator failed on %s %s", request.method, request.path)
            reply = self._error(500, f"The simulator failed: {error!r}")
        request.status = reply.status
        return reply

    def _guard(self, request: Request, body: bytes | None) -> Reply | None:
        behaviour = self.behaviour
        if not request.in_batch and (refusal := self._guard_http(request, body)):
            return refusal
        if behaviour.rate_limit and not self.traffic.admit(behaviour.rate_limit, behaviour.rate_window):
            reply = self._error(429, "Rate limit was reached.")
            if behaviour.send_retry_after:
                reply.headers.append(("Retry-After", str(math.ceil(behaviour.rate_window))))
            return reply
        return None

    def _guard_http(self, request: Request, body: bytes | None) -> Reply | None:
        behaviour, login = self.behaviour, self.login
        # A gateway stands in front of everything else.
        if 0 < behaviour.max_query_bytes < len(urlsplit(request.url).query):
            return Reply.html(404, "404 - File or directory not found.")
        if behaviour.refuse_post and request.method == "POST":
            return Reply.html(403, "403 - Forbidden: Access is denied.")
        # Windows refuses these two before PI Web API sees them, hence HTML.
        if len(request.url) > behaviour.max_url_bytes:
            return Reply.html(414, "Request URL Too Long")
        if max(map(len, urlsplit(request.url).path.split("/"))) > behaviour.max_segment_length:
            return Reply.html(400, "Bad Request - Invalid URL")
        if login and request.headers["Authorization"] != f"Basic {b64encode(':'.join(login).encode()).decode()}":
            reply = Reply.error(401, "Authorization has been denied for this request.", "message")
            if behaviour.offer_negotiate:
                reply.headers.append(("WWW-Authenticate", "Negotiate"))
            reply.headers.append(("WWW-Authenticate", 'Basic realm="PI Web API"'))
            return reply
        if body is None:
            return self._error(413, "The request body is larger than the maximum allowed.")
        if request.method != "GET" and "X-Requested-With" not in request.headers:
            return self._error(403, "The request has no X-Requested-With header.")
        return None

    def _answer_or_fail(self, request: Request, base_url: str, body: bytes) -> Reply:
        fault = self._faults.take(request)
        route = partial(self._route, request, base_url, body, bool(fault and fault.kind == "item_error"))
        return fault.apply(request, self.behaviour, route) if fault else route()

    def _route(self, request: Request, base_url: str, body: bytes, fail_one_item: bool) -> Reply:
        behaviour, plant = self.behaviour, self._plant_as_seen_by(request)
        is_batch = request.path.lower() == "batch" and not request.in_batch
        route = find_route(request.path)
        if not route and not is_batch:
            return Reply.error(404, f"No HTTP resource was found that matches '{request.path}'.", "message")
        if request.method != ("POST" if is_batch else "GET"):
            return Reply.error(405, f"The resource does not support the method {request.method}.", "message")
        work = Work(behaviour)
        try:
            if not route:
                return run_batch(body, behaviour, partial(self.answer, base_url=base_url))
            now = times.to_ticks(self.clock())
            with plant.lock:
                reply = route(Call(request, plant, behaviour, base_url, fail_one_item, now, work))
        except ApiError as error:
            reply = self._error(error.status, error.text)
            work.discard_results()
        self.traffic.note_work(work)
        reply.delay += reply.items * behaviour.item_latency + work.values_scanned * behaviour.scan_latency
        return reply

    def _plant_as_seen_by(self, request: Request) -> Plant:
        plant, view = self.plant, self._stale_view
        if not self.behaviour.stale_until_no_cache:
            self._stale_view = None
            return plant
        refresh = "no-cache" in request.headers.get("Cache-Control", "").lower()
        # A snapshot shares its plant's archive, so another archive means that the plant was replaced.
        if view is None or view.archive is not plant.archive or (refresh and view.version != plant.version):
            view = self._stale_view = plant.snapshot()
        return view

    def _error(self, status: int, text: str) -> Reply:
        return Reply.error(status, text, self.behaviour.error_body)
