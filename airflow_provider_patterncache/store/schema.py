"""The store's format version. An empty store sets itself up; an older one waits to be upgraded."""

from __future__ import annotations

from pathlib import Path

import sqlalchemy as sa
import tenacity

from airflow_provider_patterncache.exceptions import StoreError, StoreVersionError
from airflow_provider_patterncache.store.sql import Sql
from airflow_provider_patterncache.store.tables import VERSION_TABLE

VERSION = "0002"
"""The newest migration, named here so that opening a store need not import Alembic."""

_UPGRADE_LOCK = 0x7061_7474_6572_6E63


def stored_version(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.scalar(sa.select(sa.table(VERSION_TABLE, sa.column("version_num"))))


def prepare(sql: Sql) -> None:
    """:raises StoreVersionError: the store has another format."""
    with sql.read() as connection:
        version = stored_version(connection)
    _refuse_newer(sql, version)
    if version is None:
        upgrade(sql)
    elif version != VERSION:
        raise StoreVersionError(
            f"the store ({sql.name}) has format {version} and this release needs {VERSION}; "
            "run 'patterncache db upgrade'"
        )


def upgrade(sql: Sql) -> str | None:
    """Migrate in one transaction, and return the version before. A second caller waits, then finds it done."""
    from alembic import command
    from alembic.config import Config

    if sql.is_sqlite:
        _enable_wal(sql)
    with sql.write() as connection:
        if not sql.is_sqlite:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_UPGRADE_LOCK)))
        before = stored_version(connection)
        _refuse_newer(sql, before)
        if before != VERSION:
            config = Config(attributes={"connection": connection})
            folder = str(Path(__file__).with_name("migrations"))
            config.set_main_option("script_location", folder.replace("%", "%%"))
            command.upgrade(config, VERSION)
    return before


def _refuse_newer(sql: Sql, version: str | None) -> None:
    if version is not None and version > VERSION:
        raise StoreVersionError(
            f"the store ({sql.name}) has format {version}, from a newer release than this one, which "
            f"knows {VERSION}; upgrade airflow-provider-patterncache here"
        )


# SQLite does not wait for a lock on this one statement.
@tenacity.retry(
    retry=tenacity.retry_if_exception_type(StoreError),
    stop=tenacity.stop_after_delay(5),
    wait=tenacity.wait_random(0.01, 0.1),
    reraise=True,
)
def _enable_wal(sql: Sql) -> None:
    with sql.read() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
