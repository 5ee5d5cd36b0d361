"""Reading the recorded values of many windows."""

from __future__ import annotations

from collections.abc import Sequence

from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.piwebapi.client import Client
from airflow_provider_patterncache.piwebapi.recorded import read_recorded
from airflow_provider_patterncache.planning.window import MISSING, Span, Values, Window, stream_aliases, streams_of


def read_values(
    client: Client, windows: Sequence[Window], attributes: Sequence[str] | None, *, allow_missing: bool
) -> Values:
    """A stream that many windows share is fetched once, over all of their times."""
    if not windows:
        return Values([], [], {})
    if windows[0].match is None:
        raise ConfigurationError("values are read from a match's attributes, so this needs an asset pattern")
    aliases = stream_aliases(windows[0].match.layout, attributes)
    spans: dict[str, Span] = {}
    for window in windows:
        span = window.span
        for _, _, web_id in streams_of(window, aliases):
            known = spans.get(web_id, span)
            spans[web_id] = Span(min(known.start, span.start), max(known.end, span.end))
    spans.pop(MISSING, None)
    # An attribute that comes back has a history, which a watermark that had moved on would skip.
    lacking = "its element has no such attribute (if that is as it should be, set allow_missing)"
    return Values(windows, aliases, {**read_recorded(client, spans), MISSING: [] if allow_missing else lacking})
