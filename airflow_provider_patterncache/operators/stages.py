"""Sharing a task group's arguments out among its stages: one task, the tasks mapped over its output, one more."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from airflow.sdk import BaseOperator

from airflow_provider_patterncache.basics.slices import SLICES_AT_ONCE


def first_arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The trigger rule is about what comes before the group. Without its XCom there is nothing to map over."""
    return {**_without_outlets(arguments), "do_xcom_push": True}


def mapped_arguments(arguments: Mapping[str, Any], first: BaseOperator) -> dict[str, Any]:
    at_once = first.max_active_tis_per_dagrun or SLICES_AT_ONCE  # the first task has taken in the DAG's defaults
    return {**_without_outlets(arguments), "max_active_tis_per_dagrun": at_once, "trigger_rule": "all_success"}


def last_arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Outlets get one event, once all of the work has succeeded."""
    return {**arguments, "trigger_rule": "all_success"}


def _without_outlets(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name != "outlets"}
