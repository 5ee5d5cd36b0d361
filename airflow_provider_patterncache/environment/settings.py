"""The ``[patterncache]`` section, read when it is used."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from airflow.sdk import conf

from airflow_provider_patterncache.basics.bundles import in_bundle
from airflow_provider_patterncache.definitions.document import MAX_BYTES
from airflow_provider_patterncache.definitions.job import Job
from airflow_provider_patterncache.definitions.loading import Patterns, definition_files, read_patterns
from airflow_provider_patterncache.definitions.pattern import Definition, Pattern
from airflow_provider_patterncache.exceptions import ConfigurationError


def definitions_path() -> Path:
    if configured := conf.get("patterncache", "definitions", fallback=None):
        return in_bundle(Path(configured)) or Path(configured)
    return in_bundle(Path("patterns")) or Path(str(conf.get("core", "dags_folder")), "patterns")


def configured_patterns() -> Patterns:
    """Parsed again only when a file has changed, as every call that names a pattern comes here."""
    path = definitions_path()
    try:
        return _parsed(path, tuple((file, _head(file)) for file in definition_files(path)))
    except OSError:  # for the reader to report, beside the files that can be read
        return read_patterns(path)


def _head(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(MAX_BYTES + 1)


@lru_cache(maxsize=1)
def _parsed(path: Path, contents: object) -> Patterns:
    return read_patterns(path)


def map_limit() -> int:
    return int(conf.getint("core", "max_map_length", fallback=1024))


def find_definition(given: Definition | str) -> Definition:
    """The definition itself, or the one of that name in ``[patterncache] definitions``."""
    if isinstance(given, str):
        return configured_patterns()[given]
    if not isinstance(given, Definition):
        raise ConfigurationError(f"expected a pattern or its name, but got {given!r:.80}")
    return given


def find_pattern(given: Definition | str) -> Pattern:
    return find_definition(given).require_assets()


def find_pattern_or_id(given: Definition | str | Mapping[str, Any]) -> Pattern | str:
    """The pattern, or for a sensor's reference the id of the build that it pins."""
    if not isinstance(given, Mapping):
        return find_pattern(given)
    if "build_id" not in given:
        raise ConfigurationError(f"expected what CachedMatchesSensor returns, but got {given!r:.80}")
    return str(given["build_id"])


def find_definition_or_id(given: Definition | str | Mapping[str, Any]) -> Definition | str:
    """Like ``find_pattern_or_id``, where a time frame pattern will do too."""
    return find_pattern_or_id(given) if isinstance(given, Mapping) else find_definition(given)


def find_job(pattern: Definition | str, settings: Mapping[str, Any]) -> Job:
    frames = settings.get("frames")
    return Job.of(find_definition(pattern), **{**settings, "frames": frames and find_definition(frames)})
