"""``POST batch``, for sub-requests that do not depend on one another."""

from collections.abc import Callable
from email.message import Message
from typing import Any

import msgspec

from airflow_provider_patterncache.simulator.api.messages import ApiError, Reply, Request
from airflow_provider_patterncache.simulator.behaviour import Behaviour


class _SubRequest(msgspec.Struct, rename="pascal"):
    method: str
    resource: str = ""
    headers: dict[str, str] | None = None
    parent_ids: list[str] | None = None
    parameters: list[str] | None = None
    request_template: Any = None


def run_batch(body: bytes, behaviour: Behaviour, answer: Callable[[Request], Reply]) -> Reply:
    try:
        entries = msgspec.json.decode(body, type=dict[str, _SubRequest])
        requests = [(key, _to_request(entry)) for key, entry in entries.items()]
    except (msgspec.DecodeError, ValueError) as error:
        raise ApiError(400, f"The batch is not valid: {error}") from error
    if behaviour.parallel_batch:
        requests.reverse()
    replies = {key: answer(request) for key, request in requests}
    delays = [reply.delay for reply in replies.values()]
    return Reply(
        {
            key: {
                "Status": reply.status,
                "Headers": {"Content-Type": reply.content_type, **dict(reply.headers)},
                "Content": reply.body,
            }
            for key, reply in replies.items()
        },
        status=207,
        items=sum(reply.items for reply in replies.values()),
        delay=max(delays, default=0) if behaviour.parallel_batch else sum(delays),
        cut=any(reply.cut for reply in replies.values()),
    )


def _to_request(entry: _SubRequest) -> Request:
    if entry.parent_ids or entry.parameters or entry.request_template:
        raise ValueError("the simulator does not support ParentIds, Parameters or RequestTemplate")
    if not entry.resource.lower().startswith(("http://", "https://")):
        raise ValueError(f"the Resource '{entry.resource}' is not an absolute URL")
    headers = Message()
    for name, value in (entry.headers or {}).items():
        headers[name] = value
    return Request.parse(entry.method.upper(), entry.resource, headers, in_batch=True)
