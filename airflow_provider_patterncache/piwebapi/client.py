"""Requests to PI Web API, singly and in batches, with one layer of retries."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import tenacity
from requests import Session

from airflow_provider_patterncache.basics.parallel import ordered_map
from airflow_provider_patterncache.exceptions import EndpointError, PatternCacheError, RequestError, UnavailableError
from airflow_provider_patterncache.piwebapi.endpoint import Endpoint
from airflow_provider_patterncache.piwebapi.omissions import unexplained_stream, with_all_fields, with_envelope
from airflow_provider_patterncache.piwebapi.replies import Items, NoItemsError, R, Reply, decode, interpret
from airflow_provider_patterncache.piwebapi.routing import Router
from airflow_provider_patterncache.piwebapi.transport import Answer, Transport

log = logging.getLogger(__name__)
T = TypeVar("T")
_Send = Callable[[Mapping[int, str]], Mapping[int, Answer]]

_LONGEST_URL = 2000  # proxies and HTTP.sys refuse long ones; a batch carries those
_LONGEST_WAIT = 60


def resource(route: str, **parameters: Any) -> str:
    """A route with its query. ``None`` leaves a parameter out, and a list repeats it."""
    given = {
        name: str(value).lower() if isinstance(value, bool) else value
        for name, value in parameters.items()
        if value is not None
    }
    return f"{route}?{urlencode(given, doseq=True, quote_via=quote)}" if given else route


class Client:
    """
    Safe to share between threads, and never has more than ``max_requests`` requests open.

    :param on_request: Told each resource that is asked for, in a batch too.
    :param on_reply: Told the size of each reply.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        *,
        on_request: Callable[[str], object] | None = None,
        on_reply: Callable[[int], object] | None = None,
    ) -> None:
        self.endpoint = endpoint
        self._transport = Transport(endpoint, on_reply)
        self._router = Router(endpoint.url, self._transport)
        self.page_size = endpoint.page_size
        """Lowered once the server turns out to have a smaller cap."""
        self.omits_empty_items = False
        """Whether the server has been seen to leave out a list of ``Items`` that is empty."""
        self._learning = threading.Lock()
        self._on_request = on_request or (lambda resource: None)

    @property
    def requests_made(self) -> int:
        return self._transport.requests

    @property
    def gateway_refusals(self) -> list[str]:
        """What a gateway in front of the server has been seen to refuse, in words."""
        return self._router.refusals

    def new_session(self) -> Session:
        """A session with the endpoint's login, TLS and proxy."""
        return self._transport.new_session()

    def close(self) -> None:
        self._transport.close()

    def get(self, resource: str, shape: type[R], headers: Mapping[str, str] | None = None) -> R:
        """:raises RequestError: it was refused, or still failed after the retries."""
        return self.retrying(lambda: self._get(resource, shape, headers))

    def get_once(self, resource: str, shape: type[R]) -> R:
        """``get``, for a caller with a better answer to a failure than the same request again. It waits out a 429."""
        return self._retrying(lambda: self._get(resource, shape), _is_rate_limit)

    def get_json(self, resource: str) -> dict[str, Any]:
        """``get``, for a reply of any shape."""

        def attempt() -> dict[str, Any]:
            status, body, retry_after = self._router.get(resource)
            interpret(self._describe(resource), status, body, Reply, retry_after)
            return decode(body, dict[str, Any])

        return self.retrying(attempt)

    def get_each(self, resources: Sequence[str], shape: type[R], per_batch: int) -> list[R | RequestError]:
        """Many GETs in few requests. A refusal of one, such as a 404, takes that one's place in the result."""
        if len(resources) == 1 and len(resources[0]) < _LONGEST_URL:
            try:
                return [self.get(resources[0], shape)]
            except RequestError as error:
                return [_kept(error)]
        batches = [resources[start : start + per_batch] for start in range(0, len(resources), per_batch)]
        answers = ordered_map(lambda batch: self._batch(batch, shape), batches, self.endpoint.max_requests)
        return [answer for batch in answers for answer in batch]

    def retrying(self, attempt: Callable[[], T], on: type[PatternCacheError] = UnavailableError) -> T:
        """Call ``attempt`` until it no longer raises ``on``, waiting longer each time."""
        return self._retrying(attempt, lambda error: isinstance(error, on))

    def _retrying(self, attempt: Callable[[], T], passing: Callable[[BaseException], bool]) -> T:
        delay = self.endpoint.retry_delay
        back_off = tenacity.wait_exponential(delay, max=_LONGEST_WAIT) + tenacity.wait_random(0, delay / 2)

        def wait(state: tenacity.RetryCallState) -> float:
            asked = getattr(state.outcome and state.outcome.exception(), "retry_after", 0)
            return float(max(back_off(state), min(asked, _LONGEST_WAIT)))

        def announce(state: tenacity.RetryCallState) -> None:
            error = state.outcome and state.outcome.exception()
            log.warning("%s; trying again in %.1f s", error, state.upcoming_sleep)

        return tenacity.Retrying(
            retry=tenacity.retry_if_exception(passing),
            stop=tenacity.stop_after_attempt(self.endpoint.retries + 1),
            wait=wait,
            before_sleep=announce,
            reraise=True,
        )(attempt)

    def _get(self, resource: str, shape: type[R], headers: Mapping[str, str] | None = None) -> R:
        outcome = self._try({0: resource}, shape, lambda asked: {0: self._router.get(asked[0], headers)})[0]
        if isinstance(outcome, RequestError):
            raise outcome
        return outcome

    def _batch(self, resources: Sequence[str], shape: type[R]) -> list[R | RequestError]:
        pending = dict(enumerate(resources))
        answers: dict[int, R | RequestError] = {}

        def ask_for_the_rest() -> None:
            asked = len(pending)
            passing: UnavailableError | None = None
            for index, outcome in self._try(pending, shape, self._router.get_each).items():
                if isinstance(outcome, UnavailableError):
                    passing = outcome
                else:
                    answers[index] = _kept(outcome) if isinstance(outcome, RequestError) else outcome
                    del pending[index]
            if passing and len(pending) == asked:
                raise passing
            if passing:  # a rate limit lets part of a batch through at a time: wait, but use up no try
                time.sleep(min(max(passing.retry_after, self.endpoint.retry_delay), _LONGEST_WAIT))

        while pending:
            self.retrying(ask_for_the_rest)
        return [answers[index] for index in range(len(resources))]

    def _try(self, resources: Mapping[int, str], shape: type[R], send: _Send) -> dict[int, R | RequestError]:
        """One try at each. A list with no ``Items`` is asked for again in full, which shows whether it is empty."""
        if self.omits_empty_items:
            resources = {index: with_envelope(wanted) for index, wanted in resources.items()}
        outcomes = self._ask(resources, shape, send)
        unclear = [index for index, outcome in outcomes.items() if isinstance(outcome, NoItemsError)]
        if unclear:
            outcomes |= self._ask({index: with_all_fields(resources[index]) for index in unclear}, shape, send)
            if any(getattr(outcomes[index], "items", None) == [] for index in unclear):
                self.omits_empty_items = True
        return outcomes

    def _ask(self, resources: Mapping[int, str], shape: type[R], send: _Send) -> dict[int, R | RequestError]:
        for wanted in resources.values():
            self._on_request(wanted)
        outcomes: dict[int, R | RequestError] = {}
        for index, (status, body, retry_after) in send(resources).items():
            what = self._describe(resources[index])
            try:
                outcomes[index] = interpret(what, status, body, shape, retry_after, omits=self.omits_empty_items)
            except RequestError as error:
                outcomes[index] = error
                continue
            if not self.omits_empty_items and (probe := unexplained_stream(resources[index], body)):
                self._learn_from(probe)
        return outcomes

    def _learn_from(self, probe: str) -> None:
        """If it fails, nothing is learned, and the caller asks for each such stream by itself."""
        with self._learning, suppress(RequestError):
            if not self.omits_empty_items:
                streams = self.get_once(probe, Items[Items[Any]]).items or ()
                if any(stream.items == [] and not stream.web_exception for stream in streams):
                    self.omits_empty_items = True

    def _describe(self, resource: str) -> str:
        return f"GET {self.endpoint.url}/{resource.partition('?')[0]}"


def _is_rate_limit(error: BaseException) -> bool:
    return isinstance(error, UnavailableError) and error.status == 429


def _kept(error: RequestError) -> RequestError:
    """The error, if it is about one resource. Anything else fails the whole call."""
    if isinstance(error, UnavailableError | EndpointError) or error.status in (None, 401):
        raise error
    return error
