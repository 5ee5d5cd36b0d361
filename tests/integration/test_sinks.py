"""What every kind of table does alike."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from threading import Barrier

import pyarrow as pa
import pytest

from airflow_provider_patterncache.environment.sinks import open_sink
from airflow_provider_patterncache.exceptions import ConfigurationError
from tests.support.readings import RAW, START, nanoseconds, ranges, readings
from tests.support.sinks import only

NASTY = [
    "O'Neill ''x",
    'say "hi"',
    "100%s %(a)s :x ?",
    "a\\",
    "\\'",
    "\\.",
    "\\N",
    "one\r\ntwo",
    "/* 水 😀 */;--",
    "",
    "NULL",
]


def held(destination):
    return sorted((row["element_id"], row["attribute"], row["value"]) for row in destination.read())


def test_only_the_ranges_are_replaced(destination, sink):
    sink.prepare(RAW)
    streams = [("a", "flow"), ("a", "Flow"), ("b", "flow")]
    assert sink.replace(readings(streams, [0, 1, 2, 3]), ranges(streams, 0, 4))
    assert sink.replace(readings(streams[:1], [2, 2], add=10), ranges(streams[:1], 1, 3))
    assert sink.replace(readings([], []), ranges([("b", None)], 0, 3))
    assert not sink.replace(readings([], []), ranges([("b", None), ("c", "flow")], 0, 3))
    assert not sink.replace(readings([], []), ranges([], 0, 3))
    untouched = [("a", "Flow", value) for value in range(4)]
    assert held(destination) == [*untouched, *(("a", "flow", value) for value in (0, 3, 12, 12)), ("b", "flow", 3)]
    assert sink.replace(readings([], []), ranges([(None, "flow")], 0, 4))
    assert held(destination) == untouched


@pytest.mark.parametrize("column", ["time", "time_ns"])
@only("sqlite", "postgresql", "mariadb", "delta")
def test_a_range_is_exact_to_the_nanosecond(destination, sink, column):
    sink.prepare(replace(RAW, time=column))
    times = [START + timedelta(microseconds=number) for number in (1, 2, 3)]
    rows = {"element_id": ["a"] * 3, "attribute": ["flow"] * 3, "time": times, "time_ns": map(nanoseconds, times)}
    sink.replace(pa.table({name: list(cells) for name, cells in rows.items()}), ranges([("a", "flow")], 0, 1))
    bounds = {"start": [nanoseconds(times[0]) + 1], "end": [nanoseconds(times[1]) + 1]}
    assert sink.replace(readings([], []), pa.table({"element_id": ["a"], "attribute": ["flow"], **bounds}))
    assert sorted(row["time"] for row in destination.read()) == [times[0], times[2]]


def test_without_a_time_all_rows_of_an_identity_go(destination, sink):
    sink.prepare(replace(RAW, identity=("element_id",), time=None))
    sink.replace(readings([("a", "flow"), ("b", "flow")], [0, 2000]), pa.table({"element_id": ["a", "b"]}))
    sink.replace(readings([("a", "flow")], [5]), pa.table({"element_id": ["a"]}))
    assert held(destination) == [("a", "flow", 5), ("b", "flow", 0), ("b", "flow", 2000)]


@only("sqlite", "postgresql", "mariadb", "delta")
def test_each_type_comes_back_exactly(destination, sink):
    sink.prepare(RAW)
    time = datetime(1969, 12, 31, 23, 59, 59, 999_999, tzinfo=UTC)
    row = {"element_id": "a", "attribute": "flow", "time": time, "time_ns": -(2**53) - 1}
    rows = [
        {**row, "value": 0.1 + 0.2, "text": "x" * 70_000, "good": True},
        {**row, "value": -1.7e308, "text": "", "good": False},
        {**row, "value": None, "text": None, "good": None},
    ]
    sink.replace(pa.Table.from_pylist(rows, RAW.schema), ranges([("a", "flow")], -(10**8), 0))
    assert sorted(map(repr, ({**row, "time": row["time"] == time} for row in destination.read()))) == sorted(
        repr({**row, "time": True}) for row in rows
    )


@only("sqlite", "postgresql", "mariadb", "delta")
def test_text_stays_text_in_names_values_and_the_label(destination, sink_for):
    odd, column = destination.named('It\'s "100%"; -- :x'), "a \"b\" 'c' %s :d\\"
    shape = replace(RAW, owner="".join(NASTY), meaning={"\0": "".join(NASTY)})
    sink = sink_for(odd)
    assert sink.prepare(shape) == sink.prepare(replace(shape, schema=RAW.schema.append(pa.field(column, pa.string()))))
    texts = [*NASTY, "nul\0byte"]
    streams = [(text, text) for text in texts]
    rows = readings(streams, [0]).append_column(column, [texts])
    for some in (streams, streams):
        sink.replace(rows, ranges(some, 0, 1))
    if destination.kind == "postgresql":
        texts[-1] = "nul\ufffdbyte"
    assert sorted((row["element_id"], row[column]) for row in odd.read()) == sorted(zip(texts, texts, strict=True))


def test_columns_are_added_and_never_dropped(destination, sink):
    first = sink.prepare(RAW)
    sink.replace(readings([("a", "flow")], [0]), ranges([("a", "flow")], 0, 1))
    schema = RAW.schema.remove(RAW.schema.get_field_index("good")).append(pa.field("unit", pa.string()))
    assert sink.prepare(replace(RAW, schema=schema)) == first
    rows = readings([("a", "flow")], [1]).drop_columns("good").append_column("unit", [["l/s"]])
    sink.replace(rows, ranges([("a", "flow")], 1, 2))
    assert {(row["value"], row["good"], row["unit"]) for row in destination.read()} == {
        (0, True, None),
        (1, None, "l/s"),
    }
    destination.drop()
    assert sink.prepare(RAW) != first


@only("sqlite", "postgresql", "mariadb", "delta")
def test_another_owner_meaning_or_type_is_refused(destination, sink):
    sink.prepare(RAW)
    retyped = RAW.schema.set(RAW.schema.get_field_index("value"), pa.field("value", pa.string()))
    edits = {
        "belongs to load pumps/raw, not to load fans/raw; name another table": {"owner": "load fans/raw"},
        "step was 'not set' and is now '1 day'. Undo that edit": {"meaning": {**RAW.meaning, "step": "1 day"}},
        "identity was 'element_id, attribute, time_ns'": {"identity": ("element_id",)},
        "'value' is floating-point, but its values are now text. Change": {"schema": retyped},
    }
    for message, edit in edits.items():
        with pytest.raises(ConfigurationError, match=message):
            sink.prepare(replace(RAW, **edit))


def test_writers_that_start_together_on_the_same_range_hold_each_value_once(destination, hook):
    streams, together = [("a", "flow"), ("b", "flow")], Barrier(3)

    def write(_):
        with closing(open_sink(destination.target, hook.get_conn())) as sink:
            together.wait(30)
            table_id = sink.prepare(RAW)
            for minute in range(2):
                together.wait(30)
                sink.replace(readings(streams, [minute]), ranges(streams, minute, minute + 1))
            return table_id

    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(write, range(3)))) == 1
    assert held(destination) == [(*stream, minute) for stream in streams for minute in range(2)]
