"""Exporting a pattern's flat rows to a destination that Airflow's connections name."""

# Arrow is slow to load and a text file does not need it, so the functions import what does.

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from pydantic import ValidationError

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.caching.read import Matches, read, read_leased
from airflow_provider_patterncache.caching.serving import Mode
from airflow_provider_patterncache.definitions.frames import TimeFramePattern
from airflow_provider_patterncache.definitions.pattern import Definition, Pattern
from airflow_provider_patterncache.definitions.target import Target
from airflow_provider_patterncache.environment.sinks import open_file, open_sink
from airflow_provider_patterncache.exceptions import BuildPurgedError, ConfigurationError
from airflow_provider_patterncache.matching.columns import Columns
from airflow_provider_patterncache.matching.frame_rows import frame_columns
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.sinks.files import File, file_format, write_tables, write_text
from airflow_provider_patterncache.sinks.sink import EXPORT, Shape, Sink
from airflow_provider_patterncache.sinks.turns import turn

if TYPE_CHECKING:
    import pyarrow as pa

log = logging.getLogger(__name__)


class Export(NamedTuple):
    """Where the rows go and, for event frames, from which time they are."""

    path: str | None = None
    format: str | None = None
    conn_id: str | None = None
    table: str | None = None
    delta: str | None = None
    history: bool = False
    start: datetime | timedelta | str | None = None
    end: datetime | timedelta | str | None = None


def export(resources: Resources, subject: Definition | str, mode: Mode, wanted: Export) -> int:
    """
    Returns how many rows it wrote or, for a history, added.

    :param subject: A pattern, or the id of one build.
    """
    if sum(map(bool, (wanted.path, wanted.table, wanted.delta))) != 1 or (wanted.table and not wanted.conn_id):
        raise ConfigurationError("an export needs either a path, or a table and its connection, or a Delta table")
    if isinstance(subject, TimeFramePattern):
        return _export_frames(resources, subject, wanted)
    if wanted.start or wanted.end:
        raise ConfigurationError("matches have no times, so a start or an end is only for event frames")
    pattern_or_id = subject if isinstance(subject, str) else subject.require_assets()
    if wanted.path:
        if wanted.history:
            raise ConfigurationError("a history is kept in a SQL table or a Delta table, not in a file")
        file = open_file(wanted.path, wanted.conn_id)
        chosen = file_format(file, wanted.format)
        with read(resources, pattern_or_id, mode) as matches:
            return _to_file(matches, file, chosen)
    target = _target(wanted)
    with closing(open_sink(target, resources)) as sink:
        if wanted.history:
            count = _to_history(resources, pattern_or_id, mode, sink, target)
        else:
            with read(resources, pattern_or_id, mode) as matches:
                count = _to_table(matches, sink)
        sink.tidy()
    return count


def _export_frames(resources: Resources, pattern: TimeFramePattern, wanted: Export) -> int:
    from airflow_provider_patterncache.consuming.frame_search import recent_frames
    from airflow_provider_patterncache.sinks.flat import frame_table

    if wanted.history:
        raise ConfigurationError("a history is of builds, which event frames do not have; give the pattern a load")
    frames = recent_frames(resources, pattern, wanted.start, wanted.end)
    if wanted.path:
        rows = frame_table(frames, frame_columns(frames, pattern.frames.attributes))
        write_tables(open_file(wanted.path, wanted.conn_id), wanted.format, rows.schema, [rows])
    else:
        rows = frame_table(frames, frame_columns(frames))  # a table's column waits until AF has told its type
        with closing(open_sink(_target(wanted), resources)) as sink:
            _overwrite(sink, rows)
            sink.tidy()
    return len(frames)


def _target(wanted: Export) -> Target:
    try:
        return Target(table=wanted.table or None, delta=wanted.delta or None, conn_id=wanted.conn_id or None)
    except ValidationError as error:  # its own text would quote the address, which may hold a password
        raise ConfigurationError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def _to_file(matches: Matches, file: File, format: str) -> int:
    if format == "parquet":
        from airflow_provider_patterncache.sinks.flat import as_tables, schema_of

        schema = schema_of(matches.columns)
        write_tables(file, format, schema, as_tables(schema, matches.columns.cast(matches.tuples())))
    else:
        write_text(file, format, matches.layout.columns, matches.tuples())
    return len(matches)


def _to_table(matches: Matches, sink: Sink) -> int:
    from airflow_provider_patterncache.sinks.flat import as_tables, on_disk, schema_of

    schema = schema_of(matches.columns)
    with on_disk(schema, as_tables(schema, matches.columns.cast(matches.tuples()))) as rows:
        _overwrite(sink, rows)
    return len(matches)


def _overwrite(sink: Sink, rows: pa.Table) -> None:
    sink.overwrite(Shape(EXPORT, {}, rows.schema, identity=(), time=None, day=None), rows)


def _to_history(resources: Resources, pattern_or_id: Pattern | str, mode: Mode, sink: Sink, target: Target) -> int:
    from airflow_provider_patterncache.sinks.history import History

    store, added = resources.store, 0
    pattern = store.builds.get(pattern_or_id).built_from if isinstance(pattern_or_id, str) else pattern_or_id
    with turn(resources, f"the history of {pattern.name}") as lock, read(resources, pattern_or_id, mode) as newest:
        newest_at = newest.build.built_at if newest.build else clock.now()
        history = History(sink, pattern.name)
        history.open(newest.columns)
        for time, matches in _unrecorded(resources, pattern.name, history.changed_at, newest, newest_at):
            with matches:
                # The table has the newest types, and an earlier build's values are cast to those.
                built_from = matches.build.built_from if matches.build else pattern
                columns = Columns(built_from, matches.columns.types | newest.columns.types)
                lock.check()
                added += history.record(time, columns, matches.tuples())
        store.bookmarks.keep_builds_after(pattern.name, str(target), newest.build, newest_at)
    return added


def _unrecorded(
    resources: Resources, pattern: str, since: datetime | None, newest: Matches, newest_at: datetime
) -> Iterator[tuple[datetime, Matches]]:
    """The matches of each build that changed them after that time, and then the newest, each with its time."""
    store = resources.store
    for build in store.builds.published(pattern, since) if since else ():
        if not (build.changed and since and since < build.built_at < newest_at):
            continue
        if newest.build and build.id == newest.build.edition:  # the same rows, which have held since then
            newest_at = build.built_at
            break
        try:
            yield build.built_at, read_leased(resources, build, store.leases.take(build, is_read=False))
        except BuildPurgedError:
            log.warning("build %s has been purged, so the history shows its changes with a later one's", build.id)
    if since is None or since < newest_at:
        yield newest_at, newest
