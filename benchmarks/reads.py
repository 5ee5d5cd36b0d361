"""Reading matches, watermarks and values, on both stores."""

from collections import deque
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from itertools import count

import sqlalchemy as sa

from airflow_provider_patterncache import Window
from airflow_provider_patterncache.caching.read import Matches
from airflow_provider_patterncache.environment.connections import store_url
from airflow_provider_patterncache.simulator import generate_plant
from benchmarks import rivals
from benchmarks.builds import WANTED, build, rival
from benchmarks.harness import (
    COSTS,
    HOOK,
    Cost,
    Server,
    costs,
    duration,
    measure,
    new_store,
    pattern,
    pump_weather,
    row,
    serving,
    table,
    times,
)
from tests.support.servers import Postgres

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)


def read_all() -> int:
    return sum(1 for match in HOOK.matches(WANTED) if match["pump"].id)


def read_theirs() -> int:
    return sum(1 for match in rivals.read_rows(sa.create_engine(store_url())) if match["pump"]["Id"])


def for_each() -> int:
    return HOOK.for_each(WANTED, lambda match: None, consumer="each", start="1h").windows


def search_live() -> int:
    return len(HOOK.matches(WANTED, "live"))


def first_match(mode: str = "auto", server: Server | None = None, repeats: int = 1) -> Cost:
    def work() -> Matches:
        next(matches := HOOK.matches(WANTED, mode))
        return matches

    return measure(work, server, repeats=repeats, finish=Matches.close)


def run(scale: int) -> None:
    table("Reads", "Work", "Store", "Time", "AF requests", "Added memory", "Beside it")
    with serving(lambda: generate_plant(100 // scale, 1000)) as server, Postgres() as postgres:
        for store, connection in (("SQLite", None), ("PostgreSQL", postgres.new_database())):
            new_store(connection)
            _one_store(server, store)
    _values(scale)


def _one_store(server: Server, store: str) -> None:
    server.warm(lambda: (build(), rival(rivals.careful_script, server.url)))

    def show(work: str, cost: Cost, beside: str) -> None:
        row(work, store, duration(cost.seconds), cost.requests, f"{cost.megabytes:.0f} MB", beside)

    turns = [(measure(read_all, server, repeats=3), measure(read_theirs, repeats=3)) for _ in range(5)]
    ours, theirs = (sorted(side)[2] for side in zip(*turns, strict=True))
    show(f"All {ours.result:,} matches", ours, f"(b) takes {duration(theirs.seconds)}: {times(theirs, ours)}")
    show("All flat rows", measure(lambda: deque(HOOK.matches(WANTED).rows(), 0), server, repeats=3), "")
    live = first_match("live")
    for work, repeats in (("First match, in a new process", 1), ("First match, again", 21)):
        cost = first_match("auto", server, repeats)
        show(work, cost, f"live takes {duration(live.seconds)}: {times(live, cost)}")
    keys = cache(lambda: [match.key for match in HOOK.matches(WANTED)])
    marks, minutes = partial(HOOK.watermarks, WANTED, "lake"), count()
    for work, action in {
        "Advance every watermark": lambda: marks().advance(
            dict.fromkeys(keys(), NOON + timedelta(minutes=next(minutes)))
        ),
        "Get every watermark": lambda: len(marks().get(keys())),
    }.items():
        cost = measure(action, server, repeats=3, prepare=keys)
        show(work, cost, f"{ours.result / cost.seconds:,.0f} a second")
    for work in ("`for_each` with an empty function, first run", "`for_each`, next run"):
        cost = measure(for_each, server)
        show(work, cost, f"{cost.result / cost.seconds:,.0f} a second")


def _values(scale: int) -> None:
    table("Five minutes of values", "Work", "Matches", "Values", *COSTS, "Against ours")
    wanted, end = pattern(pump_weather(attributes={"flow": "Flow"})), NOON + timedelta(minutes=5, seconds=-1)
    with serving(lambda: generate_plant(1, 1000 // scale)) as server:
        server.warm(lambda: HOOK.build(wanted).matches)
        ours = measure(
            lambda: len(list(HOOK.values(wanted, [Window(NOON, end, m) for m in HOOK.matches(wanted)]))), server
        )
        row("**ours**", 1000 // scale, ours.result, *costs(ours), "")

        def singly() -> int:
            web_ids = [match["pump"].attributes["flow"].web_id for match in HOOK.matches(wanted)]
            return rivals.stream_by_stream(server.url, web_ids, NOON, end)

        theirs = measure(singly, server)
        row("One request per stream", 1000 // scale, theirs.result, *costs(theirs), times(theirs, ours))
