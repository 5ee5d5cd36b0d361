"""How GETs reach PI Web API: directly or in a batch, whichever a gateway in front of it lets through."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any

import msgspec

from airflow_provider_patterncache.exceptions import EndpointError, UnavailableError
from airflow_provider_patterncache.piwebapi.replies import decode, failure
from airflow_provider_patterncache.piwebapi.transport import Answer, Transport, asked_wait

log = logging.getLogger(__name__)

_NEVER_TOO_LONG = 1000
_TOO_LONG = {400, 403, 404, 413, 414, 431}  # IIS says 404
_NO_POST = {403, 404, 405, 501}


class _SubReply(msgspec.Struct, rename="pascal"):
    status: int
    headers: dict[str, Any] | None = None
    content: msgspec.Raw = msgspec.Raw(b"null")


class Router:
    """It makes one try at each request, and does not ask again in a way that a gateway has refused."""

    def __init__(self, url: str, transport: Transport) -> None:
        self._url, self._transport = url, transport
        self._long_query_refusal: str | None = None
        self._post_refusal: str | None = None

    @property
    def refusals(self) -> list[str]:
        """What a gateway has been seen to refuse, in words."""
        return [refusal for refusal in (self._long_query_refusal, self._post_refusal) if refusal]

    def get(self, resource: str, headers: Mapping[str, str] | None = None) -> Answer:
        length = len(resource.partition("?")[2])
        if length <= _NEVER_TOO_LONG:
            return self._transport.send("GET", resource, headers=headers)
        if not self._long_query_refusal:
            answer = self._transport.send("GET", resource, headers=headers)
            if not (answer.status in _TOO_LONG and answer.is_from_gateway):
                return answer
            self._long_query_refusal = f"a query string of {length:,} bytes (status {answer.status})"
            log.info("a gateway refuses %s, so long requests will go in batches", self._long_query_refusal)
        if answers := self._post({0: resource}):
            return answers[0]
        raise EndpointError(
            f"a gateway in front of {self._url} refuses {' and '.join(self.refusals)}. Have it allow POST to "
            "'batch', which only reads, or query strings of 16 KB"
        )

    def get_each(self, resources: Mapping[int, str]) -> dict[int, Answer]:
        return self._post(resources) or {key: self.get(resource) for key, resource in resources.items()}

    def _post(self, resources: Mapping[int, str]) -> dict[int, Answer] | None:
        """``None`` if a gateway refuses POST."""
        if self._post_refusal:
            return None
        batch = {key: {"Method": "GET", "Resource": f"{self._url}/{wanted}"} for key, wanted in resources.items()}
        answer = self._transport.send("POST", "batch", msgspec.json.encode(batch), {"Content-Type": "application/json"})
        if answer.status == 405 or (answer.status in _NO_POST and answer.is_from_gateway):
            self._post_refusal = f"POST (status {answer.status})"
            log.warning("a gateway refuses %s, so requests go one by one, which is slower", self._post_refusal)
            return None
        what = f"POST {self._url}/batch"
        if answer.status not in (200, 207):
            raise failure(what, *answer)
        try:
            replies = decode(answer.body, dict[str, _SubReply])
            return {key: _as_answer(replies[str(key)]) for key in resources}
        except msgspec.DecodeError as error:
            raise UnavailableError(f"{what} answered with a broken reply ({error})") from error
        except KeyError:
            raise UnavailableError(f"{what} left a request out of its reply") from None


def _as_answer(reply: _SubReply) -> Answer:
    return Answer(reply.status, reply.content, asked_wait(reply.headers))
