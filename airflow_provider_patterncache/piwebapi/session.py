"""The HTTP session for an endpoint: kept-alive connections, TLS and login."""

from __future__ import annotations

from pathlib import Path

from requests import Session
from requests.adapters import HTTPAdapter
from requests.auth import HTTPBasicAuth

from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.piwebapi.endpoint import Endpoint


def open_session(endpoint: Endpoint) -> Session:
    """A session that sends none of the connection's extras as headers."""
    session = Session()
    session.mount(endpoint.url, HTTPAdapter(pool_maxsize=endpoint.max_requests))
    # PI Web API's defence against CSRF refuses a POST without X-Requested-With.
    session.headers.update({"Accept": "application/json", "X-Requested-With": "patterncache"})
    if endpoint.ca_bundle and not Path(endpoint.ca_bundle).exists():
        raise ConfigurationError(f"the CA bundle {endpoint.ca_bundle} does not exist on this machine")
    session.verify = endpoint.verify and (endpoint.ca_bundle or True)
    if endpoint.login:
        # As bytes, because requests would encode text as Latin-1 and fail on other letters.
        session.auth = HTTPBasicAuth(endpoint.login.encode(), endpoint.password.get_secret_value().encode())
    return session
