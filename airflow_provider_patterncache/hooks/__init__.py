"""Hooks. Each loads on first use, since ``HttpHook`` is slow to import and a cached read does not need it."""

from airflow_provider_patterncache import __getattr__ as __getattr__
