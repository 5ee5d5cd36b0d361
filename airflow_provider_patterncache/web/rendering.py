"""Templates, and how values are worded in them."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from typing import Any
from urllib.parse import quote

import jinja2
from fastapi import Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.basics.wording import timestamp
from airflow_provider_patterncache.caching.state import failure_of
from airflow_provider_patterncache.sinks.text import cell_text
from airflow_provider_patterncache.store.records import Origin
from airflow_provider_patterncache.store.run_records import Run
from airflow_provider_patterncache.web.charts import duration_bars, match_bars

# The page is on Airflow's origin, so a script in an AF name would run as the user.
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; object-src 'none'; base-uri 'none'; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _span(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= size * 1.5:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def _relative(time: datetime) -> str:
    seconds = (time - clock.now()).total_seconds()
    if abs(seconds) > 30 * 86_400:
        return f"{time:%Y-%m-%d}"
    return "now" if abs(seconds) < 10 else f"in {_span(seconds)}" if seconds > 0 else f"{_span(-seconds)} ago"


def _run_path(run: Origin | Run) -> str:
    return f"dags/{quote(run.dag_id or '', safe='')}/runs/{quote(run.run_id or '', safe='')}"


def _task_path(origin: Origin) -> str:
    mapped = f"/mapped/{origin.map_index}" if origin.map_index >= 0 else ""
    return f"{_run_path(origin)}/tasks/{quote(origin.task_id or '', safe='')}{mapped}"


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "number": "{:,.0f}".format,
    "span": _span,
    "relative": _relative,
    "timestamp": timestamp,
    "minute": lambda time: f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC",
    "run_path": _run_path,
    "task_path": _task_path,
    "cell": cell_text,
    "failure": failure_of,
    "match_bars": match_bars,
    "duration_bars": duration_bars,
}


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    here = request.scope["root_path"]  # where Airflow mounted this app, under any base_url
    page = _templates.get_template(template).render(
        here=here, airflow=here.rpartition("/")[0], status=status, now=clock.now(), query=request.query_params, **values
    )
    return HTMLResponse(page, status, HEADERS)


def csv_file(name: str, content: Iterator[bytes]) -> Response:
    marked = chain(["\N{BYTE ORDER MARK}".encode()], content)  # or Excel reads UTF-8 as the local code page
    headers = {**HEADERS, "Content-Disposition": f'attachment; filename="{name}.csv"'}
    return StreamingResponse(marked, media_type="text/csv; charset=utf-8", headers=headers)
