"""The ``[patterncache]`` section, read when it is used."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from airflow.sdk import conf

from airflow_provider_patterncache.core.job import Job
from airflow_provider_patterncache.core.loading import read_patterns
from airflow_provider_patterncache.core.pattern import Definition, Pattern
from airflow_provider_patterncache.exceptions import ConfigurationError


def definitions_path() -> Path:
    configured = conf.get("patterncache", "definitions", fallback=None)
    return Path(configured) if configured else Path(str(conf.get("core", "dags_folder")), "patterns")


def map_limit() -> int:
    return int(conf.getint("core", "max_map_length", fallback=1024))


def find_definition(given: Definition | str) -> Definition:
    """The definition itself, or the one of that name in ``[patterncache] definitions``."""
    if isinstance(given, str):
        return read_patterns(definitions_path())[given]
    if not isinstance(given, Definition):
        raise ConfigurationError(f"expected a pattern or its name, but got {given!r:.80}")
    return given


def find_pattern(given: Definition | str) -> Pattern:
    return find_definition(given).require_assets()


def find_source(given: Definition | str | Mapping[str, Any]) -> Pattern | str:
    """The pattern, or for a sensor's reference the id of the build that it pins."""
    if not isinstance(given, Mapping):
        return find_pattern(given)
    if "build_id" not in given:
        raise ConfigurationError(f"expected what CachedMatchesSensor returns, but got {given!r:.80}")
    return str(given["build_id"])


def find_job(pattern: Definition | str, settings: Mapping[str, Any]) -> Job:
    frames = settings.get("frames")
    return Job.of(find_definition(pattern), **{**settings, "frames": frames and find_definition(frames)})
