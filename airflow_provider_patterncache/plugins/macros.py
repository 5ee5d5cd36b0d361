"""Lookups in templated fields."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from airflow_provider_patterncache.hooks.patterncache import PatternLike
    from airflow_provider_patterncache.matching.match import Match


def lookup(pattern: PatternLike, /, **criteria: Any) -> list[Match]:
    """``PatternCacheHook.lookup``, as ``macros.patterncache.lookup`` in every DAG."""
    from airflow_provider_patterncache.hooks.patterncache import PatternCacheHook

    return PatternCacheHook().lookup(pattern, **criteria)


def lookup_macro(**aliases: PatternLike) -> Callable[..., list[Match]]:
    """
    A lookup for ``user_defined_macros`` that knows these patterns by their aliases, and by their names.

    ``{"lookup": lookup_macro(pumps=patterns["pump_weather"])}`` gives ``{{ lookup("pumps", pump=...) }}``.
    """
    known = {str(getattr(pattern, "name", pattern)): pattern for pattern in aliases.values()} | aliases
    return lambda name, /, **criteria: lookup(known.get(name, name), **criteria)
