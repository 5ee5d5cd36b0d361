"""A consumer's failing matches and silent streams in words, with what to do."""

from __future__ import annotations

from airflow_provider_patterncache.exceptions import Cause, RunCause
from airflow_provider_patterncache.store.run_records import Trouble

FAILING_COLUMNS = ("key", "match", "cause", "reason", "since", "advice")
SILENT_COLUMNS = ("element", "stream", "last_value")

_ADVICE: dict[str, str] = {
    RunCause.STREAM: "Mend the attribute or its PI point, or leave it out of 'attributes'. It is filled in once back.",
    RunCause.FUNCTION: "Correct the function; the task's log has the traceback. The same windows then come again.",
    RunCause.BUSY: "Let the other run finish. To keep runs from overlapping, set max_active_runs=1.",
    RunCause.TABLE: "Check the table's connection, rights and space. The next run goes on where this one stopped.",
    RunCause.NO_BUILD: "Build the cache, or read with mode 'auto'.",
    Cause.UNREACHABLE: "Check that PI Web API is up, and that the workers can reach it. Nothing is lost meanwhile.",
    Cause.LOGIN_REFUSED: "Correct the login of the pattern's connection, or have the account unlocked.",
    Cause.MISCONFIGURED: "Correct the setting, the definition or the connection that the message names.",
    Cause.STORE: "Check the store's disk space and connection.",
    Cause.ABANDONED: "Look at the run in Airflow. The next run goes on where this one stopped.",
    Cause.UNEXPECTED: "Read the task's log, and report it if it is the provider's fault.",
}


def advice_for(cause: str) -> str:
    return _ADVICE.get(cause, "The pattern could not be resolved. Correct its definition, or AF, as the message says.")


def failing_row(match: Trouble) -> tuple[object, ...]:
    return *match, advice_for(match.cause or "")


def silent_row(stream: Trouble) -> tuple[object, ...]:
    return stream.place, stream.detail, stream.since
