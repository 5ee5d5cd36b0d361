"""Sending requests for streams, and finding out whose fault it is when one fails."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache
from typing import Generic, NamedTuple, TypeVar

from airflow_provider_patterncache.basics.parallel import ordered_map
from airflow_provider_patterncache.exceptions import EndpointError, LoginRefusedError, RequestError, UnavailableError
from airflow_provider_patterncache.piwebapi.client import Client
from airflow_provider_patterncache.piwebapi.replies import TimedOutError
from airflow_provider_patterncache.piwebapi.streams import TimedItem, get_streams, no_longer_streams
from airflow_provider_patterncache.piwebapi.times import format_time
from airflow_provider_patterncache.planning.spans import SECOND
from airflow_provider_patterncache.values.cursor import Ask, Cursor

log = logging.getLogger(__name__)
T = TypeVar("T")

_MOST_VALUES = 25_000  # in one reply, of which several are decoded at a time
_FEWEST_VALUES = 100
_SUCCESSES_BEFORE_GROWING = 100
_WITNESSES = 6
_RETRIED_STREAMS = 4
# After this many failures in a row of requests that a tiny one shows to be too large:
_SHORTEN_AFTER, _SEPARATE_AFTER, _GIVE_UP_AFTER = 2, 4, 10


class Answer(NamedTuple, Generic[T]):
    by_stream: dict[str, T]
    size: int
    """The most values that were asked for, of each stream."""


class Requester:
    """
    When a request fails, one for a single value of the same streams tells why.

    If that works, the request was too large, and less is asked for. If not, a few other streams show whether the
    server is down, and if it is not, each stream is tried by itself. The cursors are told what to do next.

    :param all_streams: Gives the WebIDs of all that the task reads, which is only needed after a failure.
    """

    def __init__(self, client: Client, all_streams: Callable[[], Sequence[str]]) -> None:
        self.client = client
        self.outage: RequestError | None = None
        """Once set, nothing more is sent."""
        self._witnesses = cache(lambda: _spread(all_streams()))
        self._most = _MOST_VALUES
        self._successes = self._retried = 0
        self._last_readable: str | None = None
        self._faults: dict[str, str] = {}

    def most_per_stream(self, streams: int) -> int:
        return max(self._most // streams, 1)

    def send(
        self, asks: Iterable[Ask], request: Callable[[Ask, int], Answer[T]], size: Callable[[Ask], int]
    ) -> Iterator[tuple[Ask, Answer[T]]]:
        """Try each once, and give those cursors that were answered. The others are left open, or given a fault."""

        def attempt(ask: Ask) -> tuple[Ask, int, Answer[T] | RequestError]:
            asked = size(ask)
            try:
                return ask, asked, request(ask, asked)
            except RequestError as error:
                return ask, asked, error

        asks = list(asks)
        with closing(ordered_map(attempt, self._worth_sending(asks), self.client.endpoint.max_requests)) as outcomes:
            for ask, asked, outcome in outcomes:
                if isinstance(outcome, RequestError):
                    self._after_failure(ask, asked, outcome)
                    continue
                answered = [cursor for cursor in ask.cursors if cursor.attribute.web_id in outcome.by_stream]
                if answered:
                    self._after_success(ask, answered)
                    yield Ask(ask.span, answered), outcome
                else:
                    self._after_failure(ask, asked, RequestError("PI gave errors in place of the values", 200))
        for ask in asks if self._faults or self.outage else ():
            for cursor in ask.cursors:
                if cursor.is_open:
                    cursor.fault = self._faults.get(cursor.attribute.web_id) or (
                        str(self.outage) if self.outage else None
                    )

    def refuse_constants(self, suspects: Sequence[Cursor]) -> None:
        """A constant reads like a stream that never changes, so only AF can tell the two apart."""
        web_ids = [cursor.attribute.web_id for cursor in suspects]
        constants = set(no_longer_streams(self.client, web_ids)) if web_ids else set()
        for cursor in suspects:
            if cursor.attribute.web_id in constants:
                cursor.fault = "in AF it is now a constant, or excluded, and no longer a stream"

    def _worth_sending(self, asks: list[Ask]) -> Iterator[Ask]:
        for ask in asks:
            cursors = [cursor for cursor in ask.cursors if cursor.attribute.web_id not in self._faults]
            if cursors and not self.outage:
                yield Ask(ask.span, cursors)

    def _after_success(self, ask: Ask, answered: list[Cursor]) -> None:
        self._last_readable = answered[0].attribute.web_id
        self._successes += 1
        if self._successes % _SUCCESSES_BEFORE_GROWING == 0:
            self._most = min(self._most * 2, _MOST_VALUES)
        if len(answered) < len(ask.cursors):
            for cursor in set(ask.cursors).difference(answered):
                cursor.is_alone = True  # by itself it gets a status

    def _after_failure(self, ask: Ask, asked: int, error: RequestError) -> None:
        if _ends_the_run(error):
            self.outage = self.outage or error
        if self.outage:
            return
        time, web_ids = ask.span.start, ask.web_ids
        probed = self._probe(web_ids, time)
        suspects = web_ids if isinstance(probed, RequestError) else [each for each in web_ids if each not in probed]
        if isinstance(probed, RequestError) and _could_be_an_outage(probed):
            self.outage = self._outage(probed, time)
        if self.outage:
            return
        known = len(self._faults)
        if len(web_ids) == 1 and isinstance(probed, RequestError):
            self._blame(web_ids[0], probed, time)
        else:
            width = self.client.endpoint.max_requests
            for web_id, alone in zip(
                suspects, ordered_map(lambda each: self._probe([each], time), suspects, width), strict=True
            ):
                if isinstance(alone, RequestError):
                    self._blame(web_id, alone, time)
        if len(self._faults) == known:
            self._ask_for_less(ask, asked, error)

    def _probe(self, web_ids: Sequence[str], time: int) -> dict[str, list[TimedItem]] | RequestError:
        times = {"startTime": format_time(time), "endTime": format_time(time + SECOND // 1000)}
        try:
            return get_streams(self.client, "recorded", web_ids, TimedItem, **times, maxCount=1)
        except RequestError as error:
            return error

    def _outage(self, error: RequestError, time: int) -> RequestError | None:
        """The error, if it is the server's and not that of some streams."""
        if _ends_the_run(error):
            return error
        witnesses = list(dict.fromkeys(filter(None, [self._last_readable, *self._witnesses()])))
        if len(witnesses) < 2 and error.status is not None:
            return None  # with a single stream, nothing can tell
        for web_id in witnesses:
            outcome = self._probe([web_id], time)
            if not (isinstance(outcome, RequestError) and _could_be_an_outage(outcome)):
                self._last_readable = web_id
                return None
        if isinstance(error, LoginRefusedError):
            return LoginRefusedError(
                f"this login may read the values of none of the streams that were tried: {error}", 403
            )
        return self._probe_patiently(witnesses[0], time, error) if witnesses else error

    def _probe_patiently(self, web_id: str, time: int, error: RequestError) -> RequestError | None:
        """The error, unless it passes while the connection's retries are waited out."""
        if not isinstance(error, UnavailableError) or isinstance(error, TimedOutError):
            return error

        def attempt() -> None:
            if isinstance(outcome := self._probe([web_id], time), RequestError):
                raise outcome

        try:
            self.client.retrying(attempt)
        except RequestError as last:
            return last
        return None

    def _blame(self, web_id: str, error: RequestError, time: int) -> None:
        lasting: RequestError | None = error
        if self._retried < _RETRIED_STREAMS:  # waiting for each of a dead site's streams would take hours
            self._retried += isinstance(error, UnavailableError)
            lasting = self._probe_patiently(web_id, time, error)
        if lasting:
            self._faults[web_id] = str(lasting)

    def _ask_for_less(self, ask: Ask, asked: int, error: RequestError) -> None:
        values = asked * len(ask.web_ids)
        is_over_the_cap = error.status == 400 and values > _FEWEST_VALUES and not ask.cursors[0].is_alone
        self._most, self._successes = min(self._most, max(values // 4, _FEWEST_VALUES)), 0
        log.info("%s; asking for less", error)
        for cursor in () if is_over_the_cap else ask.cursors:
            cursor.setbacks += 1
            if cursor.setbacks >= _SHORTEN_AFTER and error.status != 400:
                cursor.longest = max(ask.span.length // 4 // SECOND, 1) * SECOND
            cursor.is_alone |= cursor.setbacks >= _SEPARATE_AFTER or error.status in (400, 409)
            if cursor.setbacks >= _GIVE_UP_AFTER or (error.status == 409 and len(ask.cursors) == 1):
                cursor.fault = str(error)


def _ends_the_run(error: RequestError) -> bool:
    return isinstance(error, EndpointError) or error.status in (401, 429) or (error.status is None and error.permanent)


def _could_be_an_outage(error: RequestError) -> bool:
    return isinstance(error, UnavailableError | LoginRefusedError) or _ends_the_run(error)


def _spread(web_ids: Sequence[str]) -> list[str]:
    """The last, the first and some between. Matches are in the order of their paths, so these are of several sites."""
    places = [(len(web_ids) - 1) * index // (_WITNESSES - 1) for index in range(_WITNESSES)]
    return [web_ids[place] for place in reversed(places)] if web_ids else []
