"""The routes that look into one build."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from airflow_provider_patterncache.caching.change_log import KINDS, Cell, logged
from airflow_provider_patterncache.caching.differences import taken_away
from airflow_provider_patterncache.caching.read import read_leased
from airflow_provider_patterncache.matching.changes import ChangeKind
from airflow_provider_patterncache.sinks.text import as_csv
from airflow_provider_patterncache.store.records import Build, Outcome
from airflow_provider_patterncache.web.catalogue import Catalogue, CurrentCatalogue
from airflow_provider_patterncache.web.held_back import MOST_LISTED, by_place
from airflow_provider_patterncache.web.paging import PAGE_SIZE, page_of
from airflow_provider_patterncache.web.rendering import csv_file, render

router = APIRouter()
Start = Annotated[int, Query(ge=0, le=10**9)]


@router.get("/caches/{name}/matches")
def matches(
    request: Request,
    catalogue: CurrentCatalogue,
    name: str,
    build: str | None = None,
    search: Annotated[str, Query(max_length=1000)] = "",
    start: Start = 0,
) -> Response:
    asked, current = _build(catalogue, name, build), catalogue.cache(name).current
    is_replaced = current is not None and not asked.stored
    found = current if current and is_replaced else asked
    start = 0 if is_replaced else start
    values = {"build": found, "current": current, "is_replaced": is_replaced, "search": search, "start": start}
    page = page_of(catalogue.resources.store, found, start, search)
    return render(request, "matches.html", 200, page=page, size=PAGE_SIZE, **values)


@router.get("/caches/{name}/matches.csv")
def download(catalogue: CurrentCatalogue, name: str, build: str | None = None) -> Response:
    found, resources = _build(catalogue, name, build), catalogue.resources
    rows = read_leased(resources, found, resources.store.leases.take(found, is_read=False))

    def content() -> Iterator[bytes]:
        with rows:
            yield from as_csv(found.layout.columns, rows.tuples())

    return csv_file(f"{found.pattern}-{found.id}", content())


@router.get("/caches/{name}/changes")
def changes(
    request: Request, catalogue: CurrentCatalogue, name: str, build: str, kind: ChangeKind, start: Start = 0
) -> Response:
    found = _build(catalogue, name, build)
    entries = logged(catalogue.resources.store, found, kind)
    values = {"build": found, "kind": kind, "kinds": KINDS, "entries": entries, "start": start, "size": PAGE_SIZE}
    return render(request, "changes.html", 200, **values)


@router.get("/caches/{name}/changes.csv")
def download_changes(catalogue: CurrentCatalogue, name: str, build: str) -> Response:
    found = _build(catalogue, name, build)
    rows = [
        (kind, entry.key, ", ".join(map(" ".join, entry.paths.items())), entry.replaced_by, *cell)
        for kind in KINDS
        for entry in logged(catalogue.resources.store, found, kind)
        for cell in entry.cells or [Cell("", None, None)]
    ]
    columns = ("change", "key", "match", "replaced_by", *Cell._fields)
    return csv_file(f"{name}-{found.id}-changes", as_csv(columns, rows))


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
    return csv_file(f"{name}-{held.id}-held-back", as_csv(("loss", "place", *current.layout.columns), rows))


def _held_back(catalogue: Catalogue, name: str, build_id: str) -> tuple[Build, Build]:
    """The current build, and the held-back one."""
    current, held = _build(catalogue, name, None), _build(catalogue, name, build_id)
    if held.outcome is not Outcome.HELD_BACK or held.number < current.number:
        raise HTTPException(410, "This build is no longer held back.")
    if not (current.stored and held.stored):
        raise HTTPException(410, "One of the two builds has been purged, so only their counts are known.")
    return current, held


def _build(catalogue: Catalogue, name: str, build_id: str | None) -> Build:
    cache = catalogue.cache(name)
    build = catalogue.resources.store.builds.get(build_id) if build_id else cache.current
    if build is None or build.pattern != name:
        raise HTTPException(404, "This cache has no such build.")
    return build
