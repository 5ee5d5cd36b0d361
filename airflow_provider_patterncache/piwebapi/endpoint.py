"""Where PI Web API is, who we are to it, and how hard we may press it."""

from __future__ import annotations

import hashlib
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationError

from airflow_provider_patterncache.exceptions import ConfigurationError

_DEFAULT_PORTS = {"https": 443, "http": 80}

LoginMethod = Literal["basic", "kerberos", "bearer", "ntlm", "anonymous"]


class Endpoint(BaseModel):
    """A connection's settings. Those after ``password`` are its extras."""

    model_config = ConfigDict(frozen=True, extra="ignore", hide_input_in_errors=True)

    url: str
    login: str | None = None
    password: SecretStr = SecretStr("")
    auth: Annotated[LoginMethod | None, BeforeValidator(lambda typed: typed and str(typed).lower())] = None
    """By default Basic if there is a login, and otherwise anonymous."""
    asset_server: Annotated[str | None, BeforeValidator(lambda typed: typed and str(typed).strip("\\ "))] = None
    """Where a database with a bare name is. By default, on the only asset server."""
    keytab: str | None = None
    delegate: bool = False
    """Forward the Kerberos ticket, which unconstrained delegation needs."""
    token_url: str | None = None
    scope: str = "system"
    verify: bool = True
    ca_bundle: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    proxy: SecretStr | None = None
    """By default the environment's. ``none`` goes direct."""
    timeout: Annotated[float, Field(gt=0, le=86_400)] = 60
    max_requests: Annotated[int, Field(ge=1, le=64)] = 4
    page_size: Annotated[int, Field(ge=2)] = 4000
    retries: Annotated[int, Field(ge=0)] = 4
    retry_delay: Annotated[float, Field(ge=0, le=60)] = 0.5

    @classmethod
    def from_connection(cls, connection: Any) -> Endpoint:
        """:raises ConfigurationError: naming the connection and the field."""
        extras = {key: value for key, value in connection.extra_dejson.items() if value not in (None, "")}
        # The HTTP provider's spellings, which Airflow users bring with them.
        verify = extras.setdefault("verify", extras.get("verify_ssl", True))
        if isinstance(verify, str) and ("/" in verify or "." in verify):
            extras |= {"verify": True, "ca_bundle": verify}
        try:
            url = base_url(connection.host, connection.schema, connection.port)
            own = {"url": url, "login": connection.login or None, "password": connection.password or ""}
            return cls.model_validate(extras | own)
        except ValidationError as error:
            fault = "; ".join(f"'{e['loc'][0]}': {e['msg']}" if e["loc"] else e["msg"] for e in error.errors())
        except ValueError as error:
            fault = str(error)
        raise ConfigurationError(f"connection '{connection.conn_id}' cannot be used: {fault}")

    @property
    def login_method(self) -> LoginMethod:
        return self.auth or ("basic" if self.login else "anonymous")

    @property
    def identity(self) -> str:
        """Differs for another host, login or asset server, any of which may give other elements."""
        parts = [self.url, self.login or ""]
        if self.asset_server:
            parts.append(self.asset_server)
        return hashlib.sha256("\n".join(parts).lower().encode()).hexdigest()[:16]


def base_url(host: str | None, scheme: str | None, port: int | None) -> str:
    """One spelling of the address, from a whole URL or a bare host name."""
    host = (host or "").strip()
    # A connection given as a URI has its path in the schema field.
    scheme = (scheme or "").strip("/ ")
    if scheme.lower() in _DEFAULT_PORTS:
        scheme, path = scheme.lower(), ""
    else:
        scheme, path = "https", scheme
    if "@" in host:
        raise ValueError("its host holds a login; move that to the Login and Password fields")
    parts = urlsplit(host if "://" in host else f"{scheme}://{host}")
    if not parts.hostname or parts.scheme not in _DEFAULT_PORTS:
        raise ValueError("its host must be like https://pi.example.com/piwebapi, or a bare host name")
    if port and parts.port and port != parts.port:
        raise ValueError(f"its host says port {parts.port} and its Port field says {port}; remove one")
    port = parts.port or port
    name = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    address = name if port in (None, _DEFAULT_PORTS[parts.scheme]) else f"{name}:{port}"
    return f"{parts.scheme}://{address}/{parts.path.strip('/') or path or 'piwebapi'}"
