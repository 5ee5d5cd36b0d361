"""The ``loads`` block: tables that are kept equal to PI."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.definitions.cache import Cron, Zone, describe_cadence
from airflow_provider_patterncache.definitions.consumer import ConsumerSettings
from airflow_provider_patterncache.definitions.fields import CheckedModel, Duration, Location
from airflow_provider_patterncache.definitions.reading import Recorded, Summary, has_no_step
from airflow_provider_patterncache.definitions.target import Target

if TYPE_CHECKING:
    from airflow_provider_patterncache.definitions.pattern import Definition

_ONLY_FOR_VALUES = ("read", "attributes", "allow_missing", "frames", "referencing", "max_window")


def _load_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}", name):
        raise ValueError(f"'{name}' becomes part of a DAG id; use up to 100 letters, digits, '_' and '-'")
    return name


class Load(ConsumerSettings, CheckedModel):
    """A consumer that keeps a table equal to PI."""

    every: Duration | None = Field(default=None, description="The time between runs, such as '5 min'.")
    cron: Cron | None = Field(default=None, description="When to run, such as '0 3 * * *'.")
    timezone: Zone = Field(default="UTC", description="The zone of 'cron'.")
    to: Target = Field(description="The table.")
    frames: str | None = Field(default=None, description="A time frame pattern's name: read only within its frames.")

    def _mistakes(self) -> Iterator[tuple[Location, str]]:
        if self.every and self.cron:
            yield ("cron",), "give 'every' or 'cron', not both"
        if not (self.every or self.cron):
            yield (), "a load needs 'every' or 'cron', such as 'every: 5 min'"
        if "timezone" in self.model_fields_set and not self.cron:
            yield ("timezone",), "this zone is only for 'cron'; the zone of the steps goes under 'read'"
        if has_no_step(self.read) and not (self.frames and isinstance(self.read, Summary)):
            yield ("read",), "'step' is missing; add it, such as 'step: 1 hour'"
        if isinstance(self.read, Recorded) and self.read.previous:
            yield ("read", "previous"), "the table has the previous value already; remove this"
        if self.referencing and not self.frames:
            yield ("referencing",), "this needs 'frames'"

    @property
    def cadence(self) -> str:
        return describe_cadence(self.every, self.cron, self.timezone)


Loads = dict[Annotated[str, AfterValidator(_load_name)], Load]


def load_mistakes(definition: Definition) -> Iterator[tuple[Location, str]]:
    """Where a definition's loads do not fit the rest of it."""
    roles = getattr(definition, "filled_roles", None)
    for name, load in getattr(definition, "loads", {}).items():
        at = ("loads", name)
        if roles is None:
            for key in sorted(load.model_fields_set.intersection(_ONLY_FOR_VALUES)):
                yield (*at, key), f"a load of event frames has a row per frame, and reads no streams; remove '{key}'"
            continue
        if load.frames and "frame" in roles and has_no_step(load.read):
            yield (*at, "frames"), "the columns of the role 'frame' would be those of the event frame; rename the role"
        if load.referencing and load.referencing not in roles:
            yield (*at, "referencing"), f"unknown role '{load.referencing}'{suggest(load.referencing, roles)}"
