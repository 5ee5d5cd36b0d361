"""HTTP to one endpoint: kept-alive connections, TLS, proxies, and the limit on requests at once."""

from __future__ import annotations

import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from queue import LifoQueue
from typing import Any, NamedTuple

import msgspec
import requests
from urllib3.exceptions import InvalidHeader, ReadTimeoutError
from urllib3.util import Retry

from airflow_provider_patterncache.exceptions import (
    ConfigurationError,
    EndpointError,
    LoginRefusedError,
    UnavailableError,
)
from airflow_provider_patterncache.piwebapi.auth import login_factory
from airflow_provider_patterncache.piwebapi.endpoint import Endpoint
from airflow_provider_patterncache.piwebapi.replies import TimedOutError, failure

MAX_REPLY_BYTES = 128 * 2**20


class Answer(NamedTuple):
    status: int
    body: bytes | msgspec.Raw
    retry_after: float

    @property
    def is_from_gateway(self) -> bool:
        """Whether it is a refusal with a web page or nothing, where PI Web API's own has JSON."""
        return self.status >= 400 and bytes(self.body).lstrip()[:1] not in (b"{", b'"')


class _Session(requests.Session):
    """Its settings hold for every request: in a plain session the environment overrides them."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__()
        # PI Web API's defence against CSRF refuses a POST without X-Requested-With.
        self.headers.update({"Accept": "application/json", "X-Requested-With": "patterncache"})
        self.timeout = (min(endpoint.timeout, 10), endpoint.timeout)
        self.verify = endpoint.verify and (endpoint.ca_bundle or True)
        if endpoint.client_cert:
            self.cert = (endpoint.client_cert, endpoint.client_key or endpoint.client_cert)
        self._proxy = endpoint.proxy.get_secret_value() if endpoint.proxy else None

    def send(self, request: requests.PreparedRequest, **settings: Any) -> requests.Response:
        settings["timeout"] = settings.get("timeout") or self.timeout
        settings["allow_redirects"] = False  # a login must not follow one
        if self.verify is not True:
            settings["verify"] = self.verify
        if self._proxy:
            settings["proxies"] = {} if self._proxy.lower() == "none" else {"all": self._proxy}
        return super().send(request, **settings)


class Transport:
    """
    One session for each request that may be open, since NTLM and Kerberos log in a connection at a time.

    :param on_reply: Told the size of each reply, one at a time.
    """

    def __init__(self, endpoint: Endpoint, on_reply: Callable[[int], object] | None = None) -> None:
        for setting in ("ca_bundle", "client_cert", "client_key", "keytab"):
            if (file := getattr(endpoint, setting)) and not Path(file).exists():
                raise ConfigurationError(f"the connection's {setting}, {file}, does not exist on this machine")
        self.requests = 0
        self._on_reply = on_reply
        self._endpoint = endpoint
        self._new_login = login_factory(endpoint, lambda: _Session(endpoint))
        self._sessions = [self.new_session() for _ in range(endpoint.max_requests)]
        self._idle: LifoQueue[requests.Session] = LifoQueue()
        for session in self._sessions:
            self._idle.put(session)
        self._counting, self._trying_login = threading.Lock(), threading.Lock()
        self._logged_in = False
        self._refusal: LoginRefusedError | None = None

    def new_session(self) -> requests.Session:
        """It sends none of the connection's extras as headers."""
        session = _Session(self._endpoint)
        session.auth = self._new_login()
        return session

    def close(self) -> None:
        for session in self._sessions:
            session.close()

    def send(
        self, method: str, resource: str, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> Answer:
        """Requests go one at a time until the login has worked, and not at all once it has been refused."""
        with nullcontext() if self._logged_in else self._trying_login, self._session() as session:
            if self._refusal:
                raise self._refusal
            try:
                answer = self._exchange(session, method, resource, body, headers)
                with self._counting:
                    self.requests += 1
                    if self._on_reply:
                        self._on_reply(len(answer.body))
                if answer.status == 401:
                    raise failure(f"{self._endpoint.url}, asked with {self._endpoint.login_method} login,", 401)
            except LoginRefusedError as refusal:
                self._refusal = refusal
                raise
            self._logged_in |= answer.status < 500 and not answer.is_from_gateway
        return answer

    @contextmanager
    def _session(self) -> Iterator[requests.Session]:
        session = self._idle.get()
        try:
            yield session
        finally:
            self._idle.put(session)

    def _exchange(
        self, session: requests.Session, method: str, resource: str, body: bytes | None, headers: Any
    ) -> Answer:
        url = self._endpoint.url
        try:
            with session.request(method, f"{url}/{resource}", data=body, headers=headers, stream=True) as response:
                return Answer(response.status_code, _read(response), asked_wait(response.headers))
        except requests.ConnectTimeout as error:
            raise UnavailableError(f"{url} did not answer an attempt to connect") from error
        except (requests.exceptions.InvalidURL, requests.exceptions.InvalidSchema):
            raise ConfigurationError("the connection's host or proxy is not a URL that can be used") from None
        except requests.RequestException as error:
            # A timeout in the middle of the body comes wrapped in a ConnectionError.
            if isinstance(error, requests.Timeout) or isinstance(error.__context__, ReadTimeoutError):
                raise TimedOutError(f"{url} did not answer within {self._endpoint.timeout:g} s") from error
            root = _root_cause(error)
            if isinstance(root, ssl.SSLCertVerificationError):
                advice = "for a private CA, set the connection's 'ca_bundle'"
                raise EndpointError(
                    f"the certificate of {url} is not trusted ({root.verify_message}); {advice}"
                ) from error
            raise UnavailableError(f"{url} could not be read: {root}") from error


def asked_wait(headers: Mapping[str, Any] | None) -> float:
    """The seconds in ``Retry-After``, if it is there and makes sense."""
    try:
        return Retry().parse_retry_after(str((headers or {}).get("Retry-After", 0)))
    except InvalidHeader:
        return 0


def _read(response: requests.Response) -> bytes:
    pieces, size = [], 0
    for piece in response.iter_content(2**20):
        pieces.append(piece)
        if (size := size + len(piece)) > MAX_REPLY_BYTES:
            raise EndpointError(
                f"a reply is larger than {MAX_REPLY_BYTES >> 20} MB; lower the connection's 'page_size'"
            )
    return b"".join(pieces)


def _root_cause(error: BaseException) -> BaseException:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error
