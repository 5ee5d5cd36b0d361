"""Operators and task groups. Each loads on first use."""

from typing import TYPE_CHECKING

from airflow_provider_patterncache.basics.lazy import lazy_names

if TYPE_CHECKING:
    from airflow_provider_patterncache.operators.build import PatternCacheBuildOperator as PatternCacheBuildOperator
    from airflow_provider_patterncache.operators.build import build_cache_group as build_cache_group
    from airflow_provider_patterncache.operators.export import ExportMatchesOperator as ExportMatchesOperator
    from airflow_provider_patterncache.operators.for_each import ForEachMatchOperator as ForEachMatchOperator
    from airflow_provider_patterncache.operators.for_each import for_each_match as for_each_match

_MODULES = {
    "PatternCacheBuildOperator": "build",
    "build_cache_group": "build",
    "ExportMatchesOperator": "export",
    "ForEachMatchOperator": "for_each",
    "for_each_match": "for_each",
}
__all__ = list(_MODULES)
__getattr__ = lazy_names(__name__, _MODULES)
