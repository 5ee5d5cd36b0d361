"""Loads, with the tables that Airflow's connections name."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.consuming.consume import Counts
from airflow_provider_patterncache.consuming.context import Occasion
from airflow_provider_patterncache.consuming.load import Loader, Progress
from airflow_provider_patterncache.consuming.load_job import LoadJob
from airflow_provider_patterncache.consuming.recording import failure_recorded
from airflow_provider_patterncache.environment.sinks import open_sink
from airflow_provider_patterncache.exceptions import MatchesFailedError
from airflow_provider_patterncache.resources import Resources


@contextmanager
def open_loader(resources: Resources, job: LoadJob) -> Iterator[Loader]:
    with failure_recorded(resources, job):
        sink = open_sink(job.load.to, resources)
    with closing(sink):
        yield Loader(resources, job, sink)


def load_whole(resources: Resources, job: LoadJob, progress: Progress | None = None) -> Counts:
    """One run, in this process."""
    with open_loader(resources, job) as loader:
        (run_slice,) = loader.pin(Occasion(clock.now()), most_tasks=1)
        try:
            counts = loader.write(run_slice, progress)
        except MatchesFailedError:
            loader.tidy()  # one dead stream must not let small files pile up
            raise
        loader.tidy()
    return counts
