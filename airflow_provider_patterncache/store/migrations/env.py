"""Runs the migrations on the connection, and in the transaction, that ``schema.upgrade`` opened."""

from alembic import context

from airflow_provider_patterncache.store.tables import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
