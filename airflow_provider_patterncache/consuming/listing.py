"""Reading the values of a range of time once, with no watermark."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from more_itertools import constrained_batches

from airflow_provider_patterncache.consuming.paced import STREAMS_AT_A_TIME, in_calls, read_paced
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.definitions.reading import Way, has_no_step
from airflow_provider_patterncache.exceptions import MatchesFailedError
from airflow_provider_patterncache.matching.match import Match
from airflow_provider_patterncache.planning.pace import Pace
from airflow_provider_patterncache.planning.spans import Span, as_time
from airflow_provider_patterncache.planning.window import Window
from airflow_provider_patterncache.resources import Resources, open_client
from airflow_provider_patterncache.values.reader import Reader, web_ids_of
from airflow_provider_patterncache.values.streams import Stream, StreamChoice
from airflow_provider_patterncache.values.values import Values


def read_range(
    resources: Resources,
    pattern: Pattern,
    matches: Sequence[Match],
    span: Span,
    way: Way,
    choice: StreamChoice,
    progress: Callable[[float], object],
) -> Iterator[Values]:
    """
    The matches' values, in pieces of a bounded size. ``progress`` is told what share has been read.

    :raises MatchesFailedError: at the end, if any stream could not be read.
    """
    failures: dict[str, str] = {}
    with open_client(resources, pattern) as client:
        reader = Reader(client, way, lambda: web_ids_of(map(choice.of, matches)))
        span, done = reader.grid.around(span), 0
        sized = ((match, choice.of(match)) for match in matches)
        for batch in constrained_batches(
            sized, STREAMS_AT_A_TIME, 1000, get_len=lambda pair: len(pair[1]), strict=False
        ):
            for values, length in _read_batch(reader, dict(batch), span, list(choice.aliases), failures):
                yield values
                done += length
                progress(done / (span.length * len(matches)))
    if failures:
        raise MatchesFailedError(failures, "could not be read")


def _read_batch(
    reader: Reader, streams: dict[Match, list[Stream]], span: Span, names: list[str], failures: dict[str, str]
) -> Iterator[tuple[Values, int]]:
    left = dict.fromkeys(streams, span)
    pace = Pace(reader.grid, can_cut=not has_no_step(reader.way))
    for portions in read_paced(reader, pace, left.copy, streams.__getitem__):
        for match, portion in portions.items():
            left[match] = Span(portion.span.end, span.end)
            if portion.fault:
                failures[match.key] = f"{match}: {portion.fault}"
            if portion.fault or not left[match].length:
                del left[match]
        for call in in_calls(reader, portions):
            spans = [portions[match].span for match, _ in call]
            contents = [
                (Window(as_time(own.start), as_time(own.end), match), series)
                for own, (match, series) in zip(spans, call, strict=True)
            ]
            yield Values(contents, reader.way, names), sum(own.length for own in spans)
