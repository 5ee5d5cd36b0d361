"""The ``patterncache`` program. It imports Airflow only for the commands that need it."""

from __future__ import annotations

import argparse
import gc
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module

from airflow_provider_patterncache import __version__
from airflow_provider_patterncache.cli.declarations import COMMANDS
from airflow_provider_patterncache.cli.declarations.options import DEFINITIONS, OUTPUT, Command
from airflow_provider_patterncache.exceptions import PatternCacheError


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="patterncache", description="Caches of PI Asset Framework patterns.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for flags, settings in (DEFINITIONS, OUTPUT):
        parser.add_argument(*flags, **settings)
    for command in COMMANDS:
        own = commands.add_parser(command.name, help=command.help, description=command.help)
        own.set_defaults(command=command)
        for flags, settings in command.options:
            own.add_argument(*flags, **settings)
        for flags, settings in (DEFINITIONS, OUTPUT):
            own.add_argument(*flags, **settings, default=argparse.SUPPRESS)  # so they work on either side
    args = parser.parse_args(argv)
    return run(args.command, args)


def program() -> None:
    # Importing Airflow makes objects by the hundred thousand, and searching them for garbage adds half a second.
    gc.set_threshold(100_000)
    code = main()
    gc.freeze()
    sys.exit(code)


def run(command: Command, args: argparse.Namespace) -> int:
    """Run a command with only its data on standard output, and return the exit code."""
    from airflow_provider_patterncache.cli.output import Output

    output = Output(sys.stdout.buffer, args.output or "table")
    _log_to_standard_error()
    # As Airflow's own commands do, so that connections in its database are found too.
    os.environ.setdefault("_AIRFLOW_PROCESS_CONTEXT", "server")
    try:
        with redirect_stdout(sys.stderr):
            body = getattr(import_module(f"{__package__}.commands.{command.module}"), command.name)
            return int(body(args, output) or 0)
    except PatternCacheError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # the reader, such as head, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _log_to_standard_error() -> None:
    own = logging.getLogger(__name__.partition(".")[0])
    own.handlers, own.propagate = [logging.StreamHandler(sys.stderr)], False
    own.setLevel(logging.INFO)
    logging.getLogger("alembic").setLevel(logging.WARNING)
    for handler in logging.getLogger().handlers:  # under `airflow`, which logs to standard output
        if isinstance(handler, logging.StreamHandler) and handler.stream is sys.stdout:
            handler.setStream(sys.stderr)
