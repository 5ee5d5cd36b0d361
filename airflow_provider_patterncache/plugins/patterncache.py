"""Registers the page and the macro. Every Airflow process imports this, so it loads nothing heavy."""

from __future__ import annotations

from functools import cache
from typing import Any

from airflow.plugins_manager import AirflowPlugin

from airflow_provider_patterncache.operators.links import TAB
from airflow_provider_patterncache.plugins.macros import lookup

_TITLE = "Asset Pattern Cache"


@cache
def _app() -> Any:
    from airflow_provider_patterncache.web.app import create_app

    return create_app()


async def _serve(scope: Any, receive: Any, send: Any) -> None:
    await _app()(scope, receive, send)


class PatternCachePlugin(AirflowPlugin):
    name = "patterncache"
    macros = [lookup]  # noqa: RUF012
    fastapi_apps = [{"name": _TITLE, "app": _serve, "url_prefix": "/patterncache"}]  # noqa: RUF012
    # Addresses have no leading slash, so that they stay under [api] base_url.
    external_views = [  # noqa: RUF012
        {
            "name": _TITLE,
            "destination": "nav",
            "url_route": "patterncache",
            "href": "patterncache/",
            "category": "browse",
        },
        {"name": _TITLE, "destination": "dag", "url_route": TAB, "href": "patterncache/?dag={DAG_ID}"},
    ]
