"""An event frame."""

from __future__ import annotations

import hashlib
from datetime import datetime

from msgspec import Struct

from airflow_provider_patterncache.matching.match import Attribute


class Frame(Struct, frozen=True, array_like=True):
    """An event frame. ``end`` is ``None`` while it is open. ``elements`` are the GUIDs that it references."""

    # The order of the fields is part of the store's format.

    id: str
    name: str
    template: str | None
    start: datetime
    end: datetime | None
    elements: tuple[str, ...]
    web_id: str
    attributes: dict[str, Attribute | None] = {}
    """Its own, by alias, each with its value; ``None`` for one that it lacks."""

    def __hash__(self) -> int:
        return hash(self.id)

    def key(self, match_key: str = "") -> str:
        """The key of its watermark, alone or with one match."""
        digest = hashlib.sha256(f"{self.id.lower()};{match_key}".encode()).hexdigest()[:32]
        return f"f1{digest}"
