"""``build``, ``matches`` and ``preview``."""

from __future__ import annotations

import logging
from argparse import Namespace
from collections.abc import Sequence
from itertools import islice

from airflow_provider_patterncache.caching.building import build_whole
from airflow_provider_patterncache.caching.read import read, read_live
from airflow_provider_patterncache.caching.serving import Mode, standing
from airflow_provider_patterncache.caching.status import history_row
from airflow_provider_patterncache.cli import inputs
from airflow_provider_patterncache.cli.output import Output
from airflow_provider_patterncache.cli.progress import progress_bar
from airflow_provider_patterncache.definitions.frames import TimeFramePattern
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.matching.columns import Column
from airflow_provider_patterncache.matching.frame_rows import FRAME_ID, frame_columns, frame_row
from airflow_provider_patterncache.resources import Resources

log = logging.getLogger(__name__)


def build(args: Namespace, output: Output) -> None:
    pattern = inputs.named_pattern(args)
    with progress_bar(f"{pattern.name}: searching AF") as show:

        def progress(done: int, total: int) -> None:
            show(f"{pattern.name}: storing", done / total if total else 1)

        built = build_whole(inputs.resources(), pattern, accept_removals=args.accept_removals, progress=progress)
    brief = ("pattern", "build_id", "matches", "added", "removed", "changed", "seconds", "requests")
    output.records([{"pattern": pattern.name, **history_row(built, built.built_at)}], brief)


def matches(args: Namespace, output: Output) -> None:
    with read(inputs.resources(), inputs.named_pattern(args), args.mode) as found:
        output.rows(found.layout.columns, found.tuples(), readable(found.layout.columns))


def preview(args: Namespace, output: Output) -> None:
    pattern = inputs.definitions(args)[args.name]
    with inputs.resources_for(args.from_xml, pattern.database, pattern.conn_id) as resources:
        if isinstance(pattern, TimeFramePattern):
            _preview_frames(resources, pattern, args, output)
        else:
            _preview_matches(resources, pattern, args, output)


def _preview_matches(resources: Resources, pattern: Pattern, args: Namespace, output: Output) -> None:
    if args.start or args.end:
        raise ConfigurationError("matches have no times, so --from and --to are only for event frames")
    # A look should not set off an on-demand build.
    unbuilt = not args.from_xml and pattern.settings.mode == "on_demand" and standing(resources, pattern).fault
    mode: Mode = "live" if args.live or unbuilt else "auto"
    with read_live(resources, pattern) if args.from_xml else read(resources, pattern, mode) as found:
        _say_count(output, len(found), "match", "matches")
        output.rows(found.layout.columns, islice(found.tuples(), args.limit), readable(found.layout.columns))


def _preview_frames(resources: Resources, pattern: TimeFramePattern, args: Namespace, output: Output) -> None:
    from airflow_provider_patterncache.consuming.frame_search import recent_frames

    frames = recent_frames(resources, pattern, args.start, args.end)
    _say_count(output, len(frames), "event frame", "event frames")
    columns = list(frame_columns(frames, pattern.frames.attributes))
    rows = ([row.get(name) for name in columns] for row in map(frame_row, frames[: args.limit]))
    output.rows(columns, rows, [name for name in columns if name != FRAME_ID])


def _say_count(output: Output, count: int, one: str, several: str) -> None:
    (output.text if output.for_people else log.info)(f"{count} {one if count == 1 else several}")


def readable(columns: Sequence[str]) -> list[str]:
    """The columns of a flat row that mean something to a person."""
    return [name for name in columns if Column.parse(name).is_readable and name != "replaced_by"]
