"""The commands and their options, declared once for ``patterncache`` and ``airflow patterncache``."""

from __future__ import annotations

from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import Any, NamedTuple


class Option(NamedTuple):
    flags: tuple[str, ...]
    settings: dict[str, Any]


class Command(NamedTuple):
    name: str
    module: str
    """In ``cli.commands``; loaded only when the command runs. Its function has the command's name."""
    help: str
    options: tuple[Option, ...] = ()


def option(*flags: str, help: str, **settings: Any) -> Option:
    return Option(flags, {"help": help, **settings})


def switch(flag: str, help: str) -> Option:
    return option(flag, help=help, action="store_true")


def _number(lowest: int, highest: int) -> Callable[[str], int]:
    def parse(typed: str) -> int:
        digits = typed.replace(",", "").replace("_", "")
        if not digits.isdecimal() or not lowest <= int(digits) <= highest:
            raise ArgumentTypeError(f"'{typed}' is not a whole number from {lowest:,} to {highest:,}")
        return int(digits)

    return parse


DEFINITIONS = option("-d", "--definitions", metavar="PATH", help="file or folder (default: [patterncache] definitions)")
OUTPUT = option("-o", "--output", choices=["table", "json", "jsonl", "csv"], help="default: table")

_NAME = option("name", metavar="NAME", help="a pattern")
_ANY_NAME = option("name", metavar="NAME", nargs="?", help="a pattern (default: all)")
_MODE = option("--mode", choices=["auto", "read", "live"], default="auto", help="read: a build must exist")
_FROM_XML = option("--from-xml", metavar="FILE", help="ask an AF XML export in place of the server")
_PORT = _number(0, 65_535)
_SOURCE = (
    option("--database", metavar="PATH", help=r"such as '\\AF01\Water' (default: the only one)"),
    option("--conn-id", default="piwebapi_default", help="default: piwebapi_default"),
    _FROM_XML,
)

COMMANDS = (
    Command("demo", "serve", "Run the simulator, Airflow and the examples on this machine", (
        switch("--check", "run the examples to the end, print the counts and exit"),
        option("--home", metavar="FOLDER", help="keep Airflow's files here (default: a temporary folder)"),
        option("--port", type=_PORT, help="Airflow's port (default: 8080 if it is free)"),
    )),
    Command("simulate", "serve", "Serve a generated plant or an AF XML export as PI Web API", (
        option("--xml", metavar="FILE", help="an AF XML export"),
        option("--elements", type=_number(10, 5_000_000), metavar="N", help="the generated plant's size"),
        option("--port", type=_PORT, default=8765, help="default: 8765; 0 takes any free one"),
        option("--host", default="127.0.0.1", help="where to listen, for a container (default: 127.0.0.1)"),
        option("--login", metavar="USER:PASSWORD", help="require this Basic login"),
        option("--set", action="append", metavar="NAME=VALUE", help="a switch, such as request_latency=0.03"),
    )),
    Command("browse", "start", "Show a database's tree, its templates, or an element's attributes", (
        option("element", metavar="ELEMENT", nargs="?", help="start here (default: the database)"),
        option("--depth", type=_number(1, 20), default=2, help="levels of the tree (default: 2)"),
        switch("--templates", "list the templates with their attributes"),
        switch("--attributes", "list the element's attributes with their values"),
        *_SOURCE,
    )),
    Command("init", "start", "Write a loader DAG and a starter definition from what is in AF", (
        option("folder", metavar="FOLDER", nargs="?", default="dags", help="the DAGs folder (default: dags)"),
        *_SOURCE,
    )),
    Command("validate", "definitions", "Check the definitions, offline"),
    Command("schema", "definitions", "Print the JSON Schema of a definitions file"),
    Command("preview", "matches", "Print the count and the first matches, from the cache if there is one", (
        _NAME,
        option("--limit", type=_number(0, 10**9), default=10, metavar="N", help="default: 10"),
        switch("--live", "ask AF even if there is a cache"),
        _FROM_XML,
    )),
    Command("build", "matches", "Build a cache, without a scheduler", (
        _NAME,
        switch("--accept-removals", "publish even if the removal guard objects"),
    )),
    Command("matches", "matches", "Print every match", (_NAME, _MODE)),
    Command("export", "matches", "Write the flat rows to a file or a SQL table", (
        _NAME,
        option("path", metavar="FILE", nargs="?", help="a .csv, .jsonl or .parquet file"),
        option("--format", choices=["csv", "jsonl", "parquet"], help="default: by the file's ending"),
        option("--table", help="a table, as NAME or SCHEMA.NAME"),
        option("--conn-id", help="the connection to the table's database"),
        _MODE,
    )),
    Command("changes", "consumers", "Print one page of the net changes since a consumer's bookmark", (
        _NAME,
        option("--consumer", required=True, help="whose bookmark"),
        option("--limit", type=_number(1, 100_000), default=100_000, metavar="N", help="default: 100,000"),
        switch("--ack", "move the bookmark once the page is printed"),
        switch("--resync", "start again from nothing"),
    )),
    Command("watermarks", "consumers", "List watermarks with their lag, reset them, or carry one over", (
        _NAME,
        option("--consumer", help="whose watermarks (default for listing: all)"),
        option("--frames", metavar="NAME", help="those of the pattern's pairs with these event frames"),
        option("--reset", nargs="+", metavar="KEY", help="forget these keys' watermarks, or 'all'"),
        option("--to", metavar="TIME", help="with --reset: set them to this time instead"),
        option("--carry", nargs=2, metavar=("OLD_KEY", "NEW_KEY"), help="to a replacement's match"),
    )),
    Command("status", "operate", "Show the caches' states, or one cache with its recent builds", (
        _ANY_NAME,
        switch("--check", "exit with 1 if a cache is in Error or overdue"),
    )),
    Command("why", "investigate", "Say why an element is or is not matched", (
        _NAME,
        option("element", metavar="ELEMENT", help="a GUID, a full path, or a path from the database root"),
        _FROM_XML,
    )),
    Command("diff", "investigate", "Show what a rebuild would add, remove and change", (
        _NAME,
        _FROM_XML,
        option("--base", metavar="PATH", help="compare with these definitions in place of the cache"),
    )),
    Command("explain", "investigate", "Print the requests that a build sends", (_NAME,)),
    Command("doctor", "doctor", "Check the definitions, connections, logins, store and executor"),
    Command("purge", "operate", "Delete the builds that no reader needs. Watermarks stay", (_ANY_NAME,)),
    Command("db", "operate", "Upgrade the store to this release's format", (
        option("action", choices=["upgrade"], help="safe to run twice, or twice at once"),
    )),
)  # fmt: skip
