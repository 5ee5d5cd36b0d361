"""What a Delta table needs beyond the other sinks."""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest

from airflow_provider_patterncache.definitions.target import Target
from airflow_provider_patterncache.exceptions import ConfigurationError, ExportError
from airflow_provider_patterncache.sinks import delta
from tests.support.readings import RAW, ranges, readings
from tests.support.sinks import only

A, B = [("a", "flow")], [("b", "flow")]


def files(destination):
    return set(destination.open().file_uris())


@only("delta", "s3")
def test_only_files_with_rows_to_delete_are_rewritten(destination, sink):
    sink.prepare(RAW)
    sink.replace(readings(A, [0, 10, 1440]), ranges(A, 0, 1441))
    first, second = sorted(files(destination))
    assert [Path(file).parent.name for file in (first, second)] == ["day=2026-03-01", "day=2026-03-02"]
    sink.replace(readings(A + B, [5]), ranges(A + B, 1, 10))
    assert {first, second} < files(destination)
    sink.replace(readings(A, [10], add=1), ranges(A, 10, 11))
    assert {first, second} & files(destination) == {second}
    version = destination.open().version()
    assert not sink.replace(readings([], []), ranges(A, 20, 30))
    assert destination.open().version() == version


@only("delta", "s3")
def test_tidying_merges_small_files_and_then_deletes_the_old_ones(destination, sink, travel):
    sink.prepare(RAW)
    sink.tidy()
    for minute in (0, 1, 1440):
        sink.replace(readings(A, [minute]), ranges(A, minute, minute + 1))
    sink.tidy()
    assert Counter(Path(file).parent.name for file in files(destination)) == {"day=2026-03-01": 1, "day=2026-03-02": 1}
    assert len(destination.files(".parquet", "day=")) == 4  # a reader may still be on the old ones
    version = destination.open().version()
    sink.tidy()
    assert destination.open().version() == version

    expired = dict.fromkeys(["delta.deletedFileRetentionDuration", "delta.logRetentionDuration"], "interval 0 seconds")
    destination.open().alter.set_table_properties(expired)
    travel(days=1)
    sink.tidy()
    assert len(destination.files(".parquet", "day=")) == 2
    assert len(destination.files(".json", "_delta_log")) <= 2
    assert sorted(row["value"] for row in destination.read()) == [0, 1, 1440]


@only("delta")
def test_files_that_are_still_being_added_to_are_merged_once_there_are_many(destination, sink):
    sink.prepare(replace(RAW, day=None))
    counts = []
    for minute in range(delta.MOST_SMALL_FILES):
        sink.replace(readings(A, [minute]), ranges(A, minute, minute + 1))
        sink.tidy()
        counts.append(len(files(destination)))
    assert counts == [*range(1, delta.MOST_SMALL_FILES), 1]


@only("delta")
def test_a_writer_that_stalls_until_its_turn_has_lapsed_adds_nothing(destination, sink, sink_for, travel, monkeypatch):
    other, write = sink_for(destination), delta.write_deltalake
    assert sink.prepare(RAW) == other.prepare(RAW)

    def stall(*args, **kwargs):
        monkeypatch.setattr(delta, "write_deltalake", write)
        travel(minutes=1)
        other.replace(readings(A, [0]), ranges(A, 0, 1))
        write(*args, **kwargs)

    monkeypatch.setattr(delta, "write_deltalake", stall)
    with pytest.raises(ExportError, match="commit"):
        sink.replace(readings(A, [0]), ranges(A, 0, 1))
    assert len(destination.read()) == 1


@only("delta")
def test_each_stream_can_have_a_range_of_its_own(destination, sink):
    sink.prepare(RAW)
    streams = [[(str(number), "flow")] for number in range(1000)]
    own = pa.concat_tables(ranges(stream, minute, minute + 1) for minute, stream in enumerate(streams))
    for add in (0, 1):
        sink.replace(pa.concat_tables(readings(stream, [minute], add) for minute, stream in enumerate(streams)), own)
    assert sorted(row["value"] for row in destination.read()) == list(range(1, 1001))


@only("delta", "s3")
def test_a_folder_that_holds_anything_else_is_refused(destination, sink, sink_for):
    sink_for(destination.named("readings/inside")).prepare(RAW)
    with pytest.raises(ConfigurationError, match="holds other files, such as 'inside'"):
        sink.prepare(RAW)


@only("delta")
def test_someone_elses_table_is_refused(destination, sink):
    delta.write_deltalake(destination.target.delta, readings(A, [0]))
    with pytest.raises(ConfigurationError, match="lacks the 'patterncache' label"):
        sink.prepare(RAW)


@only("delta")
def test_without_the_package_the_extra_is_named(destination, sink_for, monkeypatch):
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(ConfigurationError, match=r"patterncache\[delta\]"):
        sink_for(destination)


@pytest.mark.parametrize(
    ("address", "message"),
    [("s4://lake/raw", "unknown kind of storage 's4'"), ("s3://key:hunter2@lake/raw", "keep credentials")],
)
def test_a_bad_address_is_refused(address, message):
    with pytest.raises(ValueError, match=message):
        Target(delta=address)
