"""The ways to log in. Each session gets a login of its own, and they share tokens and tickets."""

from __future__ import annotations

import secrets
import threading
import time
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec
from requests import PreparedRequest, Response, Session
from requests.auth import AuthBase, HTTPBasicAuth

from airflow_provider_patterncache.exceptions import ConfigurationError, LoginRefusedError, UnavailableError
from airflow_provider_patterncache.piwebapi.endpoint import Endpoint

T = TypeVar("T")
Login = Callable[[PreparedRequest], PreparedRequest]


def login_factory(endpoint: Endpoint, new_session: Callable[[], Session]) -> Callable[[], Login]:
    """``new_session`` makes one with the endpoint's TLS and proxy, for asking for tokens."""
    method, user, password = endpoint.login_method, endpoint.login or "", endpoint.password.get_secret_value()
    if method in ("basic", "bearer", "ntlm") and not user:
        raise ConfigurationError(f"the {method} login needs the connection's Login and Password")
    if method == "basic":
        # As bytes, because requests would encode text as Latin-1 and fail on other letters.
        return lambda: HTTPBasicAuth(user.encode(), password.encode())
    if method == "ntlm":
        return lambda: _extra("requests_ntlm", "ntlm").HttpNtlmAuth(user, password)
    if method == "kerberos":
        return _kerberos(endpoint)
    if method == "bearer":
        bearer = _Bearer(endpoint, new_session)
        return lambda: bearer
    return lambda: lambda request: request  # with no login at all, requests would look in ~/.netrc


def _extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise ConfigurationError(f"this login needs 'airflow-provider-patterncache[{extra}]' installed") from error


def _kerberos(endpoint: Endpoint) -> Callable[[], Login]:
    gssapi, negotiate = _extra("gssapi", "kerberos"), _extra("requests_gssapi", "kerberos")

    @cache
    def credentials() -> Any:
        """From the keytab or the password, held in memory; with neither, the machine's ticket cache."""
        name = gssapi.Name(endpoint.login, gssapi.NameType.user) if endpoint.login else None
        if endpoint.keytab:
            store = {"client_keytab": endpoint.keytab, "ccache": f"MEMORY:{secrets.token_hex(8)}"}
            return gssapi.Credentials(name=name, usage="initiate", store=store)
        if name and (password := endpoint.password.get_secret_value()):
            wanted = {"usage": "initiate", "mechs": [negotiate.SPNEGO]}
            return gssapi.raw.acquire_cred_with_password(name, password.encode(), **wanted).creds
        return gssapi.Credentials(name=name, usage="initiate")

    def log_in(request: PreparedRequest) -> PreparedRequest:
        try:
            login = negotiate.HTTPSPNEGOAuth(opportunistic_auth=True, creds=credentials(), delegate=endpoint.delegate)
            host = urlsplit(endpoint.url).hostname
            request.headers["Authorization"] = login.generate_request_header(None, host, is_preemptive=True)
        except (gssapi.exceptions.GSSError, negotiate.exceptions.SPNEGOExchangeError) as error:
            if "Cannot contact any KDC" in str(error):
                raise UnavailableError(f"Kerberos gave no ticket: {error}") from error
            raise LoginRefusedError(f"the login was refused: Kerberos gave no ticket: {error}") from error
        return request

    return lambda: log_in


class _Discovery(msgspec.Struct):
    token_endpoint: str


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 300


class _Bearer(AuthBase):
    """Client credentials. A token is replaced before it expires, and once if the server refuses it."""

    def __init__(self, endpoint: Endpoint, new_session: Callable[[], Session]) -> None:
        self._endpoint, self._new_session = endpoint, new_session
        self._lock = threading.Lock()
        self._header, self._good_until = "", 0.0

    def __call__(self, request: PreparedRequest) -> PreparedRequest:
        request.headers["Authorization"] = self._current()
        request.register_hook("response", self._once_more_if_refused)
        return request

    def _once_more_if_refused(self, response: Response, **settings: Any) -> Response:
        if response.status_code != 401:
            return response
        response.close()
        again = response.request.copy()
        again.headers["Authorization"] = self._current(refused=str(again.headers["Authorization"]))
        return response.connection.send(again, **settings)

    def _current(self, refused: str | None = None) -> str:
        with self._lock:
            if self._header == refused or time.monotonic() >= self._good_until:
                asked_at, grant = time.monotonic(), self._ask_for_token()
                self._header, self._good_until = f"Bearer {grant.access_token}", asked_at + grant.expires_in * 0.9
            return self._header

    def _ask_for_token(self) -> _Grant:
        endpoint = self._endpoint
        client = {"client_id": endpoint.login, "client_secret": endpoint.password.get_secret_value()}
        with self._new_session() as session:
            url = endpoint.token_url or self._discover(session)
            reply = session.post(url, {"grant_type": "client_credentials", "scope": endpoint.scope, **client})
        if reply.status_code in (400, 401, 403):
            raise LoginRefusedError(
                f"the login was refused: {url} answered {reply.status_code}; check the client's id and secret"
            )
        return _parsed(reply, _Grant)

    def _discover(self, session: Session) -> str:
        own = self._endpoint.url
        url = _parsed(session.get(f"{own}/.well-known/openid-configuration"), _Discovery).token_endpoint
        if urlsplit(url.lower())[:2] != urlsplit(own)[:2]:
            raise ConfigurationError(
                f"{own} says to send the client secret to {url}, another origin; if that is right, "
                "set the connection's 'token_url' to it"
            )
        return url


def _parsed(reply: Response, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(reply.content, type=shape, strict=False)
    except msgspec.DecodeError:  # the body is not shown, as it may echo the secret
        raise UnavailableError(f"{reply.url} answered {reply.status_code}, but not as a token service") from None
