"""``values`` and ``load``."""

from __future__ import annotations

import logging
from argparse import Namespace
from collections.abc import Iterator, Sequence
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_patterncache.caching.read import lookup, read
from airflow_provider_patterncache.cli import inputs, ranges
from airflow_provider_patterncache.cli.output import Output
from airflow_provider_patterncache.cli.progress import progress_bar
from airflow_provider_patterncache.consuming.listing import read_range
from airflow_provider_patterncache.consuming.load_job import LoadJob
from airflow_provider_patterncache.definitions.job import checked_way
from airflow_provider_patterncache.definitions.reading import Recorded, TimeInState, Way
from airflow_provider_patterncache.environment.loads import load_whole
from airflow_provider_patterncache.environment.sinks import open_file
from airflow_provider_patterncache.exceptions import ConfigurationError, MatchesFailedError
from airflow_provider_patterncache.matching.columns import KEY, column_name
from airflow_provider_patterncache.matching.match import Match
from airflow_provider_patterncache.sinks.files import file_format, text_rows, write_tables
from airflow_provider_patterncache.sinks.flat import ARROW_TYPES
from airflow_provider_patterncache.values.streams import StreamChoice
from airflow_provider_patterncache.values.tables import SCHEMA, wide_columns
from airflow_provider_patterncache.values.values import Values

log = logging.getLogger(__name__)

_PATH = "path"


def values(args: Namespace, output: Output) -> None:
    pattern, resources, way = inputs.named_pattern(args), inputs.resources(), _way(args)
    span, file = ranges.typed_span(args), open_file(args.path) if args.path else None
    chosen = file_format(file, None) if file else None
    wanted = ranges.criteria(args)
    matches = lookup(resources, pattern, args.mode, wanted) if wanted else list(read(resources, pattern, args.mode))
    if not matches:
        raise ConfigurationError(f"'{pattern.name}' has no such match")
    choice = StreamChoice(matches[0].layout, args.attributes, way, allow_missing=args.allow_missing)
    schema = _wide_schema(matches, choice, way) if args.wide else SCHEMA.append(pa.field(_PATH, pa.string()))
    failed: list[MatchesFailedError] = []
    with progress_bar(pattern.name) as show:
        pieces = read_range(resources, pattern, matches, span, way, choice, lambda share: show(pattern.name, share))

        def tables() -> Iterator[pa.Table]:
            try:
                yield from (_wide(piece, schema) if args.wide else _long(piece) for piece in pieces)
            except MatchesFailedError as error:  # the other matches' values are still worth having
                failed.append(error)

        if file:
            write_tables(file, chosen, schema, tables())
        else:
            hidden = ("key", "frame_id", "element_id", "questionable", "substituted")
            brief = sorted(
                (name for name in schema.names if name not in hidden), key=lambda name: not name.endswith(_PATH)
            )
            output.rows(schema.names, chain.from_iterable(map(text_rows, tables())), brief)
    if failed:
        raise failed[0]


def load(args: Namespace, output: Output) -> None:
    patterns = inputs.definitions(args)
    job, rows = LoadJob.named(patterns[args.name], args.load, patterns.__getitem__), 0
    with progress_bar(f"{args.load}: starting") as show:

        def progress(written: int, share: float) -> None:
            nonlocal rows
            rows += written
            show(f"{args.load}: {rows:,} rows", share)

        counts = load_whole(inputs.resources(), job, progress)
    output.rows(("load", "table", "windows", "rows"), [(args.load, str(job.load.to), counts.windows, rows)])


def _way(args: Namespace) -> Way:
    given = {name: getattr(args, name) for name in ("step", "timezone", "of", "weighting", "per", "previous")}
    kind = args.read or ("summary" if args.of else "recorded")
    return checked_way({"kind": kind, **{name: value for name, value in given.items() if value}})


def _wide_schema(matches: Sequence[Match], choice: StreamChoice, way: Way) -> pa.Schema:
    if isinstance(way, Recorded | TimeInState):
        raise ConfigurationError("--wide needs --read interpolated or --read summary")
    paths = [(column_name(role, _PATH), pa.string()) for role in matches[0]]
    streams = [(name, ARROW_TYPES[kind]) for name, kind in wide_columns(choice.types(matches), way).items()]
    return pa.schema([SCHEMA.field(KEY), *paths, SCHEMA.field("time"), *streams])


def _wide(piece: Values, schema: pa.Schema) -> pa.Table:
    table, rows = piece.wide(), {window.key: window.match.row() for window in piece.windows if window.match}
    keys = table[KEY].to_pylist()
    columns = [
        table[name].cast(kind) if name in table.column_names else pa.array([rows[key].get(name) for key in keys], kind)
        for name, kind in zip(schema.names, schema.types, strict=True)
    ]
    return pa.table(columns, schema=schema)


def _long(piece: Values) -> pa.Table:
    """With each element's path, as a GUID tells a person nothing."""
    paths = {each.id: each.path for window in piece.windows if window.match for each in window.match.elements if each}
    table = piece.to_arrow()
    places = pc.index_in(table["element_id"], pa.array(list(paths), pa.string()))
    return table.append_column(_PATH, pa.array(list(paths.values()), pa.string()).take(places))
