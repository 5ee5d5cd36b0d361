"""What an inquiry finds."""

from __future__ import annotations

from typing import NamedTuple

from airflow_provider_patterncache.definitions.fields import Location


class Fault(NamedTuple):
    setting: Location
    """The part of the definition that is in the way, such as ``roles, pump, template``. Empty if it is no one part."""
    reason: str


class Finding(NamedTuple):
    matched: bool
    role: str | None
    """The role that the element fills, or comes nearest to."""
    reason: str
    setting: Location = ()

    def __str__(self) -> str:
        return f"as '{self.role}', {self.reason}" if self.role else self.reason
