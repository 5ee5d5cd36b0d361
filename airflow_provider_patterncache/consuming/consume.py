"""Calling a consumer's function for each window, and advancing the watermarks of those that succeed."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from more_itertools import chunked

from airflow_provider_patterncache.consuming.function import ConsumerFunction, LazyFunctionError
from airflow_provider_patterncache.consuming.pin import Share, close_frames, first_windows, pin
from airflow_provider_patterncache.definitions.job import Job
from airflow_provider_patterncache.exceptions import MatchesFailedError
from airflow_provider_patterncache.piwebapi.client import Client
from airflow_provider_patterncache.planning.window import Values, Window
from airflow_provider_patterncache.resources import Resources, open_client
from airflow_provider_patterncache.store.locks import Lock
from airflow_provider_patterncache.store.watermarks import CLAIMED_AT_A_TIME, Claim
from airflow_provider_patterncache.values.fetch import read_values

log = logging.getLogger(__name__)

_MOST_SECONDS_UNWRITTEN = 1.0
_SECONDS_BETWEEN_LOOKS = 0.5
_TRACEBACKS = 5


class Tally(NamedTuple):
    windows: int
    """Processed, with their watermarks advanced."""
    up_to_date: int


def consume(
    resources: Resources, job: Job, share: Share, function: Callable[..., object], extras: Mapping[str, Any]
) -> Tally:
    """
    Process one share. The function is given those of its parameters that it names, from ``extras`` too.

    :raises MatchesFailedError: at the end, if any window failed.
    """
    call = ConsumerFunction(function, job.per, extras)
    with open_client(resources, job.main, share["max_requests"]) as client:
        run = _Run(resources, job, client, call)
        waiting = run.process(first_windows(resources, job, share))
        give_up_at = time.monotonic() + job.wait.total_seconds()
        if waiting:
            log.info("waiting for %d windows that another run of '%s' has claimed", len(waiting), job.consumer)
        while waiting and time.monotonic() < give_up_at:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            waiting = run.process(waiting)
    for window in waiting:
        run.fail(window, "another run of this consumer is still working on it")
    log.info("processed %d windows; %d were up to date and %d failed", run.done, run.up_to_date, len(run.failures))
    if run.failures:
        raise MatchesFailedError(run.failures)
    return Tally(run.done, run.up_to_date)


def consume_whole(
    resources: Resources, job: Job, run_time: datetime, function: Callable[..., object], extras: Mapping[str, Any]
) -> Tally:
    """Pin, process and close in this process."""
    (share,) = pin(resources, job, run_time, most_tasks=1)
    tally = consume(resources, job, share, function, extras)
    close_frames(resources, job, share)
    return tally


class _Run:
    def __init__(self, resources: Resources, job: Job, client: Client, call: ConsumerFunction) -> None:
        self.done = self.up_to_date = 0
        self.failures: dict[str, str] = {}
        self._job, self._client, self._call = job, client, call
        self._store = resources.store
        self._marks = resources.store.watermarks(job.subject, job.consumer)
        self._unwritten: dict[str, datetime] = {}
        self._write_at = 0.0

    def process(self, first_windows: Iterable[Window]) -> list[Window]:
        """Work through them a chunk at a time, and return those that another run has claimed."""
        waiting, size = list[Window](), self._job.chunk_size
        for windows in chunked(first_windows, max(CLAIMED_AT_A_TIME, size)):
            group, lock = {window.key: window for window in windows}, self._store.lock()
            with lock.held():
                claims = self._marks.claim({key: window.start for key, window in group.items()}, lock.holder)
                waiting += (window for key, window in group.items() if key not in claims)
                due = [w for key, first in group.items() if key in claims and (w := self._due(first, claims[key]))]
                due += self._late_ends(group, claims, lock)
                self.up_to_date += len(claims) - len(due)
                try:
                    for chunk in chunked(due, size):
                        self._catch_up(chunk, lock)
                finally:
                    self._write(lock)
        return waiting

    def fail(self, window: Window, reason: str) -> None:
        self.failures[window.key] = f"{window}: {reason}"

    def _due(self, first: Window, claim: Claim) -> Window | None:
        if first.frame:
            start = first.start if claim.is_first else max(claim.start, first.frame.start)
            is_instant = claim.is_first and first.frame.end == first.frame.start == start == first.end
            return first._replace(start=start) if start < first.end or is_instant else None
        # Only a start that moves with the clock needs remembering.
        start = first.start if claim.is_first and not isinstance(self._job.start, timedelta) else claim.start
        return Window(start, first.end, first.match) if start < first.end else None

    def _late_ends(self, group: dict[str, Window], claims: dict[str, Claim], lock: Lock) -> list[Window]:
        """Without these, a consumer that read an open frame past what became its end would never see it closed."""
        ends = [
            first._replace(start=end, end=end, closing=True)
            for key, first in group.items()
            if key in claims and first.frame and (end := first.frame.end) and claims[key].start > end
        ]
        untold = self._marks.claim({window.key: window.end for window in ends}, lock.holder) if ends else {}
        return [window for window in ends if window.key in untold and untold[window.key].is_first]

    def _catch_up(self, due: list[Window], lock: Lock) -> None:
        longest = self._job.max_window
        while due:
            steps = [w._replace(end=min(w.end, w.start + longest)) if longest else w for w in due]
            self._call_for(steps, lock)
            due = [
                whole._replace(start=step.end)
                for whole, step in zip(due, steps, strict=True)
                if step.end < whole.end and step.key not in self.failures
            ]

    def _call_for(self, windows: list[Window], lock: Lock) -> None:
        values = None
        if self._call.wants_values:
            values = read_values(self._client, windows, self._job.attributes, allow_missing=self._job.allow_missing)
            for window in windows:
                if window.key in values.errors:
                    self.fail(window, values.errors[window.key])
            windows = values.windows
        if self._job.per == "match":
            for window in windows:
                self._attempt([window], values, lock)
        elif windows:
            self._attempt(windows, values, lock)

    def _attempt(self, windows: list[Window], values: Values | None, lock: Lock) -> None:
        lock.check()
        failed: Mapping[str, str] = {}
        try:
            self._call(windows, values)
        except LazyFunctionError:
            raise
        except Exception as error:
            keys = {window.key for window in windows}
            if isinstance(error, MatchesFailedError) and error.failures and error.failures.keys() <= keys:
                failed = error.failures  # the function says which of its chunk failed
            else:
                failed = dict.fromkeys(keys, f"{type(error).__name__}: {error}")
            log.error("failed for %s: %s", windows[0], error, exc_info=len(self.failures) < _TRACEBACKS)
        for window in windows:
            if (key := window.key) in failed:
                self.fail(window, failed[key])
            else:
                self._unwritten[key] = window.end
                self.done += 1
        if time.monotonic() >= self._write_at:
            self._write(lock)

    def _write(self, lock: Lock) -> None:
        """Calls that are quicker than a few writes share one. A crash repeats what is unwritten."""
        started = time.monotonic()
        if self._unwritten:
            self._marks.advance_claimed(self._unwritten, lock.holder)
            self._unwritten = {}
        self._write_at = time.monotonic() + min((time.monotonic() - started) * 4, _MOST_SECONDS_UNWRITTEN)
