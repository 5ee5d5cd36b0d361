"""An event frame."""

from __future__ import annotations

import hashlib
from datetime import datetime

from msgspec import Struct

FRAME_KEY_PREFIX = "f1"


class Frame(Struct, frozen=True, array_like=True):
    """An event frame. ``end`` is ``None`` while it is open. ``elements`` are the GUIDs that it references."""

    id: str
    name: str
    template: str | None
    start: datetime
    end: datetime | None
    elements: tuple[str, ...]
    web_id: str

    def key(self, match_key: str = "", *, closing: bool = False) -> str:
        """The key of its watermark, alone or with one match."""
        digest = hashlib.sha256(f"{self.id.lower()};{match_key}".encode()).hexdigest()[:32]
        return f"{FRAME_KEY_PREFIX}{digest}{'-end' if closing else ''}"
