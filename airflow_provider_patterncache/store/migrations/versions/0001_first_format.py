"""The first format."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "patterncache_blobs",
        sa.Column("pattern", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("pattern", "digest"),
    )
    op.create_table(
        "patterncache_bookmarks",
        sa.Column("pattern", sa.String(), nullable=False),
        sa.Column("consumer", sa.String(), nullable=False),
        sa.Column("base_id", sa.String(), nullable=True),
        sa.Column("target_id", sa.String(), nullable=True),
        sa.Column("done", sa.Integer(), nullable=False),
        sa.Column("turn", sa.Integer(), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("pattern", "consumer"),
    )
    op.create_table(
        "patterncache_builds",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("pattern", sa.String(), nullable=False),
        sa.Column("definition", sa.Text(), nullable=False),
        sa.Column("source", sa.String(), nullable=True),
        sa.Column("outcome", sa.String(), nullable=False),
        sa.Column("phase", sa.String(), nullable=False),
        sa.Column("dag_id", sa.String(), nullable=True),
        sa.Column("run_id", sa.String(), nullable=True),
        sa.Column("task_id", sa.String(), nullable=True),
        sa.Column("map_index", sa.Integer(), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("progress_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("superseded_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("matches", sa.Integer(), nullable=False),
        sa.Column("chunks", sa.Integer(), nullable=False),
        sa.Column("revision", sa.String(), nullable=True),
        sa.Column("stored", sa.Boolean(), nullable=False),
        sa.Column("cause", sa.String(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("report", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("number"),
        sa.UniqueConstraint("id"),
    )
    op.create_index("patterncache_builds_by_pattern", "patterncache_builds", ["pattern", "number"], unique=False)
    op.create_table(
        "patterncache_caches",
        sa.Column("pattern", sa.String(), nullable=False),
        sa.Column("build_id", sa.String(), nullable=True),
        sa.Column("last_read_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("announced_revision", sa.String(), nullable=True),
        sa.Column("successes", sa.Integer(), server_default="0", nullable=False),
        sa.Column("failures", sa.Integer(), server_default="0", nullable=False),
        sa.Column("mode", sa.String(), nullable=True),
        sa.Column("cadence", sa.String(), nullable=True),
        sa.Column("paused", sa.Boolean(), nullable=True),
        sa.Column("outdated", sa.Boolean(), nullable=True),
        sa.Column("next_build_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("observed_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("pattern"),
    )
    op.create_table(
        "patterncache_consumers",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("pattern", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("dag_id", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("patterncache_consumers_by_name", "patterncache_consumers", ["pattern", "name"], unique=True)
    op.create_table(
        "patterncache_leases",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("build_id", sa.String(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("patterncache_leases_by_build", "patterncache_leases", ["build_id"], unique=False)
    op.create_table(
        "patterncache_locks",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("holder", sa.String(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "patterncache_parts",
        sa.Column("build_id", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("build_id", "kind", "position"),
    )
    op.create_index("patterncache_parts_by_digest", "patterncache_parts", ["digest"], unique=False)
    op.create_table(
        "patterncache_usage",
        sa.Column("pattern", sa.String(), nullable=False),
        sa.Column("day", sa.String(), nullable=False),
        sa.Column("dag_id", sa.String(), nullable=False),
        sa.Column("definition", sa.Text(), nullable=False),
        sa.Column("resolves", sa.Integer(), nullable=False),
        sa.Column("milliseconds", sa.BigInteger(), nullable=False),
        sa.Column("requests", sa.BigInteger(), nullable=False),
        sa.Column("matches", sa.Integer(), nullable=False),
        sa.Column("last_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("pattern", "day", "dag_id"),
    )
    op.create_table(
        "patterncache_watermarks",
        sa.Column("consumer_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.String().with_variant(sa.String(collation="C"), "postgresql"), nullable=False),
        sa.Column("mark", sa.BigInteger(), nullable=True),
        sa.Column("first_start", sa.BigInteger(), nullable=True),
        sa.Column("claimed_by", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("consumer_id", "key"),
    )
    is_progress = sa.text("substr(key, 1, 2) <> 'f1'")
    op.create_index(
        "patterncache_watermarks_progress",
        "patterncache_watermarks",
        ["consumer_id"],
        sqlite_where=is_progress,
        postgresql_where=is_progress,
    )
    if op.get_bind().dialect.name == "postgresql":
        # Room for each row's next version on its own page, which spares the index.
        op.execute("ALTER TABLE patterncache_watermarks SET (fillfactor = 45)")
        # Compressing would slow every read.
        op.execute("ALTER TABLE patterncache_blobs ALTER COLUMN data SET STORAGE EXTERNAL")
    _create_status_view()


def _create_status_view() -> None:
    if op.get_bind().dialect.name == "sqlite":
        now, count = "datetime('now', '-{}')", "json_extract(c.report, '$.{}')"
    else:
        now, count = "now() - interval '{}'", "(c.report::json ->> '{}')::integer"
    abandoned = f"(l.outcome = 'running' AND l.progress_at < {now.format('1 hour')})"
    op.execute(f"""
        CREATE VIEW patterncache_status AS
        SELECT
            p.pattern,
            CASE
                WHEN l.outcome IN ('failed', 'held back') OR {abandoned} THEN 'Error'
                WHEN l.outcome = 'running' THEN 'Running'
                WHEN p.mode = 'on_demand' THEN 'On demand'
                WHEN p.paused THEN 'Paused'
                WHEN p.mode = 'backfill' AND c.id IS NOT NULL THEN 'Completed'
                ELSE 'Scheduled'
            END AS state,
            coalesce(p.outdated, false) AS outdated,
            p.cadence,
            c.matches,
            {count.format("added")} AS added,
            {count.format("removed")} AS removed,
            {count.format("changed")} AS changed,
            c.id AS build_id,
            c.finished_at AS last_built,
            p.next_build_at AS next_build,
            CASE WHEN {abandoned} THEN 'abandoned' ELSE l.cause END AS cause,
            l.error,
            p.successes,
            p.failures,
            p.observed_at
        FROM patterncache_caches p
        LEFT JOIN patterncache_builds c ON c.id = p.build_id
        LEFT JOIN patterncache_builds l ON l.number = (
            SELECT max(number) FROM patterncache_builds WHERE pattern = p.pattern AND outcome <> 'staged'
        )
        WHERE p.mode IS NOT NULL
    """)
