"""What kind of stream an attribute is, and so what can be asked of it."""

from __future__ import annotations

from airflow_provider_patterncache.matching.columns import ColumnType
from airflow_provider_patterncache.matching.match import Attribute


def holds_text(attribute: Attribute) -> bool:
    return attribute.type == "String"


def holds_numbers(attribute: Attribute) -> bool:
    return ColumnType.of(attribute.type) in (ColumnType.FLOAT, ColumnType.INTEGER)


def is_point(attribute: Attribute) -> bool:
    """Whether its values are stored in the archive, where a formula's are worked out on each read."""
    return attribute.plug_in in ("PI Point", None)
