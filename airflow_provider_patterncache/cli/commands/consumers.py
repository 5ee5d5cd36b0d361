"""``watermarks``."""

from __future__ import annotations

import logging
from argparse import Namespace
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.basics.times import parse_zoned_time
from airflow_provider_patterncache.basics.wording import suggest, timestamp
from airflow_provider_patterncache.cli import inputs
from airflow_provider_patterncache.cli.output import Output
from airflow_provider_patterncache.definitions.job import watermark_subject
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.hooks.patterncache import PatternCacheHook
from airflow_provider_patterncache.store.store import Store

log = logging.getLogger(__name__)


def watermarks(args: Namespace, output: Output) -> None:
    patterns, store = inputs.definitions(args), inputs.resources().store
    name = watermark_subject(patterns[args.name], patterns[args.frames] if args.frames else None)
    known = store.consumer_names(name)
    if args.consumer and args.consumer not in known:
        raise ConfigurationError(f"'{name}' has no consumer '{args.consumer}'{suggest(args.consumer, known)}")
    if (args.to and not args.reset) or (args.reset and args.carry):
        raise ConfigurationError("give --carry, or --reset with or without --to")
    if not (args.reset or args.carry):
        columns = ("consumer", "key", "watermark", "lag_seconds", "match")
        output.rows(columns, _listing(store, args.name, name, [args.consumer] if args.consumer else known))
        return
    if not args.consumer:
        raise ConfigurationError(f"say whose watermarks to change with --consumer{suggest('', known)}")
    marks = store.watermarks(name, args.consumer)
    if args.carry:
        if args.carry[1] not in (match.key for match in PatternCacheHook().matches(patterns[args.name])):
            raise ConfigurationError(f"no match of '{args.name}' has the key {args.carry[1]}")
        log.info("%s is now at %s", args.carry[1], timestamp(marks.carry_over(*args.carry)))
    elif count := marks.reset(None if args.reset == ["all"] else args.reset, _past_time(args.to) if args.to else None):
        log.info("reset %d watermarks", count)
    else:
        raise ConfigurationError(f"consumer '{args.consumer}' has no such watermarks")


def _past_time(typed: str) -> datetime:
    try:
        time = parse_zoned_time(typed)
    except ValueError as error:
        raise ConfigurationError(str(error)) from error
    if time > clock.now():
        raise ConfigurationError(f"'{typed}' is in the future, so values yet to come would be skipped")
    return time


def _listing(store: Store, pattern: str, subject: str, consumers: list[str]) -> Iterator[tuple[Any, ...]]:
    """In the order of the current build, then those of matches that it does not have."""
    now, current = clock.now(), store.builds.current(pattern)
    for consumer in consumers:
        marks = store.watermarks(subject, consumer).get()

        def row(key: str, mark: datetime, match: str | None, consumer: str = consumer) -> tuple[Any, ...]:
            return consumer, key, mark, round((now - mark).total_seconds()), match

        if current and (build := current.build).stored:
            for chunk in store.parts.chunks(build, range(build.chunks)):
                for match in chunk.matches(build.layout):
                    if match.key in marks:
                        yield row(match.key, marks.pop(match.key), str(match))
        yield from (row(key, mark, None) for key, mark in sorted(marks.items()))
