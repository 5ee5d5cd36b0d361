"""``replay`` and ``watermarks``."""

from __future__ import annotations

import logging
from argparse import Namespace
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.basics.wording import suggest, timestamp
from airflow_provider_patterncache.cli import inputs, ranges
from airflow_provider_patterncache.cli.output import Output
from airflow_provider_patterncache.consuming import replay as replaying
from airflow_provider_patterncache.consuming.load_job import LoadJob
from airflow_provider_patterncache.definitions.consumer import typed_time
from airflow_provider_patterncache.definitions.job import watermark_subject
from airflow_provider_patterncache.definitions.loading import Patterns
from airflow_provider_patterncache.definitions.pattern import Definition, Pattern
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.hooks.patterncache import PatternCacheHook
from airflow_provider_patterncache.store.store import Store
from airflow_provider_patterncache.store.watermarks import Watermarks

log = logging.getLogger(__name__)


def replay(args: Namespace, output: Output) -> None:
    patterns = inputs.definitions(args)
    pattern, span = patterns[args.name], ranges.typed_span(args)
    count = replaying.replay(
        inputs.resources(), pattern, args.consumer, _frames(args, patterns), span, ranges.criteria(args)
    )
    log.info("%d matches will get that range again on the next run of '%s'", count, args.consumer)


def watermarks(args: Namespace, output: Output) -> None:
    patterns, resources = inputs.definitions(args), inputs.resources()
    pattern, frames = patterns[args.name], _frames(args, patterns)
    changes = [flag for flag in (args.reset, args.carry, args.release, args.forget) if flag]
    if (args.to and not args.reset) or len(changes) > 1:
        raise ConfigurationError("give one of --carry, --release, --forget, or --reset with or without --to")
    known = resources.store.consumer_names(watermark_subject(pattern, frames))
    if changes and not args.consumer:
        raise ConfigurationError(f"say whose watermarks to change with --consumer{suggest('', known)}")
    chosen = [
        replaying.require_consumer(resources, pattern, name, frames).watermarks
        for name in ([args.consumer] if args.consumer else known)
    ]
    if not changes:
        output.rows(
            ("consumer", "key", "watermark", "lag_seconds", "match"), _listing(resources.store, args.name, chosen)
        )
        return
    (marks,) = chosen
    if args.release:
        marks.release()
        log.info("the next job that runs as '%s' takes it over", args.consumer)
    elif args.forget:
        replaying.consumer_state(resources, pattern, args.consumer, frames).forget()
        log.info("'%s' is forgotten; if it runs again, it reads from its 'start'", args.consumer)
    elif args.carry:
        if args.carry[1] not in (match.key for match in PatternCacheHook().matches(pattern)):
            raise ConfigurationError(f"no match of '{args.name}' has the key {args.carry[1]}")
        log.info("%s is now at %s", args.carry[1], timestamp(marks.carry_over(*args.carry)))
    else:
        to = typed_time("--to", args.to, clock.now()) if args.to else None
        if not (count := marks.reset(None if args.reset == ["all"] else args.reset, to)):
            raise ConfigurationError(f"consumer '{args.consumer}' has no such watermarks")
        log.info("reset %d watermarks", count)


def _frames(args: Namespace, patterns: Patterns) -> Definition | None:
    """Those that were named or, for a load, its own."""
    if args.frames:
        return patterns[args.frames]
    pattern = patterns[args.name]
    if isinstance(pattern, Pattern) and args.consumer in pattern.loads:
        return LoadJob.named(pattern, args.consumer, patterns.__getitem__).frames
    return None


def _listing(store: Store, pattern: str, chosen: list[Watermarks]) -> Iterator[tuple[Any, ...]]:
    """In the order of the current build, then those of matches that it does not have."""
    now, current = clock.now(), store.builds.current(pattern)
    for watermarks in chosen:
        marks = watermarks.get()

        def row(key: str, mark: datetime, match: str | None, consumer: str = watermarks.consumer) -> tuple[Any, ...]:
            return consumer, key, mark, round((now - mark).total_seconds()), match

        if current and (build := current.build).stored:
            for chunk in store.parts.chunks(build, range(build.chunks)):
                for match in chunk.matches(build.layout):
                    if match.key in marks:
                        yield row(match.key, marks.pop(match.key), str(match))
        yield from (row(key, mark, None) for key, mark in sorted(marks.items()))
