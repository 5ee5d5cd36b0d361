"""A load named ``t`` that starts on ``MONDAY``, run over days of a moved clock."""

from datetime import timedelta

import pytest

from airflow_provider_patterncache import MatchesFailedError, TimeFramePattern
from tests.support.patterns import DATABASE, MONDAY

BOTH = {"flow": "Flow", "head": "Head"}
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


def failing_runs(hook, frozen, pattern, count=1, **apart):
    for _ in range(count):
        with pytest.raises(MatchesFailedError):
            runs(hook, frozen, pattern, **apart)
