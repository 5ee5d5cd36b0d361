"""The routes of consumers, loads and bookmarks."""

from __future__ import annotations

from fastapi import APIRouter, Request, Response

from airflow_provider_patterncache.consuming.state import ConsumerState
from airflow_provider_patterncache.consuming.troubles import (
    FAILING_COLUMNS,
    SILENT_COLUMNS,
    advice_for,
    failing_row,
    silent_row,
)
from airflow_provider_patterncache.sinks.text import as_csv
from airflow_provider_patterncache.web.catalogue import CurrentCatalogue
from airflow_provider_patterncache.web.rendering import csv_file, render

router = APIRouter()

_MOST_SHOWN = 50


@router.get("/consumers")
def consumers(request: Request, catalogue: CurrentCatalogue) -> Response:
    values = {"consumers": catalogue.consumers(), "bookmarks": catalogue.bookmarks, "states": list(ConsumerState)}
    return render(request, "consumers.html", 200, viewer=catalogue.viewer, **values)


# In the query, as a consumer's name can be any text.
@router.get("/consumer")
def consumer(request: Request, catalogue: CurrentCatalogue, pattern: str, name: str) -> Response:
    status, record = catalogue.consumer(pattern, name), catalogue.resources.store.consumer(pattern, name).runs
    return render(
        request,
        "consumer.html",
        shown=status,
        viewer=catalogue.viewer,
        runs=record.history(),
        failing=record.failing(_MOST_SHOWN),
        silent=record.silent(_MOST_SHOWN),
        advice_for=advice_for,
    )


@router.get("/consumer/failing.csv")
def download_failing(catalogue: CurrentCatalogue, pattern: str, name: str) -> Response:
    catalogue.consumer(pattern, name)
    failing = catalogue.resources.store.consumer(pattern, name).runs.failing()
    return csv_file("failing-matches", as_csv(FAILING_COLUMNS, map(failing_row, failing)))


@router.get("/consumer/silent.csv")
def download_silent(catalogue: CurrentCatalogue, pattern: str, name: str) -> Response:
    catalogue.consumer(pattern, name)
    silent = catalogue.resources.store.consumer(pattern, name).runs.silent()
    return csv_file("silent-streams", as_csv(SILENT_COLUMNS, map(silent_row, silent)))
