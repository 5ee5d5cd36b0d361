"""Rows and ranges for a sink, with times as minutes after ``START``."""

from datetime import UTC, datetime, timedelta

import pyarrow as pa

from airflow_provider_patterncache.sinks.sink import Shape

START = datetime(2026, 3, 1, tzinfo=UTC)
_IDENTITY = {"element_id": pa.string(), "attribute": pa.string()}
_TIMES = {"time": pa.timestamp("us", "UTC"), "time_ns": pa.int64()}
RAW = Shape(
    owner="load pumps/raw",
    meaning={"read": "recorded"},
    schema=pa.schema({**_IDENTITY, **_TIMES, "value": pa.float64(), "text": pa.string(), "good": pa.bool_()}),
    identity=("element_id", "attribute"),
    time="time_ns",
    day="time",
)


def nanoseconds(time):
    return (time - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1) * 1000


def readings(streams, minutes, add=0):
    """A row for each stream and minute, whose value is the minute plus ``add``."""
    rows = []
    for element, attribute in streams:
        for minute in minutes:
            time = START + timedelta(minutes=minute)
            cells = (element, attribute, time, nanoseconds(time), minute + add, None, True)
            rows.append(dict(zip(RAW.schema.names, cells, strict=True)))
    return pa.Table.from_pylist(rows, RAW.schema)


def ranges(streams, start, end):
    bounds = {
        "start": nanoseconds(START + timedelta(minutes=start)),
        "end": nanoseconds(START + timedelta(minutes=end)),
    }
    rows = [{"element_id": element, "attribute": attribute, **bounds} for element, attribute in streams]
    return pa.Table.from_pylist(rows, pa.schema({**_IDENTITY, "start": pa.int64(), "end": pa.int64()}))
