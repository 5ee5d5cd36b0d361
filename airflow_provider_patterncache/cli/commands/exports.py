"""``export`` and ``changes``."""

from __future__ import annotations

import logging
from argparse import Namespace

from airflow_provider_patterncache.caching.feed import read_changes
from airflow_provider_patterncache.cli import inputs
from airflow_provider_patterncache.cli.commands.matches import readable
from airflow_provider_patterncache.cli.output import Output
from airflow_provider_patterncache.hooks.patterncache import PatternCacheHook

log = logging.getLogger(__name__)


def export(args: Namespace, output: Output) -> None:
    destination = {name: getattr(args, name) for name in ("path", "format", "conn_id", "table")}
    count = PatternCacheHook().export(inputs.named_pattern(args), mode=args.mode, **destination)
    log.info("wrote %d rows to %s", count, args.path or args.table)


def changes(args: Namespace, output: Output) -> None:
    pattern = inputs.named_pattern(args)
    page = read_changes(inputs.resources(), pattern, args.consumer, args.limit, resync=args.resync, peek=not args.ack)
    output.rows(page.columns, (list(map(change.row().get, page.columns)) for change in page), readable(page.columns))
    if args.ack:
        page.acknowledge()
    moved = "the bookmark has moved" if args.ack else "pass --ack to move the bookmark"
    log.info("%d changes%s; %s", len(page), ", and more follow" if page.more else "", moved)
