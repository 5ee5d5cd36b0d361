"""The page's application. Airflow does not guard a mounted app, so this one requires the login itself."""

from __future__ import annotations

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from airflow_provider_patterncache.exceptions import NoBuildError, PatternCacheError
from airflow_provider_patterncache.web import builds, consumers
from airflow_provider_patterncache.web.access import LOGIN_REQUIRED
from airflow_provider_patterncache.web.rendering import render
from airflow_provider_patterncache.web.routes import public, router


def create_app() -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.include_router(router, dependencies=[LOGIN_REQUIRED])
    app.include_router(builds.router, dependencies=[LOGIN_REQUIRED])
    app.include_router(consumers.router, dependencies=[LOGIN_REQUIRED])
    app.include_router(public)

    @app.exception_handler(HTTPException)
    def refuse(request: Request, error: HTTPException) -> Response:
        message = "Log in to Airflow to see this page." if error.status_code == 401 else error.detail
        return render(request, "problem.html", error.status_code, message=message)

    @app.exception_handler(PatternCacheError)
    def report(request: Request, error: PatternCacheError) -> Response:
        return render(request, "problem.html", 410 if isinstance(error, NoBuildError) else 503, message=str(error))

    return app
