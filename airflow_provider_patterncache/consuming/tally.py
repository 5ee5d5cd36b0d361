"""Adding up what one task of a run has done, what it leaves behind, and which streams it found silent."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.consuming.calls import Calls
from airflow_provider_patterncache.consuming.context import RunContext, RunSlice
from airflow_provider_patterncache.consuming.recording import explained, fit_to_keep, measure, sparing_the_run
from airflow_provider_patterncache.consuming.tracks import Track
from airflow_provider_patterncache.exceptions import RunCause
from airflow_provider_patterncache.matching.columns import listed_stream_name, stream_name
from airflow_provider_patterncache.matching.match import Element, Match
from airflow_provider_patterncache.planning.ledger import Ledger
from airflow_provider_patterncache.planning.silence import is_silent
from airflow_provider_patterncache.planning.spans import Span, as_time
from airflow_provider_patterncache.store.run_records import SliceReport, Trouble

MOST_LISTED = 1000
"""Of a task's failing matches, and of its silent streams. All are counted."""


class Tally:
    def __init__(self, run: RunContext, run_slice: RunSlice, calls: Calls) -> None:
        self._run, self._slice, self._calls = run, run_slice, calls
        self._caught_up = self._behind = 0
        self._read_until = run.until
        self._silent: set[tuple[str, str]] = set()
        self._listed: list[Trouble] = []

    def add(self, track: Track, owed: Span | None) -> None:
        """Once for each track, when it has had all the fresh windows that it is going to get."""
        if owed:
            self._behind += 1
            self._read_until = min(self._read_until, owed.start)
        else:
            self._caught_up += 1
        if track.progress.ledger and track.match and not track.frame:
            self._note_silences(track.match, track.progress.ledger)

    @contextmanager
    def reported(self) -> Iterator[None]:
        """To the run's record, however the task ends."""
        try:
            yield
        except BaseException as error:
            self._report(error)
            raise
        self._report(None)

    def _note_silences(self, match: Match, ledger: Ledger) -> None:
        for name, history in ledger.streams.items():
            element = _element_of(match, name) if is_silent(history, ledger.until) else None
            if element and (element.id, name) not in self._silent:
                self._silent.add((element.id, name))
                if len(self._listed) < MOST_LISTED:
                    since = as_time(history.newest.start) if history.newest else None
                    self._listed.append(Trouble(f"{element.id} {name}", element.path, None, name, since))

    def _report(self, error: BaseException | None) -> None:
        resources, calls, run_slice = self._run.resources, self._calls, self._slice
        failing = list(islice(self._failing(), MOST_LISTED))
        causes = Counter(cause for cause, _ in calls.causes.values())
        report = SliceReport(resources.origin, calls.windows, calls.values, calls.revisions)
        report.failing, report.silent = len(calls.failures), len(self._silent)
        report.behind = self._behind + causes[RunCause.BUSY]
        if error:
            report.cause, report.error = explained(resources, error)
            report.behind = max(report.behind, run_slice["stop"] - run_slice["start"] - self._caught_up)
        elif failing:
            report.cause, report.error = failing[0].cause, failing[0].detail
        if not (error or causes[RunCause.BUSY]):
            report.read_until = as_time(self._read_until)
        with sparing_the_run():
            finished = self._run.state.runs.report(run_slice["run"], run_slice["start"], report, failing + self._listed)
            measure(resources, self._run.job, finished)

    def _failing(self) -> Iterator[Trouble]:
        now = clock.now()
        for key, (cause, reason) in self._calls.causes.items():
            match = self._calls.failures[key].removesuffix(f": {reason}")
            yield Trouble(key, match, cause, fit_to_keep(self._run.resources, reason), now)


def _element_of(match: Match, stream: str) -> Element | None:
    for role, element in match.items():
        if stream.startswith((stream_name(role, ""), listed_stream_name(role, ""))):
            return element
    return None
