"""The table that a load keeps."""

from __future__ import annotations

import re
from typing import Self

from pydantic import Field, model_validator

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.definitions.fields import Mistakes, Model

_SCHEMES = ("file", "s3", "s3a", "gs", "az", "abfs", "abfss")


class Target(Model):
    """A SQL table or a Delta table."""

    table: str | None = Field(default=None, min_length=1, description="A SQL table, as 'name' or 'schema.name'.")
    delta: str | None = Field(default=None, min_length=1, description="A Delta table's folder, or s3://bucket/path.")
    conn_id: str | None = Field(
        default=None, min_length=1, description="The Airflow connection to the SQL server or the object storage."
    )

    @model_validator(mode="after")
    def _names_one_table(self) -> Self:
        if self.table and self.delta:
            raise Mistakes({("delta",): "give 'table' or 'delta', not both"})
        if not (self.table or self.delta):
            raise ValueError("say where the rows go, with 'table' and 'conn_id', or with 'delta'")
        if self.table and not self.conn_id:
            raise Mistakes({("table",): "a table needs 'conn_id', the Airflow connection to its server"})
        if self.table and not all(self.table.rsplit(".", 1)):
            raise Mistakes({("table",): f"'{self.table}' should be 'name' or 'schema.name'"})
        scheme, separator, _ = (self.delta or "").partition("://")
        if separator and scheme not in _SCHEMES:
            raise Mistakes({("delta",): f"unknown kind of storage '{scheme}'{suggest(scheme, _SCHEMES)}"})
        if separator and (mistake := mistake_in_address(str(self.delta))):
            raise Mistakes({("delta",): mistake})
        return self

    def __str__(self) -> str:
        return str(self.table or self.delta)


def mistake_in_address(address: str) -> str | None:
    """Of one in object storage."""
    if re.search(r"\?|://[^/]*:[^/]*@", address):
        return "keep credentials and options out of the address, which is logged; put them in the connection"
    return None
