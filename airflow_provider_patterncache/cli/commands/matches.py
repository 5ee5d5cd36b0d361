"""``build``, ``matches`` and ``preview``."""

from __future__ import annotations

import logging
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from airflow_provider_patterncache.caching.building import Progress, build_whole
from airflow_provider_patterncache.caching.read import read, read_live
from airflow_provider_patterncache.caching.serving import Mode, standing
from airflow_provider_patterncache.caching.status import history_row
from airflow_provider_patterncache.cli import inputs
from airflow_provider_patterncache.cli.output import Output
from airflow_provider_patterncache.matching.columns import Column

log = logging.getLogger(__name__)


def build(args: Namespace, output: Output) -> None:
    pattern = inputs.named_pattern(args)
    with _progress_bar(pattern.name) as progress:
        built = build_whole(inputs.resources(), pattern, accept_removals=args.accept_removals, progress=progress)
    brief = ("pattern", "build_id", "matches", "added", "removed", "changed", "seconds", "requests")
    output.records([{"pattern": pattern.name, **history_row(built, built.built_at)}], brief)


def matches(args: Namespace, output: Output) -> None:
    with read(inputs.resources(), inputs.named_pattern(args), args.mode) as found:
        output.rows(found.layout.columns, found.tuples(), readable(found.layout.columns))


def preview(args: Namespace, output: Output) -> None:
    pattern = inputs.named_pattern(args)
    with inputs.resources_for(args.from_xml, pattern.database, pattern.conn_id) as resources:
        # A look should not set off an on-demand build.
        unbuilt = not args.from_xml and pattern.settings.mode == "on_demand" and standing(resources, pattern).fault
        mode: Mode = "live" if args.live or unbuilt else "auto"
        with read_live(resources, pattern) if args.from_xml else read(resources, pattern, mode) as found:
            count = f"{len(found)} {'match' if len(found) == 1 else 'matches'}"
            (output.text if output.for_people else log.info)(count)
            output.rows(found.layout.columns, islice(found.tuples(), args.limit), readable(found.layout.columns))


def readable(columns: Sequence[str]) -> list[str]:
    """The columns of a flat row that mean something to a person."""
    return [name for name in columns if Column.parse(name).is_readable and name != "replaced_by"]


@contextmanager
def _progress_bar(name: str) -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.TextColumn("{task.description}"), progress.BarColumn(), progress.MofNCompleteColumn())
    with progress.Progress(*columns, progress.TimeElapsedColumn(), console=Console(stderr=True)) as bar:
        task = bar.add_task(f"{name}: searching AF", total=None)

        def show(done: int, total: int) -> None:
            bar.update(task, description=f"{name}: storing", completed=done, total=total)
            if done == total:
                bar.stop()  # before publishing logs its lines

        yield show
