"""What an attribute holds, and how a template's attributes combine with an element's own."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import ClassVar, Literal, get_args

from airflow_provider_patterncache.simulator.af import guids, times
from airflow_provider_patterncache.simulator.af.names import check_name, fold


@dataclass(frozen=True, slots=True)
class State:
    """An enumeration or digital value. A system state, such as ``Shutdown``, is never good."""

    name: str
    value: int
    system: bool = False


Value = bool | int | float | str | datetime | State

NO_DATA = State("No Data", 248, system=True)

SpoiltKind = Literal["errors", "bare_nan", "nan_text", "no_timestamp"]


@dataclass(frozen=True, slots=True)
class Spoilt:
    """A value that reaches the client damaged, yet with ``Good`` true."""

    kind: SpoiltKind

    def __post_init__(self) -> None:
        if self.kind not in get_args(SpoiltKind):
            raise ValueError(f"a spoilt value must be one of {list(get_args(SpoiltKind))}, not {self.kind!r}")


PI_POINT = "PI Point"

# How much of each spelling the first twelve bytes of a GUID take up.
_OWNER_ID_LENGTH = 28
_OWNER_TOKEN_LENGTH = 16

_TYPES = {
    bool: "Boolean",
    int: "Int32",
    float: "Double",
    str: "String",
    datetime: "DateTime",
    State: "EnumerationValue",
}


@dataclass(frozen=True, slots=True)
class Static:
    """A fixed value. With a ``plug_in``, it is what an event frame captured from that data reference."""

    value: Value
    unit: str = ""
    hidden: bool = False
    excluded: bool = False
    categories: tuple[str, ...] = ()
    plug_in: str = ""
    step: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_value(self.value)

    @property
    def type(self) -> str:
        if isinstance(self.value, int) and not -(2**31) <= self.value < 2**31:
            return "Int64"
        return next(name for kind, name in _TYPES.items() if isinstance(self.value, kind))


@dataclass(frozen=True, slots=True)
class Point:
    """A stream. With ``around`` or ``states`` it has a computed value ``every`` so many seconds up to now.

    :param tag: the PI point that it reads. With none, the attribute has a point of its own.
    """

    unit: str = ""
    hidden: bool = False
    excluded: bool = False
    type: str = "Double"
    plug_in: str = PI_POINT
    around: float | None = None
    every: float = 60.0
    step: bool = False
    tag: str = ""
    states: tuple[State, ...] = ()
    categories: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.period < 1:
            raise ValueError(f"every must be a positive number of seconds, not {self.every!r}")
        if self.states and self.around is not None:
            raise ValueError("a Point takes around or states, not both")
        if self.states:
            object.__setattr__(self, "type", _TYPES[State])
            object.__setattr__(self, "step", True)

    @property
    def period(self) -> int:
        return round(self.every * times.SECOND)

    @property
    def is_computed(self) -> bool:
        return self.around is not None or bool(self.states)


@dataclass(frozen=True, slots=True)
class Formula:
    """A stream computed from other attributes of its element, whenever one of them has an event."""

    inputs: tuple[str, ...]
    compute: Callable[..., Value]
    unit: str = ""
    hidden: bool = False
    excluded: bool = False
    type: str = "Double"
    step: bool = False
    categories: tuple[str, ...] = ()
    plug_in: ClassVar[str] = "Formula"


Source = Static | Point | Formula
Definitions = Mapping[str, Value | Source]


@dataclass(frozen=True, slots=True)
class Attribute:
    """An attribute apart from its owner, so that all the elements of a template can share it.

    Its GUID is the owner's first twelve bytes and four of its own, so both spellings are a concatenation.
    """

    path: str
    name: str
    source: Source
    id_tail: str
    token_tail: str

    def id_on(self, owner_id: str) -> str:
        return owner_id[:_OWNER_ID_LENGTH] + self.id_tail

    def token_on(self, owner_token: str) -> str:
        return owner_token[:_OWNER_TOKEN_LENGTH] + self.token_tail


# Keyed by folded path. Never changed in place, since owners share them.
Attributes = Mapping[str, Attribute]


def check_value(value: object) -> None:
    if not isinstance(value, tuple(_TYPES)):
        raise TypeError(f"an attribute cannot hold {value!r}")
    if isinstance(value, datetime):
        times.to_ticks(value)


def overlay(inherited: Attributes, definitions: Definitions, serials: Iterator[int]) -> Attributes:
    """Add or override attributes. An override keeps the GUID, and a bare value keeps the unit too."""
    if not definitions:
        return inherited
    merged = dict(inherited)
    for path, definition in definitions.items():
        old = merged.get(fold(path))
        if isinstance(definition, Source):
            source = definition
        elif old and isinstance(old.source, Static):
            source = replace(old.source, value=definition)
        else:
            source = Static(definition)
        merged[fold(path)] = replace(old, source=source) if old else _create(path, source, next(serials))
    for path in definitions:
        parent, separator, _ = path.rpartition("|")
        if separator and fold(parent) not in merged:
            raise ValueError(f"the attribute {path!r} needs a parent attribute {parent!r}")
    return merged


def _create(path: str, source: Source, serial: int) -> Attribute:
    text, token = guids.spell(serial.to_bytes(16))
    name = check_name(path.rpartition("|")[2])
    return Attribute(path, name, source, text[_OWNER_ID_LENGTH:], token[_OWNER_TOKEN_LENGTH:])
