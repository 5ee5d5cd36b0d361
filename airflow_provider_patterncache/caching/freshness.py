"""Whether a build may be served for a pattern as it is defined now."""

from __future__ import annotations

from datetime import datetime

from airflow_provider_patterncache.basics.times import describe_duration
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.store.records import Build


def why_outdated(build: Build, pattern: Pattern, endpoint: str) -> str | None:
    if build.built_from.fingerprint != pattern.fingerprint:
        return "the pattern was edited after it was built"
    if build.endpoint != endpoint:
        return f"connection '{pattern.conn_id}' has had another host, login or asset server since it was built"
    return None


def why_expired(build: Build, pattern: Pattern, last_read_at: datetime | None, now: datetime) -> str | None:
    cache = pattern.settings
    if cache.ttl and is_idle(build, pattern, last_read_at, now):
        return f"it went unread for longer than ttl ({describe_duration(cache.ttl)})"
    if cache.longest_served and now - build.built_at > cache.longest_served:
        return f"it is older than max_ttl ({describe_duration(cache.longest_served)})"
    return None if build.stored else "it was evicted"


def is_idle(build: Build, pattern: Pattern, last_read_at: datetime | None, now: datetime) -> bool:
    """Whether to evict it. One that is only past ``max_ttl`` stays, for the guard to compare the next with."""
    ttl = pattern.settings.ttl
    return ttl is not None and now - max(last_read_at or build.built_at, build.built_at) > ttl
