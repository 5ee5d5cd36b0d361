"""A load named ``t`` that starts on ``MONDAY``, run over days of a moved clock."""

from datetime import timedelta

from airflow_provider_patterncache import TimeFramePattern
from tests.support.patterns import DATABASE, MONDAY

HOURLY = {"kind": "interpolated", "step": "1 hour"}
AVERAGE = {"kind": "summary", "of": ["average"]}
BATCHES = TimeFramePattern(name="batches", database=DATABASE, frames={"name": "Batch*"})


def at(**duration):
    return MONDAY + timedelta(**duration)


def load(destination, **settings):
    return {"t": {"every": "5 min", "start": MONDAY, "to": destination.target, **settings}}


def runs(hook, frozen, pattern, count=1, **apart):
    for _ in range(count):
        frozen(**apart)
        hook.load(pattern, "t", frames=BATCHES)


def column(destination, name, by="time"):
    return [row[name] for row in sorted(destination.read(), key=lambda row: row[by])]
