"""The current values of many attributes."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from threading import Lock
from typing import Any, NamedTuple

from msgspec import Struct

from airflow_provider_patterncache.basics.parallel import ordered_map
from airflow_provider_patterncache.basics.wording import listed
from airflow_provider_patterncache.exceptions import RequestError, UnavailableError
from airflow_provider_patterncache.piwebapi.client import Client, resource
from airflow_provider_patterncache.piwebapi.lookup import REQUESTS_PER_BATCH, SINGLES_PER_BATCH, repeated, selected
from airflow_provider_patterncache.piwebapi.replies import Items, R, Reply, WebException
from airflow_provider_patterncache.piwebapi.webids import id_only

log = logging.getLogger(__name__)

_NO_VALUE = {404, 410, 501}  # deleted meanwhile; its PI point is gone; a type that the API cannot send
_ITS_OWN_FAULT = {409, 500}
_FEW = 3
_FEW_IN_A_HUNDRED = 5


class TimedValue(Reply):
    timestamp: str = ""
    value: Any = None
    good: bool | None = None
    questionable: bool | None = None
    substituted: bool | None = None
    errors: list[Any] | None = None

    def fault(self) -> str | None:
        """A value that could not be read is not one of bad quality, unless its point is gone."""
        if self.errors:
            return None if "pi point not found" in str(self.errors).lower() else f"errors: {self.errors}"
        return "no value" if self.good is None else None

    def usable(self) -> Any:
        """The value, with a state or an enumeration as its name, or ``None`` if its quality is bad."""
        value = self.value
        if not self.good or self.errors:
            return None
        if isinstance(value, dict):
            return None if value.get("IsSystem") or "Errors" in value else value.get("Name", value)
        return None if isinstance(value, float) and not math.isfinite(value) else value


class _Stream(Struct, rename="pascal"):
    web_id: str
    value: TimedValue | None = None
    web_exception: WebException | None = None


class _Single(TimedValue):
    """A reply is sound even if its value has errors."""

    def fault(self) -> str | None:
        return None if self.errors else super().fault()

    def failure(self) -> str | None:
        return super().fault()


class Source(NamedTuple):
    web_id: str
    path: str
    is_stream: bool
    """Whether it has a data reference."""


class CurrentValues:
    """
    Reads values for one resolve, from several threads.

    A few that AF cannot give, as when a formula is broken, count as bad and are named in the log. Many mean
    that something is down, and taking those for bad would drop matches.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._lock = Lock()
        self._read = 0
        self._failures: dict[str, str] = {}

    def read(self, sources: Sequence[Source]) -> list[Any]:
        """
        Each usable value, or ``None``.

        :raises UnavailableError: more than a few could not be read.
        """
        distinct = {source.web_id: source for source in sources}
        values = self._in_sets(list(distinct))
        # A stream set may leave static attributes out, or refuse them all over one. Singly, each gets a status.
        rest = [source for source in distinct.values() if source.web_id not in values]
        if rest:
            values |= self._client.retrying(lambda: self._singly(rest, len(distinct)), on=_TooManyFailedError)
        with self._lock:
            self._read += len(distinct)
        return [values.get(source.web_id) for source in sources]

    def _in_sets(self, web_ids: list[str]) -> dict[str, Any]:
        fields = selected("Items.", ["WebId", "Value", "WebException"])
        sets = repeated(resource("streamsets/value", selectedFields=fields, webIdType="IDOnly"), "webId", web_ids)
        values = {}
        for reply in self._get_each(list(sets), Items[_Stream], REQUESTS_PER_BATCH):
            for stream in () if isinstance(reply, RequestError) else reply.items or ():
                if stream.value and not (stream.web_exception or stream.value.web_exception or stream.value.fault()):
                    values[id_only(stream.web_id)] = stream.value.usable()
        return values

    def _singly(self, sources: list[Source], among: int) -> dict[str, Any]:
        singles = [f"{'streams' if source.is_stream else 'attributes'}/{source.web_id}/value" for source in sources]
        values, failures = {}, {}
        for source, reply in zip(sources, self._get_each(singles, _Single, SINGLES_PER_BATCH), strict=True):
            if not isinstance(reply, RequestError):
                values[source.web_id] = reply.usable()
                if failure := reply.failure():
                    failures[source.path] = failure
            elif reply.status in _ITS_OWN_FAULT:
                failures[source.path] = str(reply)
            elif reply.status not in _NO_VALUE:
                raise reply
        self._put_up_with(failures, among)
        return values

    def _put_up_with(self, failures: dict[str, str], among: int) -> None:
        with self._lock:
            new = {path: failure for path, failure in failures.items() if path not in self._failures}
            failed, asked = len(self._failures) + len(new), self._read + among
            if new and (failed > max(_FEW, asked * _FEW_IN_A_HUNDRED / 100) or failed * 2 >= asked):
                raise _TooManyFailedError(
                    f"AF could not give {failed:,} of {asked:,} values, among them {listed(list(new)[:_FEW])}; "
                    f"the first with {next(iter(new.values()))}"
                )
            self._failures |= new
        for path, failure in new.items():
            log.warning("the value of %s counts as bad, because AF could not give it: %s", path, failure)

    def _get_each(self, resources: list[str], shape: type[R], per_batch: int) -> list[R | RequestError]:
        """As the client's, except that a 500 which outlasts the retries is traced to the resources that cause it."""

        def alone(wanted: str) -> R | RequestError:
            try:
                return self._client.get_once(wanted, shape)
            except RequestError as error:
                if isinstance(error, UnavailableError) and error.status != 500:
                    raise
                return error

        try:
            return self._client.get_each(resources, shape, per_batch)
        except UnavailableError as error:
            if error.status != 500:
                raise
        return list(ordered_map(alone, resources, self._client.endpoint.max_requests))


class _TooManyFailedError(UnavailableError):
    pass
