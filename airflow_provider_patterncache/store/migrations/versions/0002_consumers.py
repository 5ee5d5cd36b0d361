"""Each kind of a consumer's state gets a table of its own."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("ALTER TABLE patterncache_builds RENAME COLUMN source TO endpoint")
    op.execute("ALTER TABLE patterncache_builds RENAME COLUMN revision TO edition")
    op.execute("ALTER TABLE patterncache_caches RENAME COLUMN announced_revision TO announced_edition")
