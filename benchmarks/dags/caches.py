"""An Airflow DAG for each cache in the patterns folder."""

from pathlib import Path

from airflow_provider_patterncache import build_cache_dags, load_patterns

patterns = load_patterns(Path(__file__).parent / "patterns")
globals().update(build_cache_dags(patterns))
