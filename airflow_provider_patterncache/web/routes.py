"""The page's routes. They only read: actions go from the browser to Airflow's REST API, as the user."""

from __future__ import annotations

from importlib.resources import files
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Path, Request, Response

from airflow_provider_patterncache.caching.state import State, Status
from airflow_provider_patterncache.consuming.state import ConsumerStatus
from airflow_provider_patterncache.diagnosis.why import AmbiguousNameError, why
from airflow_provider_patterncache.exceptions import PatternCacheError
from airflow_provider_patterncache.web.catalogue import Catalogue, CurrentCatalogue
from airflow_provider_patterncache.web.rendering import HEADERS, render
from airflow_provider_patterncache.web.schedule import propose

router = APIRouter()
public = APIRouter()
"""Needs no login, since the page that asks for one needs its style."""


@router.get("/")
def overview(request: Request, catalogue: CurrentCatalogue, dag: str | None = None) -> Response:
    caches = catalogue.caches
    if dag:
        if not catalogue.viewer.may_read(dag):
            raise HTTPException(403, "You may not read this DAG.")
        caches = [cache for cache in caches if dag == cache.declared.dag_id or dag in cache.reader_dags]
    opened = {cache.name: cache for cache in caches if dag or cache.name in request.query_params.getlist("open")}
    consumers = catalogue.consumers(lambda each: each.pattern in opened or (dag is not None and each.dag_id == dag))
    details = {name: _details(catalogue, cache, consumers) for name, cache in opened.items()}
    own = [each for each in consumers if dag and each.consumer.dag_id == dag]
    values = {"caches": caches, "details": details, "dag": dag, "states": list(State), "viewer": catalogue.viewer}
    return render(request, "overview.html", 200, own_consumers=own, **values)


def _details(catalogue: Catalogue, cache: Status, consumers: list[ConsumerStatus]) -> dict[str, object]:
    return {
        "builds": catalogue.resources.store.builds.history(cache.name),
        "consumers": [each for each in consumers if each.consumer.pattern == cache.name],
        "bookmarks": [each for each in catalogue.bookmarks if each.pattern == cache.name],
    }


@router.get("/caches/{name}/why")
def explain_element(request: Request, catalogue: CurrentCatalogue, name: str, element: str = "") -> Response:
    cache, answer, ambiguous, error = catalogue.cache(name), None, None, None
    if element.strip() and cache.declared.pattern:
        try:
            answer = why(catalogue.resources, cache.declared.pattern, element, cache.current)
        except AmbiguousNameError as failure:
            ambiguous = failure
        except PatternCacheError as failure:
            error = str(failure)
    return render(request, "why.html", cache=cache, element=element, answer=answer, ambiguous=ambiguous, error=error)


@router.get("/live")
def live(request: Request, catalogue: CurrentCatalogue) -> Response:
    return render(request, "live.html", uses=catalogue.live, uncached=catalogue.uncached)


@router.get("/schedule")
def schedule(request: Request, catalogue: CurrentCatalogue, pattern: str | None = None) -> Response:
    cached = {cache.name: cache.declared.pattern for cache in catalogue.caches if cache.declared.pattern}
    choices = {**catalogue.uncached, **cached}
    chosen = choices.get(pattern or next(iter(choices), ""))
    if pattern and chosen is None:
        raise HTTPException(403, "There is no such pattern, or you may not read its DAGs.")
    proposal = chosen and propose(chosen.cache, request.query_params)
    return render(
        request, "schedule.html", uncached=catalogue.uncached, cached=cached, chosen=chosen, proposal=proposal
    )


@public.get("/static/{name}.{kind}")
def static(name: Annotated[str, Path(pattern="^[a-z_]+$")], kind: Literal["css", "js"]) -> Response:
    file = files(__package__).joinpath("static", f"{name}.{kind}")
    if not file.is_file():
        raise HTTPException(404, "There is no such file.")
    return Response(file.read_bytes(), media_type="text/css" if kind == "css" else "text/javascript", headers=HEADERS)
