"""The same commands as ``airflow patterncache``."""

from __future__ import annotations

from argparse import Namespace
from functools import partial

from airflow.cli.cli_config import ActionCommand, Arg, GroupCommand

from airflow_provider_patterncache.cli.declarations import COMMANDS
from airflow_provider_patterncache.cli.declarations.options import DEFINITIONS, OUTPUT, Command
from airflow_provider_patterncache.cli.main import run


def get_commands() -> list[GroupCommand]:
    return [GroupCommand("patterncache", "Manage caches of PI Asset Framework patterns", list(map(_action, COMMANDS)))]


def _action(command: Command) -> ActionCommand:
    options = [Arg(flags, **settings) for flags, settings in (*command.options, DEFINITIONS, OUTPUT)]
    return ActionCommand(command.name, command.help, partial(_run, command), options)


def _run(command: Command, args: Namespace) -> None:
    if code := run(command, args):
        raise SystemExit(code)
