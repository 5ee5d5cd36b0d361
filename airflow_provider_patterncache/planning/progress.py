"""Where a consumer stands with one match, one event frame, or one pair of the two."""

from __future__ import annotations

from msgspec import Struct

from airflow_provider_patterncache.planning.ledger import Ledger
from airflow_provider_patterncache.planning.spans import Span


class Progress(Struct, gc=False):
    first_start: int
    mark: int | None = None
    """The watermark. ``None`` until a first window has succeeded."""
    told_end: int | None = None
    """The end of the frame, once a window has had it."""
    revisions: list[Span] = []
    """Still to be delivered, oldest first."""
    ledger: Ledger | None = None

    @property
    def place(self) -> int:
        """Where the next window starts."""
        return self.first_start if self.mark is None else self.mark
