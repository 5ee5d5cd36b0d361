"""``python -m airflow_provider_patterncache`` is ``patterncache``."""

from airflow_provider_patterncache.cli.main import program

program()
