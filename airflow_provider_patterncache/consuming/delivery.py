"""Giving a consumer's function the windows that the planner has for it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from more_itertools import chunked

from airflow_provider_patterncache.consuming.calls import Calls, Hold
from airflow_provider_patterncache.consuming.context import RunContext
from airflow_provider_patterncache.consuming.tracks import Track
from airflow_provider_patterncache.planning.spans import Span

Plan = Callable[[Track], Span | None]


class Delivery:
    """For a function that takes no values. PI is not asked, so its only revisions are those of a replay."""

    claimed_at_a_time = 25_000  # new keys are spread over the whole index, so a small claim costs nearly as much
    keeps_ledgers = False

    def __init__(self, run: RunContext, calls: Calls) -> None:
        self._run, self._calls, self._planner = run, calls, run.planner

    def chunks(self, tracks: list[Track], hold: Hold) -> Iterator[list[Track]]:
        """The claimed tracks, ready to be worked on together."""
        return chunked(tracks, self._run.job.chunk_size)

    def deliver_fresh(self, tracks: list[Track], planned: dict[Track, Span], hold: Hold) -> None:
        """The next window of each that has one."""
        self._deliver(planned, hold, revised=False)

    def catch_up(self, tracks: list[Track], hold: Hold) -> None:
        while planned := self.planned(tracks, self.fresh):
            self._deliver(planned, hold, revised=False)

    def revise(self, tracks: list[Track], hold: Hold) -> None:
        self._settle_revisions(tracks, hold)
        while planned := self.planned(tracks, self._revision):
            self._deliver(planned, hold, revised=True)

    def fresh(self, track: Track) -> Span | None:
        return self._planner.fresh(track.progress, track.frame)

    def has_past_work(self, track: Track) -> bool:
        return bool(track.progress.revisions)

    def _revision(self, track: Track) -> Span | None:
        return self._planner.revision(track.progress)

    def _settle_revisions(self, tracks: Sequence[Track], hold: Hold) -> None:
        for track in tracks:
            self._planner.revise(track.progress, [], track.frame)
            hold.claim.note(track.key)

    def planned(self, tracks: Sequence[Track], plan: Plan) -> dict[Track, Span]:
        spans = ((track, plan(track)) for track in tracks if track.key not in self._calls.stopped)
        return {track: span for track, span in spans if span}

    def _deliver(self, planned: dict[Track, Span], hold: Hold, *, revised: bool) -> None:
        calls = ([track] for track in planned) if self._run.job.per == "match" else chunked(planned, None)
        for tracks in calls:
            hold.lock.check()
            self._calls.call(tracks, [track.window(planned[track], revised=revised) for track in tracks], None)
            for track in tracks:
                if track.key not in self._calls.stopped:
                    self._move_on(track, planned[track], hold, revised=revised)
            hold.save_if_cheap()

    def _move_on(self, track: Track, span: Span, hold: Hold, *, revised: bool) -> None:
        if revised:
            self._planner.revised(track.progress, span)
        else:
            self._planner.delivered(track.progress, span, track.frame)
        hold.claim.note(track.key)
