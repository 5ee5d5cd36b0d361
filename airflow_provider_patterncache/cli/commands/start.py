"""``browse`` and ``init``: from nothing to a first pattern."""

from __future__ import annotations

import json
import logging
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.cli import inputs
from airflow_provider_patterncache.cli.output import Output
from airflow_provider_patterncache.definitions.fields import database_path, split_database
from airflow_provider_patterncache.definitions.loading import definitions_schema
from airflow_provider_patterncache.diagnosis import browse as browsing
from airflow_provider_patterncache.diagnosis.starter import LOADER, starter_definition
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.matching.selection import typed_element
from airflow_provider_patterncache.piwebapi.client import Client
from airflow_provider_patterncache.piwebapi.database import AfDatabase, database_paths

log = logging.getLogger(__name__)


def browse(args: Namespace, output: Output) -> None:
    with _database(args) as database:
        start = typed_element(database, args.element) if args.element else None
        if args.templates:
            output.rows(browsing.TemplateRow._fields, browsing.templates(database))
        elif args.attributes:
            if start is None:
                raise ConfigurationError("--attributes needs an ELEMENT; --templates lists those of the templates")
            output.rows(browsing.AttributeRow._fields, browsing.attributes(database, start))
        elif output.for_people:
            output.text(start.path if start else database.path)
            for line in browsing.drawn(browsing.tree(database, start, args.depth, most=20)):
                output.text(line)
        else:
            branches = browsing.tree(database, start, args.depth, most=None)
            output.rows(
                ("path", "template", "id"), ((b.node.path, b.node.template or None, b.node.id) for b in branches)
            )


def init(args: Namespace, output: Output) -> None:
    loader, patterns = Path(args.folder, "pattern_caches.py"), Path(args.folder, "patterns")
    definition, schema = patterns / "starter.yaml", patterns / "patterns.schema.json"
    if definition.exists():
        raise ConfigurationError(f"{definition} exists already, and is left as it is; rename it first")
    with _database(args) as database:
        is_bare = args.database and not args.database.strip().startswith("\\")
        written = split_database(database.path)[1] if is_bare else database.path
        name, text = starter_definition(database, written, args.conn_id, schema.name)
    patterns.mkdir(parents=True, exist_ok=True)
    files = {definition: text, schema: json.dumps(definitions_schema(), indent=2) + "\n"}
    if not loader.exists():
        files = {loader: LOADER, **files}
    for path, content in files.items():
        path.write_text(content, encoding="utf-8")
        output.text(str(path))
    from_xml = f" --from-xml {args.from_xml}" if args.from_xml else ""
    log.info("Try it: patterncache preview %s -d %s%s", name, patterns, from_xml)


@contextmanager
def _database(args: Namespace) -> Iterator[AfDatabase]:
    try:
        path = args.database and database_path(args.database)
    except ValueError as error:
        raise ConfigurationError(f"{error}, in single quotes") from error
    with (
        inputs.resources_for(args.from_xml, path, args.conn_id) as resources,
        closing(Client(resources.endpoint(args.conn_id))) as client,
    ):
        if not path:
            found = database_paths(client)
            if len(found) != 1:
                raise ConfigurationError(f"name a database with --database{suggest('', found)}")
            path = found[0]
        yield AfDatabase(client, path)
