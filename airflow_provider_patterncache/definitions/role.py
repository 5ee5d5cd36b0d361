"""A role: which elements may fill one place in a match."""

from __future__ import annotations

import keyword
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from airflow_provider_patterncache.definitions.fields import (
    AlternativeNames,
    AlternativePaths,
    AttributePath,
    CheckedModel,
    ElementPath,
    Location,
    Mistakes,
    Model,
    Name,
    Scalar,
    Text,
    Texts,
    attribute_path,
    checked_name,
    short_for,
)

RELATIONS = ("child_of", "under", "above")
_TAKEN = {"role": {"key", "pattern", "mode", "self"}, "alias": {"id", "name", "path", "template"}}


def is_free_name(name: str, *kinds: str) -> bool:
    """Whether it collides with no column and no argument, as any of these kinds of name, or as both."""
    return not keyword.iskeyword(name) and not any(name in _TAKEN.get(kind, ()) for kind in kinds or _TAKEN)


def identifier(what: str) -> Callable[[str], str]:
    """A check for names that become columns (``pump__flow__unit``) and keyword arguments."""

    def check(name: str) -> str:
        if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name):
            tidy = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_0123456789") or what
            raise ValueError(
                f"the {what} '{name}' must be lower-case letters, digits and single underscores; try '{tidy}'"
            )
        if not is_free_name(name, what):
            raise ValueError(f"'{name}' is taken by a column or an argument; try '{name}_{what}'")
        return name

    return check


def _role_and_attribute(typed: str) -> str:
    role, bar, path = typed.partition("|")
    if not bar:
        raise ValueError(f"'{typed}' must name a role and an attribute, like 'meter|Feeder Code'")
    return f"{role.strip()}|{attribute_path(path)}"


class Join(Model):
    """What can be required to equal an earlier role's value."""

    same_as: Annotated[str, AfterValidator(_role_and_attribute)] | None = Field(
        default=None, description="An earlier role's attribute to join on, such as 'meter|Feeder Code'."
    )

    @property
    def joined(self) -> tuple[str, str] | None:
        """The role and attribute path of ``same_as``."""
        role, _, path = (self.same_as or "").partition("|")
        return (role, path) if self.same_as else None


