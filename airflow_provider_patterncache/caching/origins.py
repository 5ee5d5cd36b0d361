"""Whether a person started the work."""

from __future__ import annotations

from airflow_provider_patterncache.store.records import Origin

_AUTOMATIC_RUNS = ("scheduled__", "asset_triggered__", "backfill__")  # Airflow keeps these run ids for itself


def is_by_hand(origin: Origin) -> bool:
    """In a run that someone triggered, or outside Airflow."""
    return not (origin.run_id or "").startswith(_AUTOMATIC_RUNS)
