"""The hook for PI Web API."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

from airflow.providers.http.hooks.http import HttpHook

from airflow_provider_patterncache.exceptions import PatternCacheError

if TYPE_CHECKING:
    from requests import Session

    from airflow_provider_patterncache.piwebapi.client import Client


class AssetFrameworkHook(HttpHook):
    """
    A PI Web API client with kept-alive connections, timeouts, verified TLS, retries and a limit on requests.

    :param piwebapi_conn_id: A connection of type ``piwebapi``.
    :param method: The method of the inherited ``run``.
    """

    conn_name_attr = "piwebapi_conn_id"
    default_conn_name = "piwebapi_default"
    conn_type = "piwebapi"
    hook_name = "PI Web API"

    def __init__(self, piwebapi_conn_id: str = default_conn_name, method: str = "GET") -> None:
        super().__init__(method=method, http_conn_id=piwebapi_conn_id)
        self.piwebapi_conn_id = piwebapi_conn_id

    @cached_property
    def client(self) -> Client:
        from airflow_provider_patterncache.environment.connections import find_connection
        from airflow_provider_patterncache.piwebapi.client import Client
        from airflow_provider_patterncache.piwebapi.endpoint import Endpoint

        return Client(Endpoint.from_connection(find_connection(self.piwebapi_conn_id)))

    def get_conn(self, headers: dict[Any, Any] | None = None, extra_options: dict[str, Any] | None = None) -> Session:
        """A session that sends ``headers``. Unlike ``HttpHook``'s, it sends none of the connection's extras."""
        endpoint = self.client.endpoint
        self.base_url, self._base_url_initialized = endpoint.url, True
        self.merged_extra = {"timeout": endpoint.timeout, "allow_redirects": False, **(extra_options or {})}
        if not headers:
            return self._session
        session = self.client.new_session()  # so that later callers do not send these too
        session.adapters = self._session.adapters
        session.headers.update(headers)
        return session

    @cached_property
    def _session(self) -> Session:
        return self.client.new_session()

    def get(self, route: str, **parameters: Any) -> dict[str, Any]:
        """
        The JSON of any route, such as ``get("elements", path=...)``, with retries.

        :raises RequestError: it was refused, or failed after the retries, even inside a 200.
        """
        from airflow_provider_patterncache.piwebapi.client import resource

        return self.client.get_json(resource(route.lstrip("/"), **parameters))

    def test_connection(self) -> tuple[bool, str]:
        """Make one cheap call that needs the login."""
        from airflow_provider_patterncache.piwebapi.database import check_endpoint

        try:
            return True, check_endpoint(self.client.endpoint)
        except PatternCacheError as error:
            return False, str(error)
