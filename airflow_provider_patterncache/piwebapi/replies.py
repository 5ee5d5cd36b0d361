"""What a reply from PI Web API means. A 200 can be a failure."""

from __future__ import annotations

import json
import re
from typing import Any, Generic, Protocol, TypeVar

import msgspec
from msgspec import Struct

from airflow_provider_patterncache.exceptions import EndpointError, LoginRefusedError, RequestError, UnavailableError

T = TypeVar("T")
_ENVELOPE = ("Links", "UnitsAbbreviation")  # every list has one of these beside its Items
_LONGEST_DETAIL = 300
_NOT_A_NUMBER = re.compile(rb"NaN|Infinity")


class WebException(Struct, rename="pascal"):
    status_code: int = 500
    errors: list[Any] | None = None


class Shape(Protocol):
    """What every reply has: a failure while streaming comes after the 200, in the body."""

    web_exception: WebException | None

    def fault(self) -> str | None:
        """What makes this reply unusable, though it parsed."""


class Reply(Struct, rename="pascal", kw_only=True):
    web_exception: WebException | None = None

    def fault(self) -> str | None:
        return None


class Items(Reply, Generic[T]):
    items: list[T] | None = None


class NoItemsError(UnavailableError):
    """A list came without ``Items``. ``selectedFields`` can do that to an empty list, and so can a fault."""


class TimedOutError(UnavailableError):
    """The server took the request and did not answer in time. Asking for less may help."""


R = TypeVar("R", bound=Shape)


def decode(body: bytes | msgspec.Raw, shape: type[T]) -> T:
    """
    JSON, in which a bare ``NaN``, ``Infinity`` or ``-Infinity`` is read as that word in quotes: PI sends both forms.

    :raises msgspec.DecodeError: it is not JSON, or not of that shape.
    """
    try:
        return msgspec.json.decode(body, type=shape)
    except UnicodeDecodeError as error:
        raise msgspec.DecodeError(str(error)) from error
    except msgspec.DecodeError as error:
        if not _NOT_A_NUMBER.search(bytes(body)):
            raise
        try:
            quoted = msgspec.json.encode(json.loads(bytes(body), parse_constant=str))
        except ValueError:
            raise error from None
        return msgspec.json.decode(quoted, type=shape)


def interpret(
    what: str, status: int, body: bytes | msgspec.Raw, shape: type[R], retry_after: float = 0, *, omits: bool = False
) -> R:
    """
    The reply to the request described by ``what``.

    :param omits: The server leaves out an empty ``Items``, so a list that has only its envelope is empty.
    :raises UnavailableError: it failed in a way that may pass.
    :raises RequestError: it was refused.
    """
    if status not in (200, 207):
        raise failure(what, status, body, retry_after)
    try:
        reply = decode(body, shape)
    except msgspec.DecodeError as error:
        found = "a web page" if bytes(body).lstrip()[:1] == b"<" else f"a broken reply ({error})"
        raise UnavailableError(f"{what} answered with {found}, not PI Web API's JSON", status) from error
    if reply.web_exception:
        errors = "; ".join(map(str, reply.web_exception.errors or ()))
        # Never a 404: half a list that ends in "not found" does not show that anything is missing.
        raise UnavailableError(f"{what} failed midway with {reply.web_exception.status_code}: {errors}", 500)
    if isinstance(reply, Items) and reply.items is None:
        if not omits or decode(body, dict[str, Any]).keys().isdisjoint(_ENVELOPE):
            raise NoItemsError(f"{what} answered with a list that has no Items", status)
        reply.items = []
    if fault := reply.fault():
        raise UnavailableError(f"{what} answered with {fault}", status)
    return reply


def failure(what: str, status: int, body: bytes | msgspec.Raw = b"", retry_after: float = 0) -> RequestError:
    detail = _detail(body)
    message = f"{what} answered {status}" + (f": {detail}" if detail else "")
    if status in (401, 403):
        advice = "Check the connection's login, and that the server allows its method"
        return LoginRefusedError(f"the login was refused: {message.rstrip('.')}. {advice}", status)
    if 300 <= status < 400:
        return EndpointError(f"{message}, a redirect; set the connection's host to the final address", status)
    if status in (408, 429) or (status >= 500 and status != 501):  # 501: a value of an unsupported type
        return UnavailableError(message, status, retry_after)
    return RequestError(message, status)


def _detail(body: bytes | msgspec.Raw) -> str:
    try:
        said = msgspec.json.decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return ""  # a proxy's page, which may echo the request's headers
    if isinstance(said, dict):
        said = said.get("Errors") or said.get("Message")
    return ("; ".join(map(str, said)) if isinstance(said, list) else str(said or ""))[:_LONGEST_DETAIL]
