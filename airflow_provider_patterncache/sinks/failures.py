"""Other libraries' errors, as ours."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from urllib.parse import quote

from airflow_provider_patterncache.exceptions import ExportError, PatternCacheError

_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_LONGEST_REASON = 1000


@contextmanager
def reported(destination: str, secrets: Iterable[str], *kinds: type[Exception]) -> Iterator[None]:
    """Raise errors of these kinds as ``ExportError``. The original is left out, as it may quote a secret."""
    try:
        yield
    except PatternCacheError:
        raise
    except kinds as error:
        reason = str(getattr(error, "orig", None) or error)  # SQLAlchemy's own text adds the whole statement
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            reason = reason.replace(secret, "***").replace(quote(secret, safe=""), "***")
        reason = " ".join(_COLOURS.sub("", reason).split())
        raise ExportError(f"{destination} cannot be written: {reason[:_LONGEST_REASON]}") from None
