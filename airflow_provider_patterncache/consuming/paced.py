"""Reading any amount of values in bounded memory."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import TypeVar

from more_itertools import constrained_batches

from airflow_provider_patterncache.planning.pace import Pace
from airflow_provider_patterncache.planning.spans import Span
from airflow_provider_patterncache.values.reader import Portion, Reader
from airflow_provider_patterncache.values.series import Series
from airflow_provider_patterncache.values.streams import Stream

K = TypeVar("K", bound=Hashable)

VALUES_AT_A_TIME = 150_000
"""The most that are held, unless a window cannot be cut."""
STREAMS_AT_A_TIME = 5000


def read_paced(
    reader: Reader,
    pace: Pace,
    plan: Callable[[], Mapping[K, Span]],
    streams_of: Callable[[K], Sequence[Stream]],
    *,
    with_ends: bool = False,
) -> Iterator[dict[K, Portion]]:
    """
    Read the first parts of the planned spans, again and again, until ``plan`` has none left.

    :raises RequestError: the server failed as a whole. What was read before that has been given.
    """
    while planned := plan():
        asked = pace.next(planned)
        budget = VALUES_AT_A_TIME if pace.can_cut or len(asked) > 1 else None
        found, held = reader.read([(span, streams_of(key)) for key, span in asked.items()], budget, with_ends=with_ends)
        portions = dict(zip(asked, found, strict=True))
        del found
        pace.learn(asked, {key: portion.span.end for key, portion in portions.items()}, held / VALUES_AT_A_TIME)
        for key, span in asked.items():
            is_useless = portions[key].span != span and not pace.can_cut
            if is_useless or (reader.requester.outage and (portions[key].fault or portions[key].lacking)):
                del portions[key]
        yield portions
        portions.clear()  # before the next read, whatever still refers to them
        reader.raise_outage()


def in_calls(
    reader: Reader, portions: Mapping[K, Portion], most: int | None = None
) -> Iterator[Sequence[tuple[K, list[Series]]]]:
    """The sound portions in groups of bounded size. A shared stream is held once, but is in each one's records."""
    ready = ((key, reader.series(portion)) for key, portion in portions.items() if not portion.fault)
    return constrained_batches(
        ready, 2 * VALUES_AT_A_TIME, most, get_len=lambda pair: sum(each.size for each in pair[1]), strict=False
    )
