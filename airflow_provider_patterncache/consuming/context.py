"""What one run of a consumer works with."""

from __future__ import annotations

from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.basics.slices import Slice
from airflow_provider_patterncache.consuming.cadence import Cadence
from airflow_provider_patterncache.definitions.job import Job
from airflow_provider_patterncache.definitions.reading import has_no_step
from airflow_provider_patterncache.planning.grid import grid_of
from airflow_provider_patterncache.planning.planner import Planner
from airflow_provider_patterncache.planning.spans import Span, nanoseconds
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.store.consumer import ConsumerStore


class Replay(NamedTuple):
    """A range that the person who triggered a run wants delivered again."""

    span: Span
    consumer: str | None = None
    """Which of the DAG's consumers, as ``pattern/name``. By default, all."""


class Occasion(NamedTuple):
    """Why a run takes place."""

    time: datetime
    again: Span | None = None
    """The data interval of a run that was cleared, or of a backfill."""
    is_backfill: bool = False
    """Then it delivers that interval, and moves no watermark."""
    replay: Replay | None = None
    cadence: Cadence | None = None
    """Of the run's DAG, if that goes by the clock."""


class RunSlice(Slice):
    """One mapped task's matches or, with no asset pattern, its frames."""

    until: str
    is_backfill: bool
    run: int
    """The number of the run's record."""


class RunContext:
    def __init__(self, resources: Resources, job: Job, until: datetime) -> None:
        self.resources, self.job = resources, job
        self.until = nanoseconds(until)
        self.look_back = None if job.look_back is None else nanoseconds(job.look_back)
        self.planner = Planner(
            self.until,
            grid_of(job.read),
            longest=nanoseconds(job.max_window) if job.max_window else None,
            whole_frames=job.takes_whole_frames,
            whole_windows=job.takes_whole_frames or has_no_step(job.read),
        )

    @cached_property
    def state(self) -> ConsumerStore:
        return state_of(self.resources, self.job)

    @property
    def start_from_now(self) -> int:
        """``start`` by the clock, as an old run that is cleared must not make it earlier."""
        return nanoseconds(self.job.start_before(clock.now() - self.job.lag))


def state_of(resources: Resources, job: Job) -> ConsumerStore:
    return resources.store.consumer(job.subject, job.consumer, of_frames=job.frames is not None)
