"""How a command is declared, and the options that several have."""

from __future__ import annotations

from argparse import ArgumentTypeError
from collections.abc import Callable
from datetime import timedelta
from typing import Any, NamedTuple

from airflow_provider_patterncache.basics.times import parse_duration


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


def number(lowest: int, highest: int) -> Callable[[str], int]:
    def parse(typed: str) -> int:
        digits = typed.replace(",", "").replace("_", "")
        if not digits.isdecimal() or not lowest <= int(digits) <= highest:
            raise ArgumentTypeError(f"'{typed}' is not a whole number from {lowest:,} to {highest:,}")
        return int(digits)

    return parse


def duration(typed: str) -> timedelta:
    try:
        return parse_duration(typed)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


DEFINITIONS = option("-d", "--definitions", metavar="PATH", help="file or folder (default: [patterncache] definitions)")
OUTPUT = option("-o", "--output", choices=["table", "json", "jsonl", "csv"], help="default: table")

NAME = option("name", metavar="NAME", help="a pattern")
ANY_NAME = option("name", metavar="NAME", nargs="?", help="a pattern (default: all)")
MODE = option("--mode", choices=["auto", "read", "live"], default="auto", help="read: a build must exist")
FROM_XML = option("--from-xml", metavar="FILE", help="ask an AF XML export in place of the server")
FRAME_TIMES = (
    option("--from", dest="start", metavar="TIME", help="for event frames (default: 7 days ago)"),
    option("--to", dest="end", metavar="TIME", help="for event frames (default: now)"),
)
PORT = number(0, 65_535)
WHICH_DATABASE = (
    option("--database", metavar="PATH", help=r"such as '\\AF01\Water' (default: the only one)"),
    option("--conn-id", default="piwebapi_default", help="default: piwebapi_default"),
    FROM_XML,
)
