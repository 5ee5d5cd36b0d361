"""The same work at a thousand, a hundred thousand and a million matches."""

from functools import partial

from airflow_provider_patterncache.simulator import Simulator, generate_plant
from benchmarks.builds import WANTED, build
from benchmarks.harness import DATABASE, HOOK, duration, measure, new_store, row, serving, table, times
from benchmarks.reads import first_match, read_all

PUMP = r"North\Site 001\Pump Hall\Pump 0077"


def _insert_first(simulator: Simulator) -> None:
    """Every later match moves along by one, so no chunk stays the same."""
    simulator.plant.add_element(r"North\Site 001\Pump Hall\Pump 0000", "Pump")


def _scan() -> int:
    path = rf"{DATABASE}\{PUMP}"
    return sum(1 for match in HOOK.matches(WANTED) if match["pump"].path == path)


def _feed() -> int:
    page = HOOK.changes(WANTED, "erp")
    page.acknowledge()
    return len(page)


def run(scale: int) -> None:
    results: dict[str, list[str]] = {}
    sizes = (1, 100 // scale, 1000 // scale)
    for sites in sizes:
        with serving(partial(generate_plant, sites, 1000)) as server:
            server.warm(partial(first_match, "live"))
            new_store()
            found = {"Build": measure(build), "Read all": measure(read_all)}
            found["First match"] = measure(first_match, repeats=21)
            found["Lookup"] = measure(lambda: len(HOOK.lookup(WANTED, pump=PUMP)), repeats=21)
            found["The same by a scan"] = measure(_scan)
            found["First page of changes"] = measure(_feed)
            server.call(_insert_first)
            server.warm(partial(first_match, "live"))
            found["Rebuild after an insert at the front"] = measure(build)
        for work, cost in found.items():
            results.setdefault(work, []).append(f"{duration(cost.seconds)}, {cost.megabytes:.0f} MB")
        results.setdefault("Scan against lookup", []).append(times(found["The same by a scan"], found["Lookup"]))
    table("By size: time and added memory", "Work", *(f"{sites * 1000:,} matches" for sites in sizes))
    for work, cells in results.items():
        row(work, *cells)
