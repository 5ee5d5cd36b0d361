"""Building through the Python API, beside the alternatives."""

from collections.abc import Callable
from functools import partial

import sqlalchemy as sa

from airflow_provider_patterncache.environment.connections import store_url
from airflow_provider_patterncache.simulator import generate_plant
from airflow_provider_patterncache.store.tables import blobs
from benchmarks import rivals
from benchmarks.harness import (
    COSTS,
    HOOK,
    Cost,
    Server,
    costs,
    measure,
    new_store,
    pattern,
    pump_weather,
    row,
    serving,
    table,
    times,
)

WANTED = pattern(pump_weather())


def build() -> int:
    return HOOK.build(WANTED).matches


def rival(script: Callable[..., int], url: str, **settings: bool) -> int:
    return script(url, sa.create_engine(store_url()), **settings)


def stored_bytes() -> int:
    with HOOK.get_conn().store.sql.read() as connection:
        return connection.scalar(sa.select(sa.func.sum(sa.func.length(blobs.c.data))))


def _middle_of_three(server: Server, before: Callable[[], object], work: Callable[[], int] = build) -> Cost:
    """Ours is partly bound by the CPU, so it feels a busy machine more than the scripts, which mostly wait."""
    return sorted((before(), measure(work, server))[1] for _ in range(3))[1]


def run(scale: int) -> None:
    table("Builds", "Work", "Request cost", "Matches", *COSTS, "Against ours")
    with serving(lambda: generate_plant(100 // scale, 1000)) as server:
        scripts = {
            "(b) careful script": partial(rival, rivals.careful_script, server.url),
            "(c) pi-web-sdk": partial(rival, rivals.published_client, server.url),
        }
        server.warm(lambda: [work() for work in (build, *scripts.values())])
        for milliseconds in (5, 150, 30):
            server.costs(milliseconds / 1000)
            ours = _middle_of_three(server, new_store)
            row("**ours**", f"{milliseconds} ms", ours.result, *costs(ours), "")
            for name, script in scripts.items():
                cost = measure(script, server)
                row(name, f"{milliseconds} ms", cost.result, *costs(cost), times(cost, ours))
        before = measure(stored_bytes).result
        pinned = partial(HOOK.matches, WANTED)  # so that purging the first build cannot hide any growth
        again = _middle_of_three(server, list, lambda: (pinned(), build())[1])
        grown = measure(stored_bytes).result - before
        row(f"ours, unchanged: {grown} new bytes", "30 ms", again.result, *costs(again), times(again, ours))
    with serving(lambda: generate_plant(2, 500 // scale)) as server:
        server.costs(0.03)
        ours = measure(build, server)
        row("**ours**", "30 ms", ours.result, *costs(ours), "")
        for name, skip in (("(a) walk, every element", False), ("(a) walk, skipping leaves", True)):
            cost = measure(partial(rival, rivals.walk, server.url, skip_leaves=skip), server)
            row(name, "30 ms", cost.result, *costs(cost), times(cost, ours))
