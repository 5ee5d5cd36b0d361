"""The same work at a thousand, a hundred thousand and a million matches."""

from functools import partial

from airflow_provider_patterncache import TimeFramePattern
from airflow_provider_patterncache.simulator import Simulator, generate_plant
from benchmarks.builds import WANTED, build
from benchmarks.harness import DATABASE, HOOK, Cost, Server, duration, measure, new_store, row, serving, table, times
from benchmarks.reads import first_match, for_each, read_all, search_live

PUMP = r"North\Site 001\Pump Hall\Pump 0077"


def _insert_first(simulator: Simulator) -> None:
    """Every later match moves along by one, so no chunk stays the same."""
    simulator.plant.add_element(r"North\Site 001\Pump Hall\Pump 0000", "Pump")


def _scan() -> int:
    path = rf"{DATABASE}\{PUMP}"
    return sum(1 for match in HOOK.matches(WANTED) if match["pump"].path == path)


def _all_changes() -> int:
    seen, more = 0, True
    while more:
        page = HOOK.changes(WANTED, "erp", limit=10_000)
        page.acknowledge()
        seen, more = seen + len(page), page.more
    return seen


def _for_each_frame() -> int:
    runs = TimeFramePattern(name="runs", database=DATABASE, frames={"template": "Pump Run"})
    settings = {"frames": runs, "referencing": "pump", "consumer": "report", "start": "1 day"}
    return HOOK.for_each(WANTED, lambda frame: None, **settings).windows


def _one_size(server: Server) -> dict[str, Cost]:
    server.warm(search_live)
    new_store()
    found = {
        "Build": measure(build),
        "Read all": measure(read_all),
        "First match": first_match(repeats=21),
        "Lookup": measure(lambda: len(HOOK.lookup(WANTED, pump=PUMP)), repeats=21),
        "The same by a scan": measure(_scan),
        "Every change, in pages of 10,000": measure(_all_changes),
        "`for_each`, first run": measure(for_each),
        "`for_each`, next run": measure(for_each),
        "`for_each` over event frames, 9 per 1,000 matches": measure(_for_each_frame),
    }
    server.call(_insert_first)
    server.warm(search_live)
    return found | {"Rebuild after an insert at the front": measure(build), "Its one change": measure(_all_changes)}


def run(scale: int) -> None:
    sizes, results = (1, 100 // scale, 1000 // scale), []
    for sites in sizes:
        with serving(partial(generate_plant, sites, 1000)) as server:
            results.append(_one_size(server))
    table("By size: time and added memory", "Work", *(f"{sites * 1000:,} matches" for sites in sizes))
    for work in results[0]:
        row(work, *(f"{duration(found[work].seconds)}, {found[work].megabytes:.0f} MB" for found in results))
    row("Scan against lookup", *(times(found["The same by a scan"], found["Lookup"]) for found in results))
