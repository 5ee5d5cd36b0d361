"""The tables of caches. ``migrations`` creates them, and a test holds the two together."""

from __future__ import annotations

from datetime import UTC, datetime

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    TypeDecorator,
)

VERSION_TABLE = "patterncache_version"
metadata = MetaData()


class UtcTime(TypeDecorator[datetime]):
    """Aware in Python and UTC in the database; SQLite keeps no zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


# The pointer that a cutover moves. Its row is also the lock on all of a pattern's builds.
caches = Table(
    "patterncache_caches",
    metadata,
    Column("pattern", String, primary_key=True),
    Column("build_id", String),
    Column("last_read_at", UtcTime),
    Column("announced_edition", String),
    Column("successes", Integer, nullable=False, server_default="0"),
    Column("failures", Integer, nullable=False, server_default="0"),
    # What Airflow and the definitions said when last seen. Only the status view reads these.
    Column("mode", String),
    Column("cadence", String),
    Column("paused", Boolean),
    Column("outdated", Boolean),
    Column("next_build_at", UtcTime),
    Column("observed_at", UtcTime),
)

builds = Table(
    "patterncache_builds",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("pattern", String, nullable=False),
    Column("definition", Text, nullable=False),
    Column("endpoint", String),
    Column("outcome", String, nullable=False),
    Column("phase", String, nullable=False),
    Column("dag_id", String),
    Column("run_id", String),
    Column("task_id", String),
    Column("map_index", Integer, nullable=False),
    Column("started_at", UtcTime, nullable=False),
    Column("progress_at", UtcTime, nullable=False),
    Column("finished_at", UtcTime),
    Column("superseded_at", UtcTime),
    Column("matches", Integer, nullable=False),
    Column("chunks", Integer, nullable=False),
    Column("edition", String),
    Column("stored", Boolean, nullable=False),
    Column("cause", String),
    Column("error", Text),
    Column("report", Text, nullable=False),
    Index("patterncache_builds_by_pattern", "pattern", "number"),
)

# A build is a list of parts. Their bytes are stored by digest, so an unchanged rebuild adds none.
parts = Table(
    "patterncache_parts",
    metadata,
    Column("build_id", String, primary_key=True),
    Column("kind", String, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("digest", String, nullable=False),
    Index("patterncache_parts_by_digest", "digest"),
)

blobs = Table(
    "patterncache_blobs",
    metadata,
    Column("pattern", String, primary_key=True),
    Column("digest", String, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

leases = Table(
    "patterncache_leases",
    metadata,
    Column("id", String, primary_key=True),
    Column("build_id", String, nullable=False),
    Column("expires_at", UtcTime, nullable=False),
    Index("patterncache_leases_by_build", "build_id"),
)

locks = Table(
    "patterncache_locks",
    metadata,
    Column("name", String, primary_key=True),
    Column("holder", String, nullable=False),
    Column("expires_at", UtcTime, nullable=False),
)

# The consumer has `base_id`, and the first `done` of the changes from there to `target_id`.
bookmarks = Table(
    "patterncache_bookmarks",
    metadata,
    Column("pattern", String, primary_key=True),
    Column("consumer", String, primary_key=True),
    Column("base_id", String),
    Column("target_id", String),
    Column("done", Integer, nullable=False),
    Column("turn", Integer, nullable=False),
    Column("seen_at", UtcTime, nullable=False),
    Column("dag_id", String),
)

readers = Table(
    "patterncache_readers",
    metadata,
    Column("pattern", String, primary_key=True),
    Column("dag_id", String, primary_key=True),
)

usage = Table(
    "patterncache_usage",
    metadata,
    Column("pattern", String, primary_key=True),
    Column("day", String, primary_key=True),
    Column("dag_id", String, primary_key=True),
    Column("definition", Text, nullable=False),
    Column("resolves", Integer, nullable=False),
    Column("milliseconds", BigInteger, nullable=False),
    Column("requests", BigInteger, nullable=False),
    Column("matches", Integer, nullable=False),
    Column("last_at", UtcTime, nullable=False),
)
