"""The store, on SQLAlchemy Core. Rows stay inside this package."""
