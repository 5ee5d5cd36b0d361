"""The tables of what consumers have read. Times in them are microseconds since 1970."""

from __future__ import annotations

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary, String, Table, Text, text

from airflow_provider_patterncache.store.tables import UtcTime, metadata

_KEY = String().with_variant(String(collation="C"), "postgresql")


def _by_key(name: str, *items: Any) -> Table:
    primary_key = Column("consumer_id", Integer, primary_key=True), Column("key", _KEY, primary_key=True)
    return Table(f"patterncache_{name}", metadata, *primary_key, *items)


consumers = Table(
    "patterncache_consumers",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("pattern", String, nullable=False),
    Column("name", String, nullable=False),
    Column("dag_id", String),
    # The rest is described in `Enrolment`.
    Column("owner", String),
    Column("start", String),
    Column("first_start", BigInteger),
    Column("build_id", String),
    Column("listed_at", BigInteger),
    Column("server", String),
    Column("destination", Text),
    Column("writes", BigInteger, nullable=False, server_default="0"),
    Column("announced_writes", BigInteger, nullable=False, server_default="0"),
    # What its runs have said of it. See `Plan` and `Consumer`.
    Column("cadence", String),
    Column("max_lag_seconds", BigInteger),
    Column("target", String),
    Column("matches", Integer),
    Column("last_run", BigInteger),
    Column("read_until", BigInteger),
    Index("patterncache_consumers_by_name", "pattern", "name", unique=True),
)

IN_WRITTEN_ORDER = text("key <> ''")
"""True of every watermark. An index with this condition is used only by the queries that name it."""

# By match. `first_start` keeps a first window's start until that window succeeds.
# Rows lie in the order of their first write, which is that of the matches, so a run rewrites each page once.
# Clustered by their random keys, every write would touch the whole table.
watermarks = _by_key(
    "watermarks",
    Column("mark", BigInteger),
    Column("first_start", BigInteger),
    Column("claimed_by", String),
    # Lists a consumer's rows in that order, and cannot tempt a planner that is looking up keys.
    Index(
        "patterncache_watermarks_in_order",
        "consumer_id",
        sqlite_where=IN_WRITTEN_ORDER,
        postgresql_where=IN_WRITTEN_ORDER,
    ),
)

# By match, or under the empty key for frames alone. Frames that ended before `oldest` are no longer looked for.
frame_searches = _by_key(
    "frame_searches", Column("mark", BigInteger), Column("first_start", BigInteger), Column("oldest", BigInteger)
)

# By frame, or pair of frame and match. One is finished when `told_end` equals `frame_end`.
frame_watermarks = _by_key(
    "frame_watermarks",
    Column("mark", BigInteger),
    Column("first_start", BigInteger),
    Column("claimed_by", String),
    Column("told_end", BigInteger),
    Column("match_key", _KEY),
    Column("frame", LargeBinary),
    Column("frame_start", BigInteger),
    Column("frame_end", BigInteger),
    Column("deleted", Boolean),
    Index("patterncache_frame_watermarks_by_match", "consumer_id", "match_key"),
)

IS_UNFINISHED = frame_watermarks.c.frame_end.is_(None) | frame_watermarks.c.told_end.is_distinct_from(
    frame_watermarks.c.frame_end
)

# By the key of a watermark. A ledger is written on every run, so its older stretches are kept apart.
ledgers = _by_key("ledgers", Column("data", LargeBinary, nullable=False), Column("due_at", BigInteger))
old_stretches = _by_key("old_stretches", Column("data", LargeBinary, nullable=False))

# Still to be delivered. A run replaces only the rows that it has claimed, so a replay that comes meanwhile stays.
revisions = Table(
    "patterncache_revisions",
    metadata,
    Column("consumer_id", Integer, nullable=False),
    Column("key", _KEY, nullable=False),
    Column("start", BigInteger, nullable=False),
    Column("stop", BigInteger, nullable=False),
    Column("claimed_by", String),
    Index("patterncache_revisions_by_key", "consumer_id", "key"),
)

# Matches that are no longer in the list and have no successor yet, with their elements' GUIDs.
departures = _by_key("departures", Column("elements", Text, nullable=False))

# The totals are those of `slices`, which has what each task last reported.
runs = Table(
    "patterncache_runs",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("consumer_id", Integer, nullable=False),
    Column("dag_id", String),
    Column("run_id", String),
    Column("due_at", UtcTime, nullable=False),
    Column("is_of_past", Boolean, nullable=False),
    Column("started_at", UtcTime, nullable=False),
    Column("finished_at", UtcTime),
    Column("slices", Text, nullable=False),
    *(
        Column(name, BigInteger, nullable=False, server_default="0")
        for name in ("windows", "value_count", "revisions", "behind", "failing", "silent")
    ),
    Column("cause", String),
    Column("error", Text),
    Column("failed_task", Text),
    Index("patterncache_runs_by_consumer", "consumer_id", "number"),
)

# Failing matches and silent streams, with the slice of the run that last saw each.
troubles = _by_key(
    "troubles",
    Column("run", BigInteger, nullable=False),
    Column("slice", Integer, nullable=False),
    Column("place", Text, nullable=False),
    Column("cause", String),
    Column("detail", Text, nullable=False),
    Column("since", UtcTime),
)
