"""Sensors. Each loads on first use."""

from airflow_provider_patterncache import __getattr__ as __getattr__
