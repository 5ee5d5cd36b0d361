"""Turning matches, and what was read of them, into the terms of a ledger."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from zlib import crc32

from airflow_provider_patterncache.consuming.context import RunContext
from airflow_provider_patterncache.consuming.tracks import Track
from airflow_provider_patterncache.matching.match import Attribute, Match
from airflow_provider_patterncache.planning.checks import aged_until
from airflow_provider_patterncache.planning.history import Identity
from airflow_provider_patterncache.planning.ledger import Ledger, Observation, Wanted
from airflow_provider_patterncache.planning.spans import Span
from airflow_provider_patterncache.planning.stretches import added_up
from airflow_provider_patterncache.values.reader import Portion
from airflow_provider_patterncache.values.streams import Stream


def open_ledger(
    run: RunContext, track: Track, streams: Sequence[Stream], listed_at: int, of_matches: Mapping[str, Ledger]
) -> None:
    """
    Give the track a ledger that fits its watermark and its streams, and owe it the history of any new stream.

    :param of_matches: For event frames, whose ledgers are purged, each match's own.
    """
    progress, planner, match = track.progress, run.planner, track.match
    if match is None or (any(stream.fault for stream in streams) and not run.job.leaves_out_dead_streams):
        return
    start = planner.start_in(track.frame, progress) if track.frame else planner.grid.floor(progress.first_start)
    place = start if progress.mark is None else progress.mark
    ledger, owed = progress.ledger, []
    if ledger is None or ledger.until != place or progress.mark is None:  # its watermark was set by hand
        kept_from = place if planner.whole_windows else max(place, aged_until(run.until, run.look_back or 0))
        fresh = Ledger(match.key, kept_from, place, listed_at, run.until)
        if ledger:
            owed = fresh.inherit(ledger)
        elif match.key in of_matches:
            fresh.forerunners, fresh.handover = of_matches[match.key].forerunners, start
        ledger = progress.ledger = fresh
    if owed := owed + follow(ledger, match, streams, start=start, listed_at=listed_at, now=run.until):
        planner.revise(progress, owed, track.frame)


def follow(
    ledger: Ledger, match: Match, streams: Sequence[Stream], *, start: int, listed_at: int, now: int
) -> list[Span]:
    """Returns the spans that are owed for streams that are new to the ledger."""
    elements = {role: crc32(element.id.encode()) if element else 0 for role, element in match.items()}
    wanted = [Wanted(each.name, each.role, _identity(None if each.fault else each.attribute)) for each in streams]
    return ledger.follow(match.key, elements, wanted, start=start, listed_at=listed_at, now=now)


def observe(portion: Portion, *, whole: bool) -> dict[str, Observation]:
    """:param whole: One fingerprint for the span, which can only be read again as a whole."""
    span, found = portion.span, {}
    for stream, cursor in portion.cursors:
        stretches = cursor.stretches(span.end)
        if whole and span.length:
            stretches = [added_up(stretches, span)]
        found[stream.name] = Observation(stretches, cursor.ends(span.end))
    return found


def _identity(attribute: Attribute | None) -> Identity | None:
    return (
        None
        if attribute is None
        else Identity(crc32(attribute.web_id.encode()), attribute.configuration, attribute.point)
    )
