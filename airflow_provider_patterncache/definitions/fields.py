"""The base model and field types of everything that users write."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from datetime import date, timedelta
from typing import Annotated, Any, Self

from more_itertools import unique_everseen
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, PlainSerializer, model_validator

from airflow_provider_patterncache.basics.times import describe_duration, parse_duration
from airflow_provider_patterncache.basics.wording import suggest

Location = tuple[str | int, ...]
Scalar = str | float | bool


class Mistakes(ValueError):
    """Messages by where they apply, relative to the model that raised them."""

    def __init__(self, found: Mapping[Location, str]) -> None:
        super().__init__("; ".join(f"{'.'.join(map(str, at))}: {text}" for at, text in found.items()))
        self.found = found


class Model(BaseModel):
    """Frozen, and strict about its keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_by_name=True, serialize_by_alias=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, typed: Any) -> Any:
        if isinstance(typed, Mapping):
            fields = cls.model_fields
            keys = [field.alias or name for name, field in fields.items()]
            if unknown := [str(key) for key in typed if key not in fields and key not in keys]:
                raise Mistakes({(key,): f"unknown key '{key}'{suggest(key, keys)}" for key in unknown})
        return typed


class CheckedModel(Model):
    """A model whose keys have to fit together. All of the ways in which they do not are reported at once."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if found := dict(self._mistakes()):
            raise Mistakes(found)
        return self

    @abstractmethod
    def _mistakes(self) -> Iterator[tuple[Location, str]]: ...


def as_text(typed: object) -> object:
    """Python's numbers become the text that YAML would have held, so both give one definition."""
    if isinstance(typed, bool):
        return str(typed).lower()
    if isinstance(typed, date):
        return typed.isoformat()
    return str(typed) if isinstance(typed, int | float) else typed


def one_or_many(typed: object) -> object:
    return typed if isinstance(typed, list | tuple) else [typed]


def short_for(key: str, list_key: str | None = None) -> Callable[[object], object]:
    """Lets a bare value, or a bare list, stand for the mapping that has it under that key."""

    def expand(typed: object) -> object:
        if isinstance(typed, Mapping | Model):
            return typed
        return {list_key if list_key and isinstance(typed, list | tuple) else key: typed}

    return expand


def checked_name(name: str, *, wildcards: bool = False) -> str:
    """Refuse what AF forbids in a name: PI Web API would read it as a filter or a separator."""
    forbidden = r"""[\x00-\x1f;{}\[\]|`"\\""" + ("]" if wildcards else "*?]")
    if found := re.search(forbidden, name):
        hint = "; wildcards work in 'name' and 'like' only" if found[0] in "*?" else ""
        raise ValueError(f"'{name}' contains {found[0]!r}, which no AF name can{hint}")
    if not name.strip():
        raise ValueError("a name is empty")
    return name.strip()


def element_path(path: str) -> str:
    path = path.strip().rstrip("\\")
    prefix = "\\\\" if path.startswith("\\\\") else ""
    names = path.removeprefix(prefix).removeprefix("\\").split("\\")
    return prefix + "\\".join(map(checked_name, names))


def database_path(path: str) -> str:
    """In full, or a bare name."""
    if not re.fullmatch(r"(\\\\[^\\]+\\)?[^\\]+\\?", path.strip()):
        raise ValueError(f"'{path}' is not a database; write it like \\\\AF01\\Water, or just Water")
    return element_path(path)


def split_database(path: str) -> tuple[str | None, str]:
    """The asset server, unless the name is bare, and the database."""
    server, _, name = path.removeprefix("\\\\").rpartition("\\")
    return server or None, name


def attribute_path(path: str) -> str:
    return "|".join(map(checked_name, path.strip().removeprefix("|").split("|")))


def _positive(duration: timedelta) -> timedelta:
    if duration <= timedelta(0):
        raise ValueError("must be longer than zero")
    return duration


def _each_once(check: Callable[[str], str]) -> Callable[[tuple[str, ...]], tuple[str, ...]]:
    return lambda texts: tuple(unique_everseen(map(check, texts), key=str.lower))


def _alone_or_listed(texts: tuple[str, ...]) -> str | tuple[str, ...]:
    return texts[0] if len(texts) == 1 else texts


Text = Annotated[str, BeforeValidator(as_text, json_schema_input_type=Scalar)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(one_or_many, json_schema_input_type=Scalar | list[Scalar])]
Name = Annotated[Text, AfterValidator(checked_name)]
Wildcard = Annotated[Text, AfterValidator(lambda name: checked_name(name, wildcards=True))]
ElementPath = Annotated[Text, AfterValidator(element_path)]
DatabasePath = Annotated[Text, AfterValidator(database_path)]
AttributePath = Annotated[Text, AfterValidator(attribute_path)]
AlternativeNames = Annotated[Texts, AfterValidator(_each_once(checked_name)), PlainSerializer(_alone_or_listed)]
AlternativePaths = Annotated[Texts, AfterValidator(_each_once(attribute_path)), PlainSerializer(_alone_or_listed)]
Duration = Annotated[
    timedelta,
    BeforeValidator(parse_duration, json_schema_input_type=str),
    AfterValidator(_positive),
    PlainSerializer(describe_duration, when_used="json"),
]
