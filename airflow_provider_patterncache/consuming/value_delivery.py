"""Giving a consumer's function its windows with their values, and keeping a ledger of what it was given."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import median_low

from more_itertools import constrained_batches

from airflow_provider_patterncache.consuming.audit import Audit
from airflow_provider_patterncache.consuming.calls import Calls, Hold
from airflow_provider_patterncache.consuming.context import RunContext
from airflow_provider_patterncache.consuming.delivery import Delivery, Plan
from airflow_provider_patterncache.consuming.ledgers import observe, open_ledger
from airflow_provider_patterncache.consuming.paced import STREAMS_AT_A_TIME, in_calls, read_paced
from airflow_provider_patterncache.consuming.tracks import Track
from airflow_provider_patterncache.definitions.reading import Recorded
from airflow_provider_patterncache.planning.ledger import Ledger
from airflow_provider_patterncache.planning.pace import Pace
from airflow_provider_patterncache.planning.spans import Span
from airflow_provider_patterncache.values.reader import Portion, Reader
from airflow_provider_patterncache.values.streams import Stream, StreamChoice
from airflow_provider_patterncache.values.values import Values


class ValueDelivery(Delivery):
    """:param listed_at: When the search for the run's matches began."""

    def __init__(self, run: RunContext, calls: Calls, reader: Reader, choice: StreamChoice, listed_at: int) -> None:
        super().__init__(run, calls)
        self.claimed_at_a_time = run.job.chunk_size
        self.keeps_ledgers = run.look_back is not None
        self._reader, self._choice, self._listed_at = reader, choice, listed_at
        self._shares_rows = not isinstance(reader.way, Recorded)
        """A load replaces the rows of all of a match's streams at once."""
        self._streams: dict[Track, list[Stream]] = {}
        self._first_reach: dict[str, int] = {}
        """By key, how long a first window was that had to be cut short."""

    def chunks(self, tracks: list[Track], hold: Hold) -> Iterator[list[Track]]:
        of_matches = self._match_ledgers(tracks)
        sized = ((track, self._choice.of(track.match) if track.match else []) for track in tracks)
        for batch in constrained_batches(sized, STREAMS_AT_A_TIME, get_len=lambda pair: len(pair[1]), strict=False):
            self._streams = {track: [] if track.deleted else streams for track, streams in batch}
            for track, streams in self._streams.items() if self.keeps_ledgers else ():
                had = track.progress.ledger and track.progress.ledger.key
                open_ledger(self._run, track, streams, self._listed_at, of_matches)
                if had and track.match and had != track.match.key:
                    hold.claim.note(track.key)
            hold.claim.save()  # before any row is written under a new key, so that the next successor knows of it
            yield list(self._streams)

    def deliver_fresh(self, tracks: list[Track], planned: dict[Track, Span], hold: Hold) -> None:
        self._try_the_stuck(tracks)
        planned = {track: span for track, span in planned.items() if track.key not in self._calls.stopped}
        self._watch([track for track in tracks if track not in planned and track.key not in self._calls.stopped], hold)
        for portions in self._read_once(planned, with_ends=self.keeps_ledgers):
            for track, portion in portions.items():
                if portion.span != planned[track]:
                    self._first_reach[track.key] = portion.span.length
            self._hand_over(portions, hold, revised=False)

    def catch_up(self, tracks: list[Track], hold: Hold) -> None:
        reaches = [self._first_reach.pop(track.key) for track in tracks if track.key in self._first_reach]
        self._read_and_hand_over(
            tracks, self.fresh, hold, self._pace(median_low(reaches) if reaches else None), revised=False
        )

    def revise(self, tracks: list[Track], hold: Hold) -> None:
        if self.keeps_ledgers:
            Audit(self._run, self._reader, self._calls).run({track: self._streams[track] for track in tracks})
        self._settle_revisions(tracks, hold)
        hold.claim.save()
        self._read_and_hand_over(tracks, self._revision, hold, self._pace(), revised=True)

    def has_past_work(self, track: Track) -> bool:
        ledger = track.progress.ledger
        is_due = ledger is not None and (ledger.has_doubts or self._run.until >= ledger.next_check)
        return is_due or super().has_past_work(track)

    def _revision(self, track: Track) -> Span | None:
        ledger = track.progress.ledger
        return self._planner.revision(track.progress, ledger.dead_since if ledger and self._shares_rows else 0)

    def _would_erase(self, track: Track, portion: Portion) -> bool:
        """Whether a revision lacks a stream that has only just died, and so has values in those rows."""
        ledger = track.progress.ledger
        return bool(self._shares_rows and ledger and any(ledger.streams[n].dead_since is None for n in portion.lacking))

    def _pace(self, stride: int | None = None) -> Pace:
        return Pace(self._planner.grid, can_cut=not self._planner.whole_windows, stride=stride)

    def _match_ledgers(self, tracks: list[Track]) -> dict[str, Ledger]:
        """Of the matches that have a new event frame."""
        keys = {track.match.key for track in tracks if track.frame and track.match and not track.progress.ledger}
        return self._run.state.frames.match_ledgers(list(keys)) if keys and self.keeps_ledgers else {}

    def _read_once(self, spans: dict[Track, Span], *, with_ends: bool) -> Iterator[dict[Track, Portion]]:
        plans = iter([spans, {}])
        return read_paced(self._reader, self._pace(), plans.__next__, self._streams.__getitem__, with_ends=with_ends)

    def _try_the_stuck(self, tracks: list[Track]) -> None:
        """With the least read there is, or every run would fetch the whole backlog of their other streams in vain."""
        stuck = [track for track in tracks if track.progress.ledger and track.progress.ledger.is_stuck]
        planned, grid = self.planned(stuck, self.fresh), self._planner.grid
        first_steps = {track: Span(span.start, grid.after(span.start)) for track, span in planned.items()}
        for portions in self._read_once(first_steps, with_ends=False):
            for track, portion in portions.items():
                if portion.fault:
                    self._calls.fail(track, portion.fault)

    def _watch(self, tracks: list[Track], hold: Hold) -> None:
        """With no new window, look only for late values in those that were delivered."""
        ledgers = {track: ledger for track in tracks if (ledger := track.progress.ledger) and not ledger.is_settled}
        ends = {track: Span(ledger.until, ledger.until) for track, ledger in ledgers.items()}
        for portions in self._read_once(ends, with_ends=True):
            for track, portion in portions.items():
                if portion.fault:
                    self._calls.fail(track, portion.fault)
                else:
                    ledgers[track].advance(portion.span, observe(portion, whole=False))
                    self._mind_gaps(track, portion, revised=False)
                    hold.claim.note(track.key)

    def _read_and_hand_over(self, tracks: list[Track], plan: Plan, hold: Hold, pace: Pace, *, revised: bool) -> None:
        with_ends = self.keeps_ledgers and not revised
        for portions in read_paced(
            self._reader, pace, lambda: self.planned(tracks, plan), self._streams.__getitem__, with_ends=with_ends
        ):
            self._hand_over(portions, hold, revised=revised)

    def _hand_over(self, portions: dict[Track, Portion], hold: Hold, *, revised: bool) -> None:
        for track, portion in portions.items():
            if revised and self._would_erase(track, portion):
                portions[track] = Portion(portion.span, [], "; ".join(portion.lacking.values()))
        for track, portion in portions.items():
            if portion.fault:
                self._calls.fail(track, portion.fault)
            if portion.fault and track.progress.ledger:
                track.progress.ledger.is_stuck = True
                hold.claim.note(track.key)
        names = list(self._choice.aliases)
        for batch in in_calls(self._reader, portions, 1 if self._run.job.per == "match" else None):
            hold.lock.check()
            tracks = [track for track, _ in batch]
            contents = [(track.window(portions[track].span, revised=revised), series) for track, series in batch]
            lacking = {track.key: portions[track].lacking for track in tracks}
            values = Values(contents, self._reader.way, names, lacking=lacking)
            self._calls.call(tracks, values.windows, values)
            for track in tracks:
                if track.key not in self._calls.stopped:
                    self._enter(track, portions[track], revised=revised)
                    self._move_on(track, portions[track].span, hold, revised=revised)
            hold.save_if_cheap()

    def _enter(self, track: Track, portion: Portion, *, revised: bool) -> None:
        ledger = track.progress.ledger
        if ledger is None or not self.keeps_ledgers:
            return
        found = observe(portion, whole=self._planner.whole_windows)
        if revised:
            ledger.record(portion.span, found)
        elif portion.span.end >= ledger.until:  # not a window that only tells of an earlier end
            ledger.advance(portion.span, found)
        self._mind_gaps(track, portion, revised=revised)

    def _mind_gaps(self, track: Track, portion: Portion, *, revised: bool) -> None:
        ledger = track.progress.ledger
        assert ledger is not None  # no stream is left out without one
        if portion.lacking:
            ledger.lacks(portion.span, portion.lacking)
            self._calls.fail_at_the_end(track, "; ".join(portion.lacking.values()))
        # Not in a revision, or a stream that fails only on some spans would keep the run going for ever.
        if not revised and (owed := ledger.take_gaps(stream.name for stream, _ in portion.cursors)):
            self._planner.revise(track.progress, owed, track.frame)
