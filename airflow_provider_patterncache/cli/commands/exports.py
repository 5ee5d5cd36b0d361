"""``export`` and ``changes``."""

from __future__ import annotations

import logging
from argparse import Namespace

from airflow_provider_patterncache.caching.feed import read_changes
from airflow_provider_patterncache.cli import inputs
from airflow_provider_patterncache.cli.commands.matches import readable
from airflow_provider_patterncache.cli.output import Output
from airflow_provider_patterncache.environment.export import Export
from airflow_provider_patterncache.environment.export import export as write_export
from airflow_provider_patterncache.matching.changes import DatedChange
from airflow_provider_patterncache.matching.columns import Column, column_name

log = logging.getLogger(__name__)


def export(args: Namespace, output: Output) -> None:
    wanted = Export(*(getattr(args, name) for name in Export._fields))
    count = write_export(inputs.resources(), inputs.definitions(args)[args.name], args.mode, wanted)
    log.info("%s %d rows to %s", "added" if args.history else "wrote", count, args.path or args.table or args.delta)


def changes(args: Namespace, output: Output) -> None:
    pattern = inputs.named_pattern(args)
    page = read_changes(inputs.resources(), pattern, args.consumer, args.limit, resync=args.resync, peek=not args.ack)
    flat = [name for name in page.columns if Column.parse(name).role]

    def cells(change: DatedChange) -> list[object]:
        before = change.before.row() if change.before else {}
        return [*map(change.row().get, page.columns), change.built_at, *map(before.get, flat)]

    columns = [*page.columns, "built_at", *(column_name("before", name) for name in flat)]
    output.rows(columns, map(cells, page), readable(page.columns))
    if args.ack:
        page.acknowledge()
    moved = "the bookmark has moved" if args.ack else "pass --ack to move the bookmark"
    log.info("%d changes%s; %s", len(page), ", and more follow" if page.more else "", moved)
    if args.resync and args.ack and page.more:
        log.info("go on without --resync, which would start from nothing again")
