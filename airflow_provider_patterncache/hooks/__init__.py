"""Hooks. Each loads on first use, since ``HttpHook`` is slow to import and a cached read does not need it."""

from typing import TYPE_CHECKING

from airflow_provider_patterncache.basics.lazy import lazy_names

if TYPE_CHECKING:
    from airflow_provider_patterncache.hooks.asset_framework import AssetFrameworkHook as AssetFrameworkHook
    from airflow_provider_patterncache.hooks.patterncache import PatternCacheHook as PatternCacheHook

_MODULES = {
    "AssetFrameworkHook": "asset_framework",
    "PatternCacheHook": "patterncache",
}
__all__ = list(_MODULES)
__getattr__ = lazy_names(__name__, _MODULES)
