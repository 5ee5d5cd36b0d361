"""What commands work on: the definitions, and a server or an export."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from airflow_provider_patterncache.definitions.fields import split_database
from airflow_provider_patterncache.definitions.loading import Patterns, read_patterns
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.exceptions import ConfigurationError

if TYPE_CHECKING:
    from airflow_provider_patterncache.piwebapi.endpoint import Endpoint
    from airflow_provider_patterncache.resources import Resources
    from airflow_provider_patterncache.simulator import Plant


def definitions(args: Namespace) -> Patterns:
    if given := args.definitions or os.environ.get("AIRFLOW__PATTERNCACHE__DEFINITIONS"):
        return read_patterns(Path(given))
    from airflow_provider_patterncache.environment.settings import definitions_path

    try:
        return read_patterns(definitions_path())
    except ConfigurationError as error:
        raise ConfigurationError(f"{error}; name them with -d PATH, or set [patterncache] definitions") from error


def named_pattern(args: Namespace) -> Pattern:
    return definitions(args)[args.name].require_assets()


def resources() -> Resources:
    from airflow_provider_patterncache.environment.resources import AirflowResources

    return AirflowResources()


def export_plant(file: str, database: str | None = None) -> Plant:
    """The export, under the names in ``database`` if that is given."""
    from airflow_provider_patterncache.simulator import ExportError, load_export

    try:
        return load_export(file, *(split_database(database) if database else ()))
    except ExportError as error:
        raise ConfigurationError(str(error)) from error


@contextmanager
def serving(plant: Plant) -> Iterator[Endpoint]:
    """The simulator serves an export, so that the same client reads it and a server."""
    from airflow_provider_patterncache.piwebapi.endpoint import Endpoint
    from airflow_provider_patterncache.simulator import Simulator

    with Simulator(plant) as simulator:
        yield Endpoint.model_validate({"url": simulator.url, "proxy": "none"})


@contextmanager
def resources_for(xml: str | None, database: str | None, *conn_ids: str) -> Iterator[Resources]:
    """With an export, that stands in for those connections."""
    if xml is None:
        yield resources()
        return
    from airflow_provider_patterncache.environment.resources import AirflowResources

    with serving(export_plant(xml, database)) as endpoint:
        yield AirflowResources(dict.fromkeys(conn_ids, endpoint))
