"""The Airflow Assets of caches and loads."""

from __future__ import annotations

from airflow.sdk import Asset, AssetAlias

from airflow_provider_patterncache.definitions.pattern import Definition


def _name(pattern: Definition | str) -> str:
    return pattern if isinstance(pattern, str) else pattern.name


def cache_asset(pattern: Definition | str) -> Asset:
    """For ``schedule=``. It gets an event when a build changes the matches."""
    return Asset(name=f"patterncache__{_name(pattern)}", uri=f"patterncache://cache/{_name(pattern)}")


def outlet(pattern: Definition | str) -> AssetAlias:
    """An Asset as an outlet would get an event on every success; through an alias the task chooses."""
    return AssetAlias(f"patterncache__{_name(pattern)}" if isinstance(pattern, Definition) else "patterncache")


def load_asset(pattern: Definition | str, load: str) -> Asset:
    """For ``schedule=``. It gets an event when a run of the load changes its table."""
    name = pattern if isinstance(pattern, str) else pattern.family or pattern.name
    return Asset(name=f"patterncache__{name}__{load}", uri=f"patterncache://load/{name}/{load}")


def load_outlet(pattern: Definition, load: str) -> AssetAlias:
    return AssetAlias(f"patterncache__{pattern.name}__{load}")
