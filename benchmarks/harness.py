"""A simulator in a process of its own, and each piece of work in a fresh fork, timed and weighed."""

import gc
import json
import multiprocessing
import os
import re
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

# Imported before any clock starts, as they are in a task by the time that it runs.
import airflow_provider_patterncache.consuming.consume  # noqa: F401
from airflow_provider_patterncache import Pattern, PatternCacheHook
from airflow_provider_patterncache.simulator import Behaviour, Plant, Simulator
from airflow_provider_patterncache.store.store import close_stores

DATABASE = r"\\AF01\Water"
ITEM_SECONDS = 0.0001
HOOK = PatternCacheHook()
_FORK = multiprocessing.get_context("fork")


def pattern(roles: dict[str, Any], name: str = "bench", **settings: Any) -> Pattern:
    return Pattern(name=name, database=DATABASE, roles=roles, cache={"every": "6h"}, **settings)


def pump_weather(**pump: Any) -> dict[str, Any]:
    return {
        "site": {"template": "Site"},
        "station": {"child_of": "site", "template": "Weather Station"},
        "pump": {"under": "site", "template": "Pump", **pump},
    }


class Server:
    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self.url: str = pipe.recv()

    def call(self, action: Callable[..., Any], *arguments: Any) -> Any:
        self._pipe.send((action, arguments))
        return self._pipe.recv()

    def costs(self, request_seconds: float, item_seconds: float = ITEM_SECONDS) -> None:
        self.call(_set_costs, request_seconds, item_seconds)

    def warm(self, work: Callable[[], object]) -> None:
        """Do the work at no cost, so that the simulator has its listings sorted; then set the usual costs."""
        self.costs(0, 0)
        measure(work)
        self.costs(0.03)


def _set_costs(simulator: Simulator, request_seconds: float, item_seconds: float) -> None:
    simulator.behaviour = Behaviour(request_latency=request_seconds, item_latency=item_seconds)


def _totals(simulator: Simulator) -> tuple[int, int, float]:
    return simulator.stats.requests, simulator.stats.bytes_sent, time.process_time()


def _serve(make: Callable[[], Plant], pipe: Connection) -> None:
    gc.disable()  # a pass over a million elements would stall every request
    with Simulator(make()) as simulator:
        pipe.send(simulator.url)
        while True:
            action, arguments = pipe.recv()
            pipe.send(action(simulator, *arguments))


@contextmanager
def serving(make: Callable[[], Plant]) -> Iterator[Server]:
    ours, theirs = _FORK.Pipe()
    process = _FORK.Process(target=_serve, args=(make, theirs), daemon=True)
    process.start()
    try:
        server = Server(ours)
        os.environ["AIRFLOW_CONN_PIWEBAPI_DEFAULT"] = json.dumps({"conn_type": "piwebapi", "host": server.url})
        new_store()
        yield server
    finally:
        process.kill()


def new_store(connection: dict[str, Any] | None = None) -> None:
    """Set up an empty store, on SQLite unless a connection is given."""
    on_disk = {"conn_type": "sqlite", "host": f"{os.environ['AIRFLOW_HOME']}/{secrets.token_hex(4)}.db"}
    os.environ["AIRFLOW_CONN_STORE"] = json.dumps(connection or on_disk)
    os.environ["AIRFLOW__PATTERNCACHE__STORE_CONN_ID"] = "store"
    HOOK.get_conn().store.builds.current("none")
    close_stores()


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The most that the process grew by."""
    requests: int
    received: int
    simulator_cpu: float
    result: Any


def _kilobytes(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(
    work: Callable[[], Any],
    server: Server | None = None,
    *,
    repeats: int = 1,
    prepare: Callable[[], object] = list,
    finish: Callable[[Any], Any] = lambda result: result,
) -> Cost:
    """With repeats, the time is their median within one process. ``prepare`` and ``finish`` are not timed."""

    def in_child(pipe: Connection) -> None:
        gc.freeze()  # as Airflow's workers do before they fork a task
        prepare()
        Path("/proc/self/clear_refs").write_text("5")
        before, times = _kilobytes("VmRSS"), []
        for _ in range(repeats):
            started = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - started)
            result = finish(result)
        pipe.send((median(times), (_kilobytes("VmHWM") - before) / 1024, result))

    before = server.call(_totals) if server else (0, 0, 0)
    ours, theirs = _FORK.Pipe()
    child = _FORK.Process(target=in_child, args=[theirs])
    child.start()
    theirs.close()
    seconds, megabytes, result = ours.recv()
    child.join()
    requests, received, cpu = (b - a for a, b in zip(before, server.call(_totals) if server else before, strict=True))
    return Cost(seconds, megabytes, requests // repeats, received // repeats, cpu / repeats, result)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{0 if seconds >= 0.01 else 1}f} ms"


def table(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells) + " |", flush=True)


COSTS = ("Time", "AF requests", "AF MB", "Added memory", "Simulator CPU")


def costs(cost: Cost) -> tuple[object, ...]:
    megabytes = f"{cost.received / 1e6:.1f}", f"{cost.megabytes:.0f} MB"
    return duration(cost.seconds), cost.requests, *megabytes, f"{cost.simulator_cpu:.1f} s"


def times(slower: Cost, ours: Cost) -> str:
    ratio = slower.seconds / ours.seconds
    return f"{ratio:,.{0 if ratio >= 100 else 1}f}x"
