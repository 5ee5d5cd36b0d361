"""Requests and replies, whether they travel alone or inside a batch."""

from dataclasses import dataclass, field
from email.message import Message
from typing import Any, Self
from urllib.parse import parse_qs, urlsplit

PREFIX = "/piwebapi"

Json = dict[str, Any]


@dataclass(slots=True)
class Request:
    """``path`` is what follows ``/piwebapi/``. ``status`` is 0 until the request is answered."""

    method: str
    path: str
    query: dict[str, list[str]]
    headers: Message = field(repr=False)
    url: str = field(repr=False)
    in_batch: bool
    status: int = 0

    @classmethod
    def parse(cls, method: str, url: str, headers: Message, in_batch: bool) -> Self:
        parts = urlsplit(url)
        path = parts.path
        # A path outside the API keeps its leading slash, and so matches no route.
        if f"{path}/".lower().startswith(f"{PREFIX}/"):
            path = path[len(PREFIX) :].strip("/")
        return cls(method, path, parse_qs(parts.query, keep_blank_values=True), headers, url, in_batch)


@dataclass(slots=True)
class Reply:
    body: Any
    status: int = 200
    headers: list[tuple[str, str]] = field(default_factory=list)
    is_html: bool = False
    items: int = 0
    delay: float = 0.0
    cut: bool = False

    @classmethod
    def html(cls, status: int, text: str) -> Self:
        return cls(f"<!DOCTYPE html><html><body><h2>{text}</h2></body></html>", status, is_html=True)

    @classmethod
    def error(cls, status: int, text: str, shape: str) -> Self:
        return cls({"errors": {"Errors": [text]}, "message": {"Message": text}, "string": text}[shape], status)

    @property
    def content_type(self) -> str:
        return f"{'text/html' if self.is_html else 'application/json'}; charset=utf-8"


class ApiError(Exception):
    """Ends a request, or one item of it, with an error status."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status
        self.text = text

    @property
    def web_exception(self) -> Json:
        return {"StatusCode": self.status, "Errors": [self.text]}


def timeout_error() -> ApiError:
    """What an injected fault reports from inside a reply: a failure that is worth a retry."""
    return ApiError(500, "The operation timed out on the server.")
