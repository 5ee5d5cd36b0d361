"""Bringing a consumer's record up to date at the start of a run: its owner, its ``start`` and its server."""

from __future__ import annotations

import logging
import shlex
from datetime import datetime

from airflow_provider_patterncache.basics.wording import timestamp
from airflow_provider_patterncache.consuming.context import RunContext
from airflow_provider_patterncache.definitions.consumer import in_words
from airflow_provider_patterncache.definitions.job import Job
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.planning.spans import as_time, nanoseconds
from airflow_provider_patterncache.store.enrolment import Enrolment

log = logging.getLogger(__name__)


def take_name(run: RunContext, owner: str | None) -> None:
    """:raises ConfigurationError: another job has this consumer's name."""
    job = run.job
    holder = run.state.enrolment.take_name(owner, run.resources.origin.dag_id)
    if holder != owner:
        raise ConfigurationError(
            f"consumer '{job.consumer}' of '{job.subject}' belongs to {holder}, and two jobs with one name would "
            "each get only some of the values. Choose another name. Or, to take it over with its watermarks, run: "
            f"{_command('watermarks', job)} --release"
        )


def enrol(run: RunContext, *, is_backfill: bool) -> None:
    """This comes before AF is asked anything, so that an outage cannot move a relative ``start``."""
    job, enrolment = run.job, run.state.enrolment
    before = enrolment.get() or Enrolment()
    if before.start != in_words(job.start):
        is_edit = before.start is not None
        first_start = (
            run.start_from_now if is_edit or is_backfill else nanoseconds(job.start_before(as_time(run.until)))
        )
        enrolment.set_start(in_words(job.start), first_start, of_unread=is_edit or isinstance(job.start, datetime))
        if is_edit:
            _explain_edit(job, before, first_start)
    _follow_server(run, before)


def _explain_edit(job: Job, before: Enrolment, first_start: int) -> None:
    said = f"'start' was {before.start} and is now {in_words(job.start)}, for the matches with nothing read yet"
    if before.first_start is not None and first_start < before.first_start:
        times = f"--from {timestamp(as_time(first_start))} --to {in_words(as_time(before.first_start))}"
        log.warning("%s. For the others' earlier values, run: %s %s", said, _command("replay", job), times)
    else:
        to = timestamp(as_time(first_start))
        log.warning(
            "%s. To move the others there too, run: %s --reset all --to %s", said, _command("watermarks", job), to
        )


def _follow_server(run: RunContext, before: Enrolment) -> None:
    """A copy of a database has the same GUIDs, so only the address tells that its values are others."""
    main = run.job.main
    server = f"{run.resources.endpoint(main.conn_id).url} {main.database}".lower()
    if server == before.server:
        return
    replay = before.server is not None and run.look_back is not None
    run.state.enrolment.set_server(server, replay=replay)
    if before.server:
        what = "everything is read again from there" if replay else "with look_back=None, reading just goes on"
        log.warning("this consumer read %s, and now reads %s: %s", before.server, server, what)


def _command(name: str, job: Job) -> str:
    frames = f" --frames {job.frames.name}" if job.pattern and job.frames else ""
    return f"patterncache {name} {job.main.name} --consumer {shlex.quote(job.consumer)}{frames}"
