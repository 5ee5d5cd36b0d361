"""Each kind of a consumer's state gets a table of its own."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_KEY = sa.String().with_variant(sa.String(collation="C"), "postgresql")


def upgrade() -> None:
    op.execute("ALTER TABLE patterncache_builds RENAME COLUMN source TO endpoint")
    op.execute("ALTER TABLE patterncache_builds RENAME COLUMN revision TO edition")
    op.execute("ALTER TABLE patterncache_caches RENAME COLUMN announced_revision TO announced_edition")
    _widen_consumers()
    _create_tables()
    _move_frames_out_of_watermarks()
    _drop_builds_of_frames()
    _create_records_of_use()
    _create_consumer_view()


def _widen_consumers() -> None:
    columns: tuple[sa.Column[Any], ...] = (
        *(sa.Column(name, sa.String()) for name in ("owner", "start", "build_id", "server", "cadence", "target")),
        *_times("first_start", "listed_at", "read_until"),
        *(sa.Column(name, sa.BigInteger()) for name in ("max_lag_seconds", "last_run")),
        sa.Column("matches", sa.Integer()),
        sa.Column("destination", sa.Text()),
        *(
            sa.Column(name, sa.BigInteger(), nullable=False, server_default="0")
            for name in ("writes", "announced_writes")
        ),
    )
    for column in columns:
        op.add_column("patterncache_consumers", column)


def _create_tables() -> None:
    _create_by_key("frame_searches", *_times("mark", "first_start", "oldest"))
    _create_by_key(
        "frame_watermarks",
        *_times("mark", "first_start", "told_end", "frame_start", "frame_end"),
        sa.Column("claimed_by", sa.String()),
        sa.Column("match_key", _KEY),
        sa.Column("frame", sa.LargeBinary()),
        sa.Column("deleted", sa.Boolean()),
    )
    op.create_index(
        "patterncache_frame_watermarks_by_match", "patterncache_frame_watermarks", ["consumer_id", "match_key"]
    )
    _create_by_key("ledgers", sa.Column("data", sa.LargeBinary(), nullable=False), *_times("due_at"))
    _create_by_key("old_stretches", sa.Column("data", sa.LargeBinary(), nullable=False))
    _create_by_key("departures", sa.Column("elements", sa.Text(), nullable=False))
    op.create_table(
        "patterncache_revisions",
        sa.Column("consumer_id", sa.Integer(), nullable=False),
        sa.Column("key", _KEY, nullable=False),
        sa.Column("start", sa.BigInteger(), nullable=False),
        sa.Column("stop", sa.BigInteger(), nullable=False),
        sa.Column("claimed_by", sa.String()),
    )
    op.create_index("patterncache_revisions_by_key", "patterncache_revisions", ["consumer_id", "key"])
    op.drop_index("patterncache_watermarks_progress", "patterncache_watermarks")
    always = sa.text("key <> ''")
    op.create_index(
        "patterncache_watermarks_in_order",
        "patterncache_watermarks",
        ["consumer_id"],
        sqlite_where=always,
        postgresql_where=always,
    )
    if op.get_bind().dialect.name == "postgresql":
        for table in ("ledgers", "frame_searches"):  # room for each row's next version on its own page
            op.execute(f"ALTER TABLE patterncache_{table} SET (fillfactor = 45)")


def _move_frames_out_of_watermarks() -> None:
    """
    Format 0001 told them apart by the key: ``f1...`` for a frame, ``f1...-end`` once its late end was told, and
    ``search``, or a match's key under ``pattern+frames``, for how far frames had been searched for.
    """
    is_frame = "w.key LIKE 'f1%' AND length(w.key) = 34"
    is_end = "w.key LIKE 'f1%-end' AND length(w.key) = 38"
    of_pairs = "w.consumer_id IN (SELECT id FROM patterncache_consumers WHERE pattern LIKE '%+%')"
    is_search = f"((w.key = 'search' AND w.first_start IS NOT NULL) OR ({of_pairs} AND w.key LIKE 'k1%'))"
    op.execute(f"""
        INSERT INTO patterncache_frame_watermarks (consumer_id, key, mark, first_start, told_end)
        SELECT w.consumer_id, w.key, w.mark, w.first_start, coalesce(ending.mark, w.mark)
        FROM patterncache_watermarks w
        LEFT JOIN patterncache_watermarks ending ON ending.consumer_id = w.consumer_id AND ending.key = w.key || '-end'
        WHERE {is_frame}
    """)
    op.execute(f"""
        INSERT INTO patterncache_frame_searches (consumer_id, key, mark, first_start)
        SELECT w.consumer_id, CASE WHEN w.key = 'search' THEN '' ELSE w.key END, w.mark, w.first_start
        FROM patterncache_watermarks w WHERE {is_search}
    """)
    op.execute(f"DELETE FROM patterncache_watermarks AS w WHERE ({is_frame}) OR ({is_end}) OR {is_search}")


def _drop_builds_of_frames() -> None:
    """Each held the frames of one run."""
    of_frames = """outcome = 'staged' AND definition NOT LIKE '%"roles"%'"""
    op.execute(
        f"DELETE FROM patterncache_leases WHERE build_id IN (SELECT id FROM patterncache_builds WHERE {of_frames})"
    )
    op.execute("DELETE FROM patterncache_parts WHERE kind = 'frames'")
    op.execute(f"DELETE FROM patterncache_builds WHERE {of_frames}")
    op.execute("DELETE FROM patterncache_blobs WHERE pattern NOT IN (SELECT pattern FROM patterncache_builds)")


def _create_records_of_use() -> None:
    time = sa.DateTime(timezone=True)
    op.add_column("patterncache_bookmarks", sa.Column("dag_id", sa.String()))
    op.create_table(
        "patterncache_readers", *(sa.Column(name, sa.String(), primary_key=True) for name in ("pattern", "dag_id"))
    )
    op.create_table(
        "patterncache_runs",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("consumer_id", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.String()) for name in ("dag_id", "run_id", "cause")),
        *(sa.Column(name, time, nullable=False) for name in ("due_at", "started_at")),
        sa.Column("finished_at", time),
        sa.Column("is_of_past", sa.Boolean(), nullable=False),
        sa.Column("slices", sa.Text(), nullable=False),
        *(
            sa.Column(name, sa.BigInteger(), nullable=False, server_default="0")
            for name in ("windows", "value_count", "revisions", "behind", "failing", "silent")
        ),
        *(sa.Column(name, sa.Text()) for name in ("error", "failed_task")),
    )
    op.create_index("patterncache_runs_by_consumer", "patterncache_runs", ["consumer_id", "number"])
    _create_by_key(
        "troubles",
        sa.Column("run", sa.BigInteger(), nullable=False),
        sa.Column("slice", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("place", "detail")),
        sa.Column("cause", sa.String()),
        sa.Column("since", time),
    )


def _create_consumer_view() -> None:
    if op.get_bind().dialect.name == "sqlite":
        now, as_time = "CAST(strftime('%s', 'now') AS INTEGER)", "datetime({}, 'unixepoch')"
    else:
        now, as_time = "floor(extract(epoch FROM now()))::bigint", "to_timestamp({})"
    oldest = "(SELECT min(coalesce(mark, first_start)) FROM patterncache_{} WHERE consumer_id = c.id AND key <> '')"
    reached = f"coalesce(c.read_until, {oldest.format('watermarks')}, c.first_start) / 1000000"
    op.execute(f"""
        CREATE VIEW patterncache_consumer_status AS
        SELECT
            c.pattern,
            c.name AS consumer,
            c.dag_id,
            c.target,
            {as_time.format(reached)} AS read_until,
            {now} - {reached} AS lag_seconds,
            c.max_lag_seconds,
            r.finished_at AS last_run,
            r.value_count,
            r.revisions,
            r.failing AS failing_matches,
            r.silent AS silent_streams,
            r.cause,
            r.error
        FROM patterncache_consumers c
        LEFT JOIN patterncache_runs r ON r.number = c.last_run
    """)


def _times(*names: str) -> list[sa.Column[int]]:
    return [sa.Column(name, sa.BigInteger()) for name in names]


def _create_by_key(name: str, *columns: sa.Column[Any]) -> None:
    op.create_table(
        f"patterncache_{name}",
        sa.Column("consumer_id", sa.Integer(), nullable=False),
        sa.Column("key", _KEY, nullable=False),
        *columns,
        sa.PrimaryKeyConstraint("consumer_id", "key"),
    )
