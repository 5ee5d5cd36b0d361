"""Calling a consumer's function, and keeping the progress of the windows for which it returned."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from airflow_provider_patterncache.consuming.function import ConsumerFunction, LazyFunctionError
from airflow_provider_patterncache.consuming.tracks import Track
from airflow_provider_patterncache.exceptions import MatchesFailedError, RunCause, StoreError
from airflow_provider_patterncache.planning.spans import Span
from airflow_provider_patterncache.planning.window import Window
from airflow_provider_patterncache.store.claim import Claim
from airflow_provider_patterncache.store.locks import Lock

if TYPE_CHECKING:
    from airflow_provider_patterncache.values.values import Values

log = logging.getLogger(__name__)

_MOST_SECONDS_UNSAVED = 1.0
_TRACEBACKS = 5


class Hold:
    """A claim, for as long as its lock is held. Quick calls share one save, and a crash repeats what is unsaved."""

    def __init__(self, lock: Lock, claim: Claim) -> None:
        self.lock, self.claim = lock, claim
        self._save_at = 0.0

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Also save from a thread, so that what is done does not wait for the end of a slow call."""
        finished = threading.Event()

        def keep_saving() -> None:
            while not finished.wait(_MOST_SECONDS_UNSAVED):
                try:
                    self.claim.save()
                except StoreError as error:
                    log.warning("progress is not saved yet, because %s", error)

        threading.Thread(target=keep_saving, name="patterncache-saver", daemon=True).start()
        try:
            yield
        finally:
            finished.set()
            self.claim.save()

    def save_if_cheap(self) -> None:
        """At once, unless saving would then take more than a fifth of the time."""
        started = time.monotonic()
        if started >= self._save_at:
            self.claim.save()
            self._save_at = time.monotonic() + (time.monotonic() - started) * 4


class Calls:
    """One task's calls, and what has failed."""

    def __init__(self, function: ConsumerFunction) -> None:
        self.failures: dict[str, str] = {}
        self.causes: dict[str, tuple[RunCause, str]] = {}
        """By key, with the reason alone."""
        self.stopped: set[str] = set()
        """The failures that get no more windows in this run."""
        self.windows = self.revisions = self.values = 0
        self._function = function

    def fail(self, track: Track, reason: str, cause: RunCause = RunCause.STREAM) -> None:
        self.stopped.add(track.key)
        self.fail_at_the_end(track, reason, cause)

    def fail_at_the_end(self, track: Track, reason: str, cause: RunCause = RunCause.STREAM) -> None:
        self.causes[track.key] = cause, reason
        self.failures[track.key] = f"{track.window(Span(0, 0))}: {reason}"

    def call(self, tracks: list[Track], windows: list[Window], values: Values | None) -> None:
        """Those that it fails for are ``stopped`` afterwards."""
        failed: Mapping[str, str] = {}
        try:
            self._function(windows, values)
        except LazyFunctionError:
            raise
        except Exception as error:
            if self._function.fails_as_a_whole:
                raise
            keys = {track.key for track in tracks}
            if isinstance(error, MatchesFailedError) and error.failures and error.failures.keys() <= keys:
                failed = error.failures  # the function says which of its chunk failed
            else:
                failed = dict.fromkeys(keys, f"{type(error).__name__}: {error}")
            log.error("failed for %s: %s", windows[0], error, exc_info=len(self.failures) < _TRACEBACKS)
            for track in tracks:
                if track.key in failed:
                    self.fail(track, failed[track.key], RunCause.FUNCTION)
        self.windows += len(windows) - len(failed)
        for window, own in values.contents if values is not None else ():
            if not failed or window.key not in failed:
                self.values += sum(series.size for series in own)
        if windows[0].revised:
            self.revisions += len(windows) - len(failed)
