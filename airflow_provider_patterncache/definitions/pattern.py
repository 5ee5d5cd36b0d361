"""A pattern: named roles and how they relate."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.definitions.cache import Cache
from airflow_provider_patterncache.definitions.fields import (
    CheckedModel,
    DatabasePath,
    ElementPath,
    Location,
    Mistakes,
    Texts,
    split_database,
)
from airflow_provider_patterncache.definitions.load import Loads, load_mistakes
from airflow_provider_patterncache.definitions.role import Role, identifier
from airflow_provider_patterncache.exceptions import ConfigurationError

DEFAULT_MAX_MATCHES = 4_194_304
DAG_TAG = "patterncache"
DAG_PREFIX = "patterncache__"
ERROR_DAG_PREFIX = "patterncache_error__"
_SELECTING = {"database", "root", "roles"}

RoleName = Annotated[str, AfterValidator(identifier("role"))]


def _pattern_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}", name):
        raise ValueError(f"'{name}' becomes part of a DAG id; use up to 100 letters, digits, '_' and '-'")
    return name


class Definition(CheckedModel):
    """What every kind of pattern has: a name and a database."""

    name: Annotated[str, AfterValidator(_pattern_name)]
    description: str | None = Field(default=None, description="Shown with the pattern in Airflow.")
    database: DatabasePath = Field(
        description=r"The AF database, such as \\AF01\Water, or Water on the connection's asset server."
    )
    conn_id: str = Field(default="piwebapi_default", min_length=1, description="The Airflow connection to PI Web API.")
    loads: Loads = Field(default_factory=dict, description="Tables that are kept equal to PI, by name.")
    family: SkipJsonSchema[str | None] = None
    """For one of a definition's ``databases``: the name that the definition is written under."""
    label: SkipJsonSchema[str | None] = None
    """For one of a definition's ``databases``: the label of this one."""

    @model_validator(mode="before")
    @classmethod
    def _on_one_database(cls, typed: Any) -> Any:
        if isinstance(typed, Mapping) and "databases" in typed:
            raise Mistakes({("databases",): "only a file can have 'databases'; in Python, make a pattern for each"})
        return typed

    def _mistakes(self) -> Iterator[tuple[Location, str]]:
        return load_mistakes(self)

    def require_assets(self) -> Pattern:
        """This definition, where only an asset pattern will do."""
        if not isinstance(self, Pattern):
            raise ConfigurationError(
                f"'{self.name}' selects event frames, which are never cached and have no matches; "
                "use it with for_each_match, a load, preview or export"
            )
        return self

    def to_json(self, indent: int | None = None) -> str:
        """The definition as JSON, which ``model_validate_json`` reads back."""
        return self.model_dump_json(exclude_defaults=True, indent=indent)


def from_database(path: str, database: str | None) -> str:
    """A path from the database root, given that way or in full."""
    if database is None or not path.startswith("\\\\"):
        return path
    _, _, *names = path.split("\\")
    server, name = split_database(database)
    if [found.lower() for found in names[:2]] != [(server or names[0]).lower(), name.lower()]:
        raise ValueError(f"'{path}' is not in the pattern's database, {database}")
    return "\\".join(names[2:])


class Pattern(Definition):
    """Roles, taken in written order. Each may refer to earlier ones, and extends every partial match."""

    root: ElementPath | None = Field(
        default=None, description="Roles with no relation search at or below this element."
    )
    roles: dict[RoleName, Annotated[Role, BeforeValidator(lambda role: role or {})]] = Field(min_length=1)
    key: Texts | None = Field(
        default=None, min_length=1, description="The roles that identify a match. By default, all of them."
    )
    allow_empty: bool = Field(default=False, description="Whether no matches is a result rather than an error.")
    max_matches: int = Field(default=DEFAULT_MAX_MATCHES, ge=1, description="More matches than this are refused.")
    cache: Cache | None = Field(default=None, description="Leave out to resolve live on every use.")

    @field_validator("root")
    @classmethod
    def _relative_root(cls, root: str | None, info: ValidationInfo) -> str | None:
        return (root and from_database(root, info.data.get("database"))) or None

    @field_validator("roles")
    @classmethod
    def _relative_paths(cls, roles: dict[str, Role], info: ValidationInfo) -> dict[str, Role]:
        for name, role in roles.items():
            if role.path:
                try:
                    path = from_database(role.path, info.data.get("database"))
                except ValueError as error:
                    raise Mistakes({(name, "path"): str(error)}) from None
                if not path:
                    raise Mistakes({(name, "path"): "that is the database; name an element in it"})
                roles[name] = role.model_copy(update={"path": path})
        return roles

    def _mistakes(self) -> Iterator[tuple[Location, str]]:
        yield from super()._mistakes()
        earlier: dict[str, Role] = {}
        for name, role in self.roles.items():
            if role.relation and role.anchor is not None:
                at = ("roles", name, role.relation)
                if fault := self._reference_fault(role.anchor, earlier):
                    yield at, fault
                elif earlier[role.anchor].presence == "optional" and role.presence == "required":
                    yield at, f"'{role.anchor}' is optional, so '{name}' needs 'presence: optional' too"
            for own, (other, _) in role.joins.items():
                if fault := self._reference_fault(other, earlier):
                    test = ("where", own) if own else ("name",)
                    yield ("roles", name, *test, "same_as"), fault
            earlier[name] = role
        for name in self.key or ():
            if fault := self._reference_fault(name, earlier):
                yield ("key",), fault
        if not self.filled_roles:
            yield ("roles",), "every role is absent, so a match would hold nothing; add one that is not"

    def _reference_fault(self, name: str, earlier: Mapping[str, Role]) -> str | None:
        if name not in self.roles:
            return f"unknown role '{name}'{suggest(name, earlier)}"
        if name not in earlier:
            return f"a role can refer only to those written above it; move '{name}' up"
        if earlier[name].presence == "absent":
            return f"'{name}' is absent, so it has no element to refer to"
        return None

    @property
    def filled_roles(self) -> dict[str, Role]:
        """The roles that a match holds: all but the absent ones."""
        return {name: role for name, role in self.roles.items() if role.presence != "absent"}

    @property
    def key_roles(self) -> list[str]:
        return sorted(set(self.key or self.filled_roles))

    @property
    def settings(self) -> Cache:
        """The ``cache`` block, or its defaults for a pattern that has none."""
        return self.cache or Cache(mode="backfill")

    @property
    def fingerprint(self) -> str:
        """Changes when an edit could change the matches or their rows."""
        shaping = {"key", "allow_empty", "max_matches"}
        return _digest(self.model_dump(include=_SELECTING | shaping, exclude_defaults=True))

    @property
    def selection(self) -> str:
        """Changes when an edit could change which elements match."""
        inert = {"roles": {"__all__": {"attributes", "streams", "one"}}}
        return _digest(self.model_dump(include=_SELECTING, exclude=inert, exclude_defaults=True))


def _digest(definition: dict[str, Any]) -> str:
    """Only the order of roles, aliases and fallback paths has a meaning, and only the letter case of units."""
    order = [[name, *role.get("attributes", ())] for name, role in definition["roles"].items()]
    return hashlib.sha256(json.dumps([order, _canonical(definition)], sort_keys=True).encode()).hexdigest()[:16]


def _canonical(value: Any, under: str = "") -> Any:
    if isinstance(value, dict):
        return {key.lower(): _canonical(item, key) for key, item in value.items()}
    if isinstance(value, tuple):
        items = list(map(_canonical, value))
        return items if under == "path" else sorted(set(items))
    return value.lower() if isinstance(value, str) and under != "unit" else value
