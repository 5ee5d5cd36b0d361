"""The page's routes. They only read: actions go from the browser to Airflow's REST API, as the user."""

from __future__ import annotations

from collections.abc import Iterator
from importlib.resources import files
from itertools import chain
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse

from airflow_provider_patterncache.caching.differences import taken_away
from airflow_provider_patterncache.caching.read import read_leased
from airflow_provider_patterncache.caching.state import State, Status
from airflow_provider_patterncache.consuming.lag import lags
from airflow_provider_patterncache.diagnosis.why import why
from airflow_provider_patterncache.exceptions import PatternCacheError
from airflow_provider_patterncache.sinks.text import as_csv
from airflow_provider_patterncache.store.records import Build, Outcome
from airflow_provider_patterncache.web.catalogue import Catalogue, CurrentCatalogue
from airflow_provider_patterncache.web.held_back import MOST_LISTED, by_place
from airflow_provider_patterncache.web.paging import PAGE_SIZE, page_of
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
    details = {
        cache.name: _details(catalogue, cache)
        for cache in caches
        if dag or cache.name in request.query_params.getlist("open")
    }
    values = {"caches": caches, "details": details, "dag": dag, "states": list(State), "viewer": catalogue.viewer}
    return render(request, "overview.html", 200, **values)


def _details(catalogue: Catalogue, cache: Status) -> dict[str, object]:
    consumers = lags(catalogue.resources, {cache.name: cache.current})
    return {
        "builds": catalogue.resources.store.builds.history(cache.name),
        "consumers": [
            lag for lag in consumers if catalogue.viewer.may_read(lag.consumer.dag_id or cache.declared.dag_id)
        ],
    }


@router.get("/caches/{name}/matches")
def matches(
    request: Request,
    catalogue: CurrentCatalogue,
    name: str,
    build: str | None = None,
    search: Annotated[str, Query(max_length=1000)] = "",
    start: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    found = _build(catalogue, name, build)
    page = page_of(catalogue.resources.store, found, start, search)
    return render(request, "matches.html", build=found, page=page, search=search, start=start, size=PAGE_SIZE)


@router.get("/caches/{name}/matches.csv")
def download(catalogue: CurrentCatalogue, name: str, build: str | None = None) -> Response:
    found, resources = _build(catalogue, name, build), catalogue.resources
    rows = read_leased(resources, found, resources.store.leases.take(found, is_read=False))

    def content() -> Iterator[bytes]:
        with rows:
            yield from as_csv(found.layout.columns, rows.tuples())

    return _csv_file(f"{found.pattern}-{found.id}", content())


@router.get("/caches/{name}/held-back")
def held_back(request: Request, catalogue: CurrentCatalogue, name: str, build: str) -> Response:
    current, held = _held_back(catalogue, name, build)
    places = by_place(taken_away(catalogue.resources.store, current, held))
    return render(request, "held_back.html", build=held, places=places, most=MOST_LISTED)


@router.get("/caches/{name}/held-back.csv")
def download_held_back(catalogue: CurrentCatalogue, name: str, build: str) -> Response:
    current, held = _held_back(catalogue, name, build)
    everything = taken_away(catalogue.resources.store, current, held)
    rows = ((taken.loss, taken.place, *taken.match.row().values()) for taken in everything)
    return _csv_file(f"{name}-{held.id}-held-back", as_csv(("loss", "place", *current.layout.columns), rows))


def _held_back(catalogue: Catalogue, name: str, build_id: str) -> tuple[Build, Build]:
    """The current build, and the held-back one."""
    current, held = _build(catalogue, name, None), _build(catalogue, name, build_id)
    if held.outcome is not Outcome.HELD_BACK or held.number < current.number:
        raise HTTPException(410, "This build is no longer held back.")
    if not (current.stored and held.stored):
        raise HTTPException(410, "One of the two builds has been purged, so only their counts are known.")
    return current, held


def _csv_file(name: str, content: Iterator[bytes]) -> Response:
    marked = chain(["\N{BYTE ORDER MARK}".encode()], content)  # or Excel reads UTF-8 as the local code page
    headers = {**HEADERS, "Content-Disposition": f'attachment; filename="{name}.csv"'}
    return StreamingResponse(marked, media_type="text/csv; charset=utf-8", headers=headers)


def _build(catalogue: Catalogue, name: str, build_id: str | None) -> Build:
    cache = catalogue.cache(name)
    build = catalogue.resources.store.builds.get(build_id) if build_id else cache.current
    if build is None or build.pattern != name:
        raise HTTPException(404, "This cache has no such build.")
    return build


@router.get("/caches/{name}/why")
def explain_element(request: Request, catalogue: CurrentCatalogue, name: str, element: str = "") -> Response:
    cache, answer, error = catalogue.cache(name), None, None
    if element.strip() and cache.declared.pattern:
        try:
            answer = why(catalogue.resources, cache.declared.pattern, element, cache.current)
        except PatternCacheError as failure:
            error = str(failure)
    return render(request, "why.html", cache=cache, element=element, answer=answer, error=error)


@router.get("/live")
def live(request: Request, catalogue: CurrentCatalogue) -> Response:
    others = set(catalogue.resources.store.overview.by_pattern()) - {cache.name for cache in catalogue.caches}
    consumers = [
        lag
        for lag in lags(catalogue.resources, dict.fromkeys(others))
        if catalogue.viewer.may_read(lag.consumer.dag_id)
    ]
    return render(request, "live.html", uses=catalogue.live, uncached=catalogue.uncached, consumers=consumers)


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


@public.get("/static/page.{kind}")
def static(kind: Literal["css", "js"]) -> Response:
    content = files(__package__).joinpath("static", f"page.{kind}").read_bytes()
    return Response(content, media_type="text/css" if kind == "css" else "text/javascript", headers=HEADERS)
