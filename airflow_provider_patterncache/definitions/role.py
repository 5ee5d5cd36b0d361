"""A role: which elements may fill one place in a match."""

from __future__ import annotations

import keyword
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from airflow_provider_patterncache.definitions.fields import (
    AttributePath,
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
)

RELATIONS = ("child_of", "under", "above")
_TAKEN = {"role": {"key", "pattern", "mode", "self"}, "alias": {"id", "name", "path", "template"}}


def is_free_name(name: str, *kinds: str) -> bool:
    """Whether it collides with no column and no argument, as any of these kinds of name, or as both."""
    return not keyword.iskeyword(name) and not any(name in _TAKEN[kind] for kind in kinds or _TAKEN)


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


class NameFilter(Model):
    """Element names, with ``*`` and ``?``."""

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
        if not (self.any_of or self.none_of):
            raise ValueError("give a name, a list of names, or {not: ...}")
        return self


class Condition(Model):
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
    same_as: str | None = Field(
        default=None, description="An earlier role's attribute to join on, such as 'meter|Feeder Code'."
    )

    @field_validator("*", mode="before")
    @classmethod
    def _given(cls, operand: object) -> object:
        if operand is None:  # dropping the test in silence would widen the pattern
            raise ValueError("a value is missing; to test for the attribute itself, use 'exists'")
        return operand

    @field_validator("same_as")
    @classmethod
    def _role_and_attribute(cls, typed: str) -> str:
        role, bar, path = typed.partition("|")
        if not bar:
            raise ValueError(f"'{typed}' must name a role and an attribute, like 'meter|Feeder Code'")
        return f"{role.strip()}|{attribute_path(path)}"

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("the condition is empty; give a value, or a test such as {gte: 50}")
        return self

    @property
    def joined(self) -> tuple[str, str] | None:
        """The role and attribute path of ``same_as``."""
        role, _, path = (self.same_as or "").partition("|")
        return (role, path) if self.same_as else None

    @property
    def needs_value(self) -> bool:
        return self.model_fields_set != {"exists"}


class AttributeSpec(Model):
    """An attribute to store with each element."""

    path: AttributePath = Field(description="Its name, or 'Parent|Child'.")
    value: bool = Field(default=False, description="Store its value at build time too.")


def _short_for(key: str, list_key: str | None = None) -> Callable[[object], object]:
    def expand(typed: object) -> object:
        if isinstance(typed, Mapping | Model):
            return typed
        return {list_key if list_key and isinstance(typed, list | tuple) else key: typed}

    return expand


Names = Annotated[
    NameFilter, BeforeValidator(_short_for("in"), json_schema_input_type=Scalar | list[Scalar] | NameFilter)
]
Test = Annotated[
    Condition, BeforeValidator(_short_for("equals", "in"), json_schema_input_type=Scalar | list[Scalar] | Condition)
]
Stored = Annotated[AttributeSpec, BeforeValidator(_short_for("path"), json_schema_input_type=str | AttributeSpec)]
Alias = Annotated[str, AfterValidator(identifier("alias"))]


class Role(Model):
    """One place in a match. With no relation, its element is anywhere in scope."""

    child_of: str | None = Field(default=None, description="A direct child of that earlier role's element.")
    under: str | None = Field(default=None, description="Any descendant of that earlier role's element.")
    above: str | None = Field(
        default=None, description="On each route up from that earlier role's element, the nearest ancestor that fits."
    )
    path: ElementPath | None = Field(default=None, description="That one element, from the database root.")
    references: Literal["any", "primary"] = Field(default="any", description="Which parents the relation follows.")
    template: Name | None = None
    derived: bool = Field(default=True, description="Whether templates derived from 'template' count.")
    name: Names | None = None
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

    @field_validator("where", mode="before")
    @classmethod
    def _each_attribute_once(cls, typed: object) -> object:
        seen: set[str] = set()
        for key in typed if isinstance(typed, Mapping) else ():
            if (path := attribute_path(str(key)).lower()) in seen:
                raise Mistakes({(key,): f"'{key}' is already given; put all of its tests in one {{...}}"})
            seen.add(path)
        return typed

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        found: dict[Location, str] = {}
        placed = [key for key in (*RELATIONS, "path") if getattr(self, key) is not None]
        if len(placed) > 1:
            found[placed[1],] = f"a role takes one relation; remove '{placed[0]}' or '{placed[1]}'"
        if self.references == "primary" and not self.relation:
            found["references",] = "'references' needs 'child_of', 'under' or 'above'"
        if not self.derived and not self.template:
            found["derived",] = "'derived' needs a 'template'"
        for key in ("attributes", "one"):
            if self.presence == "absent" and getattr(self, key):
                found[key,] = f"an absent role has no element; remove '{key}'"
        if found:
            raise Mistakes(found)
        return self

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
        return bool(self.child_of or (self.above and not (self.template or self.name or self.category or self.where)))
