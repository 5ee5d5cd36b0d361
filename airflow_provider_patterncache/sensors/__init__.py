"""Sensors. Each loads on first use."""

from typing import TYPE_CHECKING

from airflow_provider_patterncache.basics.lazy import lazy_names

if TYPE_CHECKING:
    from airflow_provider_patterncache.sensors.cached_matches import CachedMatchesSensor as CachedMatchesSensor

_MODULES = {
    "CachedMatchesSensor": "cached_matches",
}
__all__ = list(_MODULES)
__getattr__ = lazy_names(__name__, _MODULES)
