"""The note that a table carries, of whose it is and what its rows mean."""

from __future__ import annotations

import json
import re
import uuid
from collections.abc import Collection, Mapping
from typing import NamedTuple

import pyarrow as pa

from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.matching.columns import KEY, Column
from airflow_provider_patterncache.sinks.sink import EXPORT, Shape

TYPE_NAMES = {
    pa.string(): "text",
    pa.float64(): "floating-point",
    pa.int64(): "integer",
    pa.bool_(): "Boolean",
    pa.timestamp("us", "UTC"): "timestamp",
}
_MARK = "patterncache="


class Label(NamedTuple):
    id: str
    owner: str
    meaning: dict[str, str]

    @classmethod
    def new(cls, shape: Shape) -> Label:
        # Ranges would miss the older rows if they were told apart by other columns.
        found_by = ", ".join(filter(None, (*shape.identity, shape.time)))
        return cls(uuid.uuid4().hex, shape.owner, {**shape.meaning, "identity": found_by})

    @classmethod
    def within(cls, text: str | None) -> Label | None:
        """People may write their own words around it."""
        try:
            fields, _ = json.JSONDecoder().raw_decode((text or "").partition(_MARK)[2])
            return cls(**fields)
        except (ValueError, TypeError):
            return None

    def __str__(self) -> str:
        # Without the characters that end a SQL comment or literal, or that a driver takes for a parameter.
        return _MARK + re.sub(r"[*'%]", lambda found: f"\\u{ord(found[0]):04x}", json.dumps(self._asdict()))


def require_own(table: str, found: Label | None, shape: Shape) -> Label:
    """:raises ConfigurationError: the table is someone else's, or its rows mean something else."""
    if found is None:
        raise ConfigurationError(
            f"{table} exists, but lacks the 'patterncache' label that would show it to belong to {shape.owner}; "
            "name another table, or drop this one"
        )
    if found.owner != shape.owner:
        raise ConfigurationError(
            f"{table} belongs to {found.owner}, not to {shape.owner}; name another table, or drop this one"
        )
    was, now = found.meaning, Label.new(shape).meaning
    edits = [
        f"{key} was '{was.get(key, 'not set')}' and is now '{now.get(key, 'not set')}'"
        for key in {**was, **now}
        if was.get(key) != now.get(key)
    ]
    if edits:
        raise ConfigurationError(
            f"new rows of {table} would not mean what its old ones do: {', '.join(edits)}. "
            "Undo that edit, name another table, or drop this one to have it filled again"
        )
    return found


def is_export(columns: Collection[str], shape: Shape) -> bool:
    """Whether an export may take a table that has no label: it has the columns of flat rows, and no others."""
    fields = {Column.parse(name).field for name in columns if name != KEY}
    return shape.owner == EXPORT and KEY in columns and "template" in fields and None not in fields


def changed_types(found: Mapping[str, str], schema: pa.Schema) -> list[pa.Field]:
    """:param found: The name of each column's type."""
    return [field for field in schema if field.name in found and found[field.name] != TYPE_NAMES[field.type]]


def types_to_change(found: Mapping[str, str], rows: pa.Table) -> list[pa.Field]:
    """A column with no values fits any type, so it keeps the one that it has."""
    return [field for field in changed_types(found, rows.schema) if rows[field.name].null_count < rows.num_rows]


def require_same_types(table: str, found: Mapping[str, str], shape: Shape) -> None:
    edits = [
        f"'{field.name}' is {found[field.name]}, but its values are now {TYPE_NAMES[field.type]}"
        for field in changed_types(found, shape.schema)
    ]
    if edits:
        raise ConfigurationError(
            f"in {table}, column {'; '.join(edits)}. "
            "Change the column's type, name another table, or drop this one to have it filled again"
        )