class NameFilter(Model):
    """Names, with ``*`` and ``?``."""

    any_of: Texts | None = Field(default=None, alias="in", min_length=1, description="The name is like one of these.")
    none_of: Texts | None = Field(
        default=None, alias="not", min_length=1, description="The name is like none of these."
    )

    @field_validator("any_of", "none_of")
    @classmethod
    def _legal(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return names and tuple(checked_name(name, wildcards=True) for name in names)

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not self.model_dump(exclude_none=True):
            raise ValueError("give a name, a list of names, or {not: ...}")
        return self


class ElementNames(NameFilter, Join):
    """The names of a role's elements."""


class Condition(Join):
    """Tests on one attribute, all of which must hold."""

    equals: Text | None = None
    not_: Texts | None = Field(default=None, alias="not", min_length=1)
    in_: Texts | None = Field(default=None, alias="in", min_length=1)
    not_in: Texts | None = Field(default=None, min_length=1)
    like: Texts | None = Field(default=None, min_length=1, description="Text with * and ?.")
    gt: Text | None = None
    gte: Text | None = None
    lt: Text | None = None
    lte: Text | None = None
    exists: bool | None = Field(default=None, description="Whether the element has the attribute, whatever its value.")

    @field_validator("*", mode="before")
    @classmethod
    def _given(cls, operand: object) -> object:
        if operand is None:  # dropping the test in silence would widen the pattern
            raise ValueError("a value is missing; to test for the attribute itself, use 'exists'")
        return operand

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("the condition is empty; give a value, or a test such as {gte: 50}")
        return self

    @property
    def needs_value(self) -> bool:
        return self.model_fields_set != {"exists"}


class AttributeSpec(Model):
    """An attribute to store with each element."""

    paths: AlternativePaths = Field(
        alias="path", min_length=1, description="Its name, or 'Parent|Child'. Of a list, the first that an element has."
    )
    value: bool = Field(default=False, description="Store its value at build time too.")
    unit: Text | None = Field(default=None, min_length=1, description="Convert its values to this AF unit, such as MW.")

    @property
    def path(self) -> str:
        """The first choice."""
        return self.paths[0]


Names = Annotated[
    NameFilter, BeforeValidator(short_for("in"), json_schema_input_type=Scalar | list[Scalar] | NameFilter)
]
RoleNames = Annotated[
    ElementNames, BeforeValidator(short_for("in"), json_schema_input_type=Scalar | list[Scalar] | ElementNames)
]
Test = Annotated[
    Condition, BeforeValidator(short_for("equals", "in"), json_schema_input_type=Scalar | list[Scalar] | Condition)
]
Stored = Annotated[
    AttributeSpec, BeforeValidator(short_for("path"), json_schema_input_type=str | list[str] | AttributeSpec)
]
Alias = Annotated[str, AfterValidator(identifier("alias"))]


class StreamFilter(Model):
    """Which of an element's streams. With no key, all of them."""

    name: Names | None = Field(default=None, description="The attribute's own name, with * and ?.")
    category: Name | None = Field(default=None, description="One of the attribute's categories.")
    source: Name | None = Field(default=None, description="Its data reference, such as 'PI Point' or 'Formula'.")


class Role(CheckedModel):
    """One place in a match. With no relation, its element is anywhere in scope."""

    child_of: str | None = Field(default=None, description="A direct child of that earlier role's element.")
    under: str | None = Field(default=None, description="Any descendant of that earlier role's element.")
    above: str | None = Field(
        default=None, description="On each route up from that earlier role's element, the nearest ancestor that fits."
    )
    path: ElementPath | None = Field(default=None, description="That one element, from the database root.")
    references: Literal["any", "primary"] = Field(default="any", description="Which parents the relation follows.")
    templates: AlternativeNames = Field(default=(), alias="template", min_length=1, description="Of a list, any.")
    derived: bool = Field(default=True, description="Whether templates derived from 'template' count.")
    name: RoleNames | None = None
    category: Name | None = None
    where: dict[AttributePath, Test] = Field(
        default_factory=dict, description="Conditions by attribute path, all of which must hold."
    )
    presence: Literal["required", "optional", "absent"] = Field(
        default="required",
        description="With no candidate: drop the match, leave the role empty, or (absent) keep only such matches.",
    )
    one: bool = Field(default=False, description="Two candidates for one partial match are an error.")
    attributes: dict[Alias, Stored] = Field(default_factory=dict, description="Attributes to store, by alias.")
    streams: StreamFilter | None = Field(default=None, description="Store every stream that passes, however many.")

    @field_validator("where", mode="before")
    @classmethod
    def _each_attribute_once(cls, typed: object) -> object:
        seen: set[str] = set()
        for key in typed if isinstance(typed, Mapping) else ():
            if (path := attribute_path(str(key)).lower()) in seen:
                raise Mistakes({(key,): f"'{key}' is already given; put all of its tests in one {{...}}"})
            seen.add(path)
        return typed

    def _mistakes(self) -> Iterator[tuple[Location, str]]:
        placed = [key for key in (*RELATIONS, "path") if getattr(self, key) is not None]
        if len(placed) > 1:
            yield (placed[1],), f"a role takes one relation; remove '{placed[0]}' or '{placed[1]}'"
        if self.references == "primary" and not self.relation:
            yield ("references",), "'references' needs 'child_of', 'under' or 'above'"
        if not self.derived and not self.templates:
            yield ("derived",), "'derived' needs a 'template'"
        for key in ("attributes", "streams", "one"):
            if self.presence == "absent" and getattr(self, key):
                yield (key,), f"an absent role has no element; remove '{key}'"

    @property
    def relation(self) -> str | None:
        """Which of ``child_of``, ``under`` and ``above`` the role uses."""
        return next((key for key in RELATIONS if getattr(self, key) is not None), None)

    @property
    def anchor(self) -> str | None:
        """The role that this one is related to."""
        return getattr(self, self.relation) if self.relation else None

    @property
    def is_direct(self) -> bool:
        """Whether the relation is a single hop. ``above`` with no selector means the parents."""
        selects = self.templates or self.name or self.category or self.where
        return bool(self.child_of or (self.above and not selects))

    @property
    def joins(self) -> dict[str | None, tuple[str, str]]:
        """Each earlier role and attribute that it joins on, by its own attribute, or by ``None`` for its name."""
        tests: dict[str | None, Join | None] = {None: self.name}
        tests.update(self.where.items())
        return {own: test.joined for own, test in tests.items() if test and test.joined}
