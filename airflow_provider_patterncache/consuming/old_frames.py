"""
Noticing what changes the values of event frames that are too old to be on record any more.

Each match has a small ledger of its own for that, with what its streams read and their newest values. What it finds
is marked as a replay, which the next run's search turns into revisions.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from more_itertools import chunked

from airflow_provider_patterncache.consuming.context import RunContext
from airflow_provider_patterncache.consuming.ledgers import follow
from airflow_provider_patterncache.definitions.reading import Recorded
from airflow_provider_patterncache.matching.match import Match
from airflow_provider_patterncache.planning.history import StreamHistory
from airflow_provider_patterncache.planning.ledger import Ledger
from airflow_provider_patterncache.planning.spans import MICROSECOND, Span, union
from airflow_provider_patterncache.values.cursor import Cursor
from airflow_provider_patterncache.values.probes import find_frontiers, times_before
from airflow_provider_patterncache.values.reader import Reader
from airflow_provider_patterncache.values.streams import StreamChoice


def watch_old_frames(
    run: RunContext, matches: Iterable[Match], reader: Reader, choice: StreamChoice, listed_at: int
) -> None:
    for group in chunked(matches, run.job.chunk_size):
        _watch(run, group, reader, choice, listed_at)


def _watch(run: RunContext, matches: Sequence[Match], reader: Reader, choice: StreamChoice, listed_at: int) -> None:
    record, look_back, keys = run.state.frames, run.look_back or 0, [match.key for match in matches]
    ledgers, searches = record.match_ledgers(keys), record.searches(keys, run.start_from_now)
    owed: dict[str, list[Span]] = {}
    quiet: list[tuple[str, StreamHistory, Cursor]] = []
    for match in matches:
        start, streams = searches[match.key].first_start, choice.of(match)
        ledger = ledgers.setdefault(match.key, Ledger(match.key, start, start, listed_at, run.until))
        owed[match.key] = follow(ledger, match, streams, start=start, listed_at=listed_at, now=run.until)
        for stream in streams:
            history = ledger.streams[stream.name]
            is_recent = history.newest is not None and history.newest.start > run.until - look_back // 2
            if stream.attribute and history.identity and not is_recent:
                quiet.append((match.key, history, Cursor(stream.attribute, Span(0, 0), 0)))
    find_frontiers(reader.requester, [cursor for _, _, cursor in quiet])
    reader.raise_outage()
    # Younger frames are on record, with ledgers of their own.
    horizons = {key: ledger.until - look_back for key, ledger in ledgers.items()}
    woken = []
    for key, history, cursor in quiet:
        known = history.newest
        since = history.changed_since(cursor.frontier) if cursor.frontier else None
        if since is None or since >= horizons[key]:
            continue
        if isinstance(reader.way, Recorded) and known and since == known.start:
            woken.append((key, cursor.attribute, since))
        else:
            owed[key].append(Span(since, horizons[key]))
    # A stream that was only idle has no new value before the horizon.
    latest = times_before(reader.requester, [(attribute, horizons[key]) for key, attribute, _ in woken])
    reader.raise_outage()
    for (key, _, since), time in zip(woken, latest, strict=True):
        if time // MICROSECOND != since // MICROSECOND:
            owed[key].append(Span(since, horizons[key]))
    for ledger in ledgers.values():
        ledger.until = max(ledger.until, run.until)
    replays = {key: union(Span(span.start, min(span.end, horizons[key])) for span in owed[key]) for key in ledgers}
    record.save_match_ledgers(ledgers, replays)
