"""Resolve AVEVA PI Asset Framework patterns on a cadence, so that Airflow tasks start at once."""

# Airflow imports this package before its own configuration is ready, so names load on first use.

from __future__ import annotations

from typing import TYPE_CHECKING

from airflow_provider_patterncache.basics.lazy import lazy_names

__version__ = "0.1.0"

if TYPE_CHECKING:
    from airflow_provider_patterncache.definitions.cache import Cache as Cache
    from airflow_provider_patterncache.definitions.frames import TimeFramePattern as TimeFramePattern
    from airflow_provider_patterncache.definitions.loading import load_patterns as load_patterns
    from airflow_provider_patterncache.definitions.pattern import Pattern as Pattern
    from airflow_provider_patterncache.definitions.reading import Interpolated as Interpolated
    from airflow_provider_patterncache.definitions.reading import Recorded as Recorded
    from airflow_provider_patterncache.definitions.reading import Summary as Summary
    from airflow_provider_patterncache.definitions.reading import TimeInState as TimeInState
    from airflow_provider_patterncache.definitions.role import Role as Role
    from airflow_provider_patterncache.exceptions import MatchesFailedError as MatchesFailedError
    from airflow_provider_patterncache.exceptions import PatternCacheError as PatternCacheError
    from airflow_provider_patterncache.factory import build_cache_dags as build_cache_dags
    from airflow_provider_patterncache.hooks.asset_framework import AssetFrameworkHook as AssetFrameworkHook
    from airflow_provider_patterncache.hooks.patterncache import PatternCacheHook as PatternCacheHook
    from airflow_provider_patterncache.matching.frame import Frame as Frame
    from airflow_provider_patterncache.matching.match import Attribute as Attribute
    from airflow_provider_patterncache.matching.match import Element as Element
    from airflow_provider_patterncache.matching.match import Match as Match
    from airflow_provider_patterncache.operators.assets import cache_asset as cache_asset
    from airflow_provider_patterncache.operators.assets import load_asset as load_asset
    from airflow_provider_patterncache.operators.build import PatternCacheBuildOperator as PatternCacheBuildOperator
    from airflow_provider_patterncache.operators.build import build_cache_group as build_cache_group
    from airflow_provider_patterncache.operators.export import ExportMatchesOperator as ExportMatchesOperator
    from airflow_provider_patterncache.operators.for_each import ForEachMatchOperator as ForEachMatchOperator
    from airflow_provider_patterncache.operators.for_each import for_each_match as for_each_match
    from airflow_provider_patterncache.planning.window import Window as Window
    from airflow_provider_patterncache.plugins.macros import lookup_macro as lookup_macro
    from airflow_provider_patterncache.sensors.cached_matches import CachedMatchesSensor as CachedMatchesSensor
    from airflow_provider_patterncache.values.values import Record as Record
    from airflow_provider_patterncache.values.values import Values as Values

_MODULES = {
    "Cache": "definitions.cache",
    "Frame": "matching.frame",
    "TimeFramePattern": "definitions.frames",
    "load_patterns": "definitions.loading",
    "Attribute": "matching.match",
    "Element": "matching.match",
    "Match": "matching.match",
    "Pattern": "definitions.pattern",
    "Interpolated": "definitions.reading",
    "Recorded": "definitions.reading",
    "Summary": "definitions.reading",
    "TimeInState": "definitions.reading",
    "Role": "definitions.role",
    "Record": "values.values",
    "Values": "values.values",
    "Window": "planning.window",
    "MatchesFailedError": "exceptions",
    "PatternCacheError": "exceptions",
    "build_cache_dags": "factory",
    "AssetFrameworkHook": "hooks.asset_framework",
    "lookup_macro": "plugins.macros",
    "PatternCacheHook": "hooks.patterncache",
    "cache_asset": "operators.assets",
    "load_asset": "operators.assets",
    "PatternCacheBuildOperator": "operators.build",
    "build_cache_group": "operators.build",
    "ExportMatchesOperator": "operators.export",
    "ForEachMatchOperator": "operators.for_each",
    "for_each_match": "operators.for_each",
    "CachedMatchesSensor": "sensors.cached_matches",
}
__all__ = list(_MODULES)
__getattr__ = lazy_names(__name__, _MODULES)


def __dir__() -> list[str]:
    return sorted(_MODULES)
