"""The columns of a flat row: how they are named, and what they hold. Nothing else spells ``role__alias__field``."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, NamedTuple

from airflow_provider_patterncache.definitions.pattern import Pattern

KEY = "key"
ELEMENT_FIELDS = ("id", "name", "path", "template")
HANDLE_FIELDS = ("web_id", "unit")
VALUE = "value"

_SEPARATOR = "__"
_AF_INTEGERS = {"Byte", "SByte", "Int16", "UInt16", "Int32", "UInt32", "Int64"}


def column_name(*parts: str | None) -> str:
    """Like ``pump__id`` or ``pump__flow__average``. A part that is ``None`` is left out."""
    return _SEPARATOR.join(part for part in parts if part is not None)


def stream_name(role: str, alias: str) -> str:
    """What one of a role's ``attributes`` is called outside its role: ``pump__flow``."""
    return column_name(role, alias)


def listed_stream_name(role: str, path: str) -> str:
    """What one of a role's ``streams`` is called outside its role: ``pump|Flow``."""
    return f"{role}|{path}"


class ColumnType(StrEnum):
    TEXT = "text"
    FLOAT = "float"
    INTEGER = "integer"
    BOOLEAN = "boolean"
    TIME = "time"

    @classmethod
    def of(cls, af_type: str) -> ColumnType:
        """For an attribute of that AF type. Enumerations, GUIDs, arrays and the like are text."""
        if af_type in ("Double", "Single"):
            return cls.FLOAT
        if af_type in _AF_INTEGERS:
            return cls.INTEGER
        return {"Boolean": cls.BOOLEAN, "DateTime": cls.TIME}.get(af_type, cls.TEXT)

    def common(self, other: ColumnType) -> ColumnType:
        """The narrowest type that holds the values of both."""
        if self is other:
            return self
        return ColumnType.FLOAT if {self, other} == {ColumnType.FLOAT, ColumnType.INTEGER} else ColumnType.TEXT

    def cast(self, value: Any) -> Any:
        """A stored value as a ``str``, ``float``, ``int``, ``bool`` or UTC ``datetime``; ``None`` if it is none."""
        if value is None:
            return None
        if self is ColumnType.TEXT:
            return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if self is ColumnType.TIME:
            return _as_time(value)
        if not isinstance(value, int | float):  # such as a state's name in a stream of numbers
            return None
        if self is ColumnType.FLOAT:
            return float(value)
        if self is ColumnType.BOOLEAN:
            return bool(value)
        return int(value) if value == int(value) else None


def _as_time(value: Any) -> datetime | None:
    try:
        time = datetime.fromisoformat(value)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError):
        return None


Types = dict[str, ColumnType]
"""The type of each attribute's values, by stream name. One that neither an element nor a template has is left out."""


def merge_types(types: Types, more: Iterable[tuple[str, ColumnType]]) -> None:
    """Widen ``types`` so that they hold these too. The order makes no difference."""
    for name, found in more:
        types[name] = found.common(types.get(name, found))


class Column(NamedTuple):
    """``pump__flow__unit`` has the role ``pump``, the alias ``flow`` and the field ``unit``."""

    name: str
    type: ColumnType = ColumnType.TEXT
    role: str | None = None
    alias: str | None = None
    field: str | None = None

    @classmethod
    def of(cls, role: str, alias: str | None, field: str | None, type: ColumnType = ColumnType.TEXT) -> Column:
        return cls(column_name(role, alias, field), type, role, alias, field)

    @classmethod
    def parse(cls, name: str) -> Column:
        """The parts of any name, such as one found in a table. A name does not tell the type."""
        match name.split(_SEPARATOR):
            case [role, field] if field in ELEMENT_FIELDS:
                return cls.of(role, None, field)
            case [role, alias]:
                return cls.of(role, alias, None)
            case [role, alias, field]:
                return cls.of(role, alias, field)
        return cls(name)

    @property
    def stream(self) -> str | None:
        """The name of the attribute that it is about, such as ``pump__flow``."""
        return stream_name(self.role, self.alias) if self.role and self.alias else None

    @property
    def is_value(self) -> bool:
        """Whether it holds an attribute's stored value. The other columns of a flat row are always text."""
        return self.field == VALUE

    @property
    def is_readable(self) -> bool:
        """Whether it means something to a person, as GUIDs and WebIDs do not."""
        return self.role is None or self.field == "path" or self.is_value


class Columns(Sequence[Column]):
    """
    A pattern's flat columns, in order.

    ``types`` also covers the attributes whose values are not stored. An attribute that it lacks is text.
    """

    def __init__(self, pattern: Pattern, types: Mapping[str, ColumnType] | None = None) -> None:
        self.types: Types = dict(types or {})
        self._columns = (Column(KEY), *self._of_roles(pattern))
        self.names = tuple(column.name for column in self._columns)

    def _of_roles(self, pattern: Pattern) -> Iterator[Column]:
        for name, role in pattern.filled_roles.items():
            yield from (Column.of(name, None, field) for field in ELEMENT_FIELDS)
            for alias, spec in role.attributes.items():
                yield from (Column.of(name, alias, field) for field in HANDLE_FIELDS)
                if spec.value:
                    yield Column.of(name, alias, VALUE, self.type_of(stream_name(name, alias)))

    def __getitem__(self, place: Any) -> Any:
        return self._columns[place]

    def __iter__(self) -> Iterator[Column]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Columns) and (self._columns, self.types) == (other._columns, other.types)

    def __hash__(self) -> int:
        return hash(self._columns)

    def __repr__(self) -> str:
        return f"Columns({', '.join(f'{column.name}: {column.type}' for column in self)})"

    def type_of(self, stream: str) -> ColumnType:
        """The type of the values of an attribute such as ``pump__flow``."""
        return self.types.get(stream, ColumnType.TEXT)

    @property
    def values(self) -> list[Column]:
        """Those that hold stored values."""
        return [column for column in self if column.is_value]

    def cast(self, rows: Iterable[Sequence[Any]]) -> Iterator[Sequence[Any]]:
        """Flat rows with each stored value cast to its column's type."""
        casts = [(place, column.type.cast) for place, column in enumerate(self) if column.is_value]

        def typed(row: Sequence[Any]) -> Sequence[Any]:
            cells = list(row)
            for place, cast in casts:
                cells[place] = cast(cells[place])
            return cells

        return map(typed, rows) if casts else iter(rows)
