"""``demo`` and ``simulate``, which run until they are stopped."""

from __future__ import annotations

import dataclasses
import json
import logging
import signal
import threading
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.cli import inputs
from airflow_provider_patterncache.cli.output import Output
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.simulator import Behaviour, Simulator, generate_plant, generate_plant_of

log = logging.getLogger(__name__)


def demo(args: Namespace, output: Output) -> int:
    from airflow_provider_patterncache.demo.examples import Count, running_examples

    _stop_like_ctrl_c()
    with running_examples(Path(args.home) if args.home else None, args.port) as examples:
        if args.check:
            counts = examples.check()
            output.rows(Count._fields, counts)
            return int(any(count.found != count.expected for count in counts))
        airflow = examples.airflow
        output.text(f"Airflow:   {airflow.url}\nLogin:     admin / {airflow.passwords['admin']}")
        output.text(f"Caches:    {airflow.url}/plugin/patterncache\nSimulator: {examples.simulator.url}")
        output.text(f"Tables:    {examples.warehouse}")
        log.info("Press Ctrl-C to stop it all.")
        with suppress(KeyboardInterrupt):
            airflow.wait_for("Ctrl-C", lambda: False, seconds=float("inf"))
    return 0


def simulate(args: Namespace, output: Output) -> None:
    if args.xml and args.elements:
        raise ConfigurationError("give --xml or --elements, not both")
    behaviour = _behaviour(args.set or [])
    user, _, password = (args.login or "").partition(":")
    if args.xml:
        plant = inputs.export_plant(args.xml)
    else:
        plant = generate_plant_of(args.elements) if args.elements else generate_plant()
    _stop_like_ctrl_c()
    with Simulator(plant, args.port, behaviour, (user, password) if user else None, host=args.host) as simulator:
        output.text(simulator.url)
        connection = json.dumps({"conn_type": "piwebapi", "host": simulator.url})
        log.info("Serving %s, with %d elements. Press Ctrl-C to stop. To use it:", plant.path, len(plant.elements))
        log.info("export AIRFLOW_CONN_PIWEBAPI_DEFAULT='%s'", connection)
        with suppress(KeyboardInterrupt):
            threading.Event().wait()


def _behaviour(settings: list[str]) -> Behaviour:
    known = [field.name for field in dataclasses.fields(Behaviour)]
    values = {}
    for name, _, typed in (setting.partition("=") for setting in settings):
        if name not in known:
            raise ConfigurationError(f"unknown switch '{name}'{suggest(name, known)}")
        try:
            values[name] = json.loads(typed)
        except ValueError:
            values[name] = typed
    try:
        return Behaviour(**values)
    except ValueError as error:
        raise ConfigurationError(str(error)) from error


def _stop_like_ctrl_c() -> None:
    # SIGINT too, which a shell ignores for a program that it starts in the background.
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
