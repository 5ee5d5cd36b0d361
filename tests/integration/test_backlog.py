"""A backlog of any size is worked off in bounded memory, with progress saved as it goes."""

import json
import subprocess
import sys
from datetime import timedelta

import pytest

from airflow_provider_patterncache.simulator import Point
from tests.support.consumers import LAG, Table, flows, yard
from tests.support.patterns import MONDAY

# In a process of its own, as the simulator's memory would count too.
CONSUMER = """
import json, sys
import psutil
from airflow_provider_patterncache import PatternCacheHook
from tests.support.consumers import flows

hook, sizes = PatternCacheHook(), []
list(hook.matches(flows()))
before = psutil.Process().memory_info().rss
settings = {"consumer": "lake", "start": sys.argv[1], "per": "chunk"}
hook.for_each(flows(), lambda values: sizes.append(len(values.to_arrow())), **settings)
peak = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM")) * 1024
print(json.dumps({"values": sum(sizes), "largest": max(sizes), "megabytes": (peak - before) / 1e6}), file=sys.stderr)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize(("streams", "every", "start"), [(100, 1, "5 hours"), (1000, 60, "30 hours")])
def test_a_backlog_of_millions_adds_under_300_megabytes(sim, streams, every, start):
    yard(sim, streams, Point(around=80, every=every))
    done = subprocess.run([sys.executable, "-c", CONSUMER, start], capture_output=True, text=True, check=True)
    found = json.loads(done.stderr.splitlines()[-1])
    assert found["values"] == 1_800_000
    assert found["largest"] <= 300_000
    assert found["megabytes"] < 300


def test_a_run_that_is_stopped_in_a_backlog_keeps_what_it_did(hook, sim, frozen):
    yard(sim, 4, Point(around=80, every=1))
    ends = []

    def stop_at_the_second(windows, values):
        if ends:
            raise KeyboardInterrupt
        ends.extend(window.end for window in windows)

    with pytest.raises(KeyboardInterrupt):
        hook.for_each(flows(), stop_at_the_second, consumer="lake", start="1 day", per="chunk")
    assert sorted(hook.watermarks(flows(), "lake").get().values()) == sorted(ends)
    assert max(ends) < MONDAY - LAG


def test_fresh_data_comes_before_a_newcomers_backlog_and_before_revisions(hook, sim, frozen):
    (plant, (old, _)), table = yard(sim, flow=Point(around=80, every=600)), Table()
    start = MONDAY - timedelta(days=9)
    table.run(hook, flows(), start=start, max_window="1 day")
    plant.add_element(r"Site\A new pump", "Pump")
    hook.replay(flows(), "lake", start, MONDAY, pump=old.id)
    frozen(minutes=5)
    windows = table.run(hook, flows(), start=start, max_window="1 day")
    assert sum(window.start == MONDAY - LAG and not window.revised for window in windows[:3]) == 2
    assert [window.revised for window in windows] == [False] * 12 + [True] * 9
