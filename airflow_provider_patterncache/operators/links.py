"""The link from a build's tasks to its cache on the page."""

from __future__ import annotations

from typing import Any
from urllib.parse import quote

from airflow.sdk import BaseOperatorLink

TAB = "patterncache-dag"


class PatternCacheLink(BaseOperatorLink):
    """Opens the DAG's tab, which is the one deep link that every supported Airflow has."""

    name = "Asset Pattern Cache"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        # No leading slash, so that the UI resolves it under [api] base_url.
        return f"dags/{quote(ti_key.dag_id)}/plugin/{TAB}"
