"""``databases``: one definition as written, which stands for one on each of several databases."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from airflow_provider_patterncache.definitions.fields import DatabasePath, Model, short_for
from airflow_provider_patterncache.definitions.role import identifier


class Member(Model):
    """One of a definition's databases."""

    database: DatabasePath
    conn_id: str | None = Field(default=None, min_length=1, description="By default, the definition's.")


class Family(Model):
    """The part of a definition that differs between its databases."""

    databases: dict[
        Annotated[str, AfterValidator(identifier("label"))],
        Annotated[Member, BeforeValidator(short_for("database"), json_schema_input_type=str | Member)],
    ] = Field(min_length=1, description="By label. Each becomes a pattern of its own, named <name>__<label>.")

    def members(self, name: str, shared: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """By name, each database's definition, made of the keys that they share and its own."""
        return {
            f"{name}__{label}": {**shared, **member.model_dump(exclude_none=True), "family": name, "label": label}
            for label, member in self.databases.items()
        }
