"""Sinks that are down, full or frozen, and writers that are killed."""

import json
import os
import resource
import traceback
from contextlib import contextmanager
from dataclasses import replace

import pytest
import sqlalchemy as sa

from airflow_provider_patterncache.demo.airflow import free_port
from airflow_provider_patterncache.environment.connections import store_url
from airflow_provider_patterncache.exceptions import ConfigurationError, ExportError
from airflow_provider_patterncache.sinks import turns
from tests.support.processes import die, run_until_killed
from tests.support.readings import RAW, ranges, readings
from tests.support.servers import frozen_at
from tests.support.sinks import SQL_KINDS, DeltaFolder, only

A = [("a", "flow")]


def reconnect(monkeypatch, destination, **fields):
    monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", json.dumps({**destination.connection, **fields}))


def everything_said(raised):
    return "".join(traceback.format_exception(raised.value))


@contextmanager
def files_limited_to(size):
    """A disk that fills up, for this process."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@only("postgresql", "mariadb", "s3")
def test_a_server_that_is_down_is_named(destination, sink_for, monkeypatch):
    port = free_port()
    storage = {"endpoint_url": f"http://127.0.0.1:{port}", "storage_options": {"max_retries": 0}}
    reconnect(monkeypatch, destination, port=port, extra=storage if destination.kind == "s3" else {})
    with pytest.raises(ExportError, match=r"readings cannot be written: .*(refused|Can't connect)") as raised:
        sink_for(destination).prepare(RAW)
    assert destination.connection["password"] not in everything_said(raised)


@only("postgresql", "mariadb")
def test_a_refused_login_is_named_without_its_password(destination, sink_for, monkeypatch):
    # Servers quote the user, so this is a password that their messages really hold.
    reconnect(monkeypatch, destination, login=(password := "hunter2"), password=password)
    with pytest.raises(ExportError, match=r"password authentication failed|Access denied") as raised:
        sink_for(destination).prepare(RAW)
    assert password not in everything_said(raised)


@only("s3")
def test_a_refused_key_is_named_without_its_secret(destination, sink, s3):
    with s3.checking_keys(), pytest.raises(ExportError, match="403 Forbidden") as raised:
        sink.prepare(RAW)
    assert s3.secret not in everything_said(raised)


@only("s3")
def test_a_missing_bucket_is_named(destination, sink_for, s3):
    with pytest.raises(ExportError, match="its bucket or container does not exist"):
        sink_for(DeltaFolder("s3://missing/readings", s3)).prepare(RAW)


@only("sqlite", "delta")
def test_a_full_disk_loses_nothing(destination, sink):
    sink.prepare(RAW)
    sink.replace(readings(A, [0]), ranges(A, 0, 1))
    rows = readings(A, range(1000))
    rows = rows.drop_columns("text").append_column("text", [[os.urandom(2000).hex() for _ in range(1000)]])
    with files_limited_to(1_500_000), pytest.raises(ExportError, match=r"File too large|disk"):
        sink.replace(rows, ranges(A, 0, 1000))
    assert len(destination.read()) == 1


@only(*SQL_KINDS)
def test_a_writer_that_is_killed_before_its_commit_leaves_the_table_as_it_was(destination, sink, sink_for, travel):
    sink.prepare(RAW)
    sink.replace(readings(A, [0, 1]), ranges(A, 0, 2))

    def write():
        doomed = sink_for(destination)
        doomed.prepare(RAW)
        sa.event.listen(sa.Engine, "commit", lambda on: on.engine.url.database != store and die())
        doomed.replace(readings(A, [0, 1], add=10), ranges(A, 0, 2))

    store = store_url().database
    run_until_killed(write)
    assert sorted(row["value"] for row in destination.read()) == [0, 1]
    travel(minutes=1)  # past the life of a lock in the store
    sink.replace(readings(A, [0, 1], add=10), ranges(A, 0, 2))
    assert sorted(row["value"] for row in destination.read()) == [10, 11]


@only("postgresql")
def test_a_frozen_server_is_given_up_on(destination, sink_for, monkeypatch):
    monkeypatch.setattr(turns, "WAIT_SECONDS", 1)
    sink = sink_for(destination)
    sink.prepare(RAW)
    with frozen_at("DELETE"), pytest.raises(ExportError, match="has not answered for 1 seconds"):
        sink.replace(readings(A, [0]), ranges(A, 0, 1))
    sink.replace(readings(A, [0]), ranges(A, 0, 1))
    assert len(destination.read()) == 1


@only(*SQL_KINDS)
def test_someone_elses_table_is_refused(destination, sink):
    destination.query("CREATE TABLE readings (element_id text)")
    with pytest.raises(ConfigurationError, match="lacks the 'patterncache' label"):
        sink.prepare(RAW)


@only(*SQL_KINDS)
def test_a_missing_index_is_made_again(destination, sink):
    def indexes():
        return destination.run(lambda connection: sa.inspect(connection).get_indexes("readings"))

    sink.prepare(RAW)
    destination.query(f"DROP INDEX {indexes()[0]['name']}{' ON readings' * (destination.kind == 'mariadb')}")
    sink.prepare(RAW)
    assert [index["column_names"] for index in indexes()] == [["element_id", "attribute", "time_ns"]]


@only("postgresql")
def test_a_name_that_the_server_would_cut_short_is_refused(sink):
    with pytest.raises(ConfigurationError, match="too long"):
        sink.prepare(replace(RAW, schema=RAW.schema.append(RAW.schema.field("value").with_name("é" * 32))))
