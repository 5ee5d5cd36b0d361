"""Kills, and a store that fails. After each: one whole build, no watermark lost, and a next build that works."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from multiprocessing import get_context

import pytest
import sqlalchemy as sa

from airflow_provider_patterncache import PatternCacheHook
from airflow_provider_patterncache.caching.building import plan, write_slice
from airflow_provider_patterncache.caching.publish import publish
from airflow_provider_patterncache.caching.status import statuses
from airflow_provider_patterncache.exceptions import Cause, LockLostError, NoBuildError, StoreError
from airflow_provider_patterncache.simulator import Behaviour, Fault, generate_plant
from airflow_provider_patterncache.store import sql, tables
from airflow_provider_patterncache.store.locks import LIFETIME
from airflow_provider_patterncache.store.parts import Kind
from airflow_provider_patterncache.store.records import Outcome
from airflow_provider_patterncache.store.store import close_stores
from tests.support.patterns import CACHED, names, pump_weather, pumps
from tests.support.processes import after_each_statement, die, in_process, lock_tried, run_until_killed
from tests.support.servers import Postgres, eventually

MARK = {"key": datetime(2020, 1, 1, tzinfo=UTC)}
ON_DEMAND = pumps({"mode": "on_demand"})


@pytest.fixture
def recovers(hook, plant):
    """Builds once. The function that it gives checks all that must hold after a fault."""

    def prepare():
        hook.build(pump_weather())
        hook.watermarks(pump_weather(), "lake").advance(MARK)
        before = list(hook.matches(pump_weather()))
        plant.rename("North", "Renamed")

        def check(published=False):
            after = list(hook.matches(pump_weather(), "live"))
            assert list(hook.matches(pump_weather(), "read")) == (after if published else before)
            assert hook.watermarks(pump_weather(), "lake").get() == MARK
            hook.build(pump_weather())
            assert list(hook.matches(pump_weather(), "read")) == after != before

        return check

    return prepare


def status(hook):
    (found,) = statuses(hook.get_conn(), None, lambda _: [])
    return found


@pytest.mark.parametrize(
    ("phase", "statement", "published"),
    [
        ("search", "INSERT INTO patterncache_parts", False),
        ("write", "INSERT INTO patterncache_parts", False),
        ("cutover", "INSERT INTO patterncache_parts", False),
        ("cutover", "UPDATE patterncache_caches SET build_id", False),
        ("cutover", "DELETE FROM patterncache_parts", True),
    ],
)
def test_kill_9_inside_a_transaction(both_stores, hook, recovers, travel, phase, statement, published):
    check = recovers()

    def build():
        resources, now_in = PatternCacheHook().get_conn(), ["search"]

        def strike(text):
            if now_in == [phase] and text.startswith(statement):
                die()

        after_each_statement(resources.store, strike)
        slices = plan(resources, pump_weather(), 2)
        now_in[0] = "write"
        for build_slice in slices:
            write_slice(resources, build_slice)
        now_in[0] = "cutover"
        publish(resources, slices[0]["build_id"])

    run_until_killed(build)
    if not published:
        assert status(hook).state == "Running"
        travel(minutes=11)
        assert status(hook).progress.startswith("stuck")
        travel(hours=1)
        assert (status(hook).state, status(hook).failure.cause, status(hook).latest.phase) == (
            "Error",
            "abandoned",
            phase,
        )
    check(published)


def test_a_locked_store(both_stores, hook, recovers, monkeypatch):
    monkeypatch.setattr(sql, "LOCK_WAIT_SECONDS", 1)
    check = recovers()
    with hook.get_conn().store.sql.write_cache("pump_weather"), pytest.raises(StoreError, match="lock"):
        hook.build(pump_weather())
    check()


def test_a_full_store(both_stores, hook, sim, recovers, store):
    check = recovers()
    engine = store.sql.engine
    if both_stores == "sqlite":
        sim.plant, plant = generate_plant(2, 500), sim.plant

        def cap(connection, *_):
            pages = connection.execute("PRAGMA page_count").fetchone()[0]
            connection.execute(f"PRAGMA max_page_count = {pages + 3}") if not capped else None
            capped.append(pages)

        capped = []
        sa.event.listen(engine, "checkout", cap)
    else:  # what PostgreSQL raises when its disk is full
        with store.sql.write() as connection:
            refuse = "BEGIN RAISE 'could not extend file: disk is full' USING ERRCODE = 'disk_full'; END"
            connection.exec_driver_sql(f"CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ {refuse} $$")
            connection.exec_driver_sql("CREATE TRIGGER t BEFORE INSERT ON patterncache_blobs EXECUTE FUNCTION f()")
    with pytest.raises(StoreError, match="full"):
        hook.build(pump_weather({**CACHED, "chunk_size": 500}))
    assert status(hook).failure.cause is Cause.STORE
    if both_stores == "sqlite":
        sim.plant = plant
        close_stores()
    else:
        with store.sql.write() as connection:
            connection.exec_driver_sql("DROP FUNCTION f CASCADE")
    check()


def test_postgresql_restarted_under_a_reader_and_a_build(hook, recovers, monkeypatch):
    with Postgres() as server:
        monkeypatch.setenv("AIRFLOW_CONN_PATTERNCACHE_TEST_STORE", json.dumps(server.new_database()))
        check = recovers()
        reader = hook.matches(pump_weather())
        next(reader)
        slices = plan(hook.get_conn(), pump_weather(), 2)
        server.stop()
        with pytest.raises(StoreError) as raised:
            write_slice(hook.get_conn(), slices[0])
        assert server.password not in str(raised.value)
        with pytest.raises(StoreError):  # and no falling back, to SQLite or to AF
            hook.matches(pump_weather())
        server.start()
        assert len(list(reader)) == 19
        check()


def test_a_file_that_is_not_a_store_is_named(hook, tmp_path, monkeypatch):
    (tmp_path / "notes.db").write_text("not a database, but long enough to be read as one " * 9)
    monkeypatch.setenv(
        "AIRFLOW_CONN_PATTERNCACHE_TEST_STORE", f"sqlite:///{str(tmp_path / 'notes.db').replace('/', '%2F')}"
    )
    with pytest.raises(StoreError, match=r"notes\.db.*not a database"):
        hook.build(pumps())


def searches(sim):
    return sum(request.path == "assetdatabases" for request in sim.log)


def read_on_demand():
    assert len(list(PatternCacheHook().matches(ON_DEMAND))) == 20


def test_of_8_first_readers_exactly_one_searches(both_stores, sim):
    sim.behaviour = Behaviour(request_latency=0.1)
    readers = [in_process(read_on_demand) for _ in range(8)]
    assert [(reader.join(60), reader.exitcode)[1] for reader in readers] == [0] * 8
    assert searches(sim) == 1


def test_a_killed_on_demand_builder_does_not_strand_the_rest(both_stores, sim, store, travel):
    sim.inject(Fault("stall", path="^assetdatabases", seconds=60))
    builder = in_process(read_on_demand)
    eventually(lambda: searches(sim))
    waiting = lock_tried(store)
    with ThreadPoolExecutor(3) as pool:
        readers = [pool.submit(read_on_demand) for _ in range(3)]
        assert waiting.wait(60)
        builder.kill()
        builder.join()
        travel(seconds=LIFETIME.total_seconds() + 1)
        for reader in readers:
            reader.result()
    assert searches(sim) == 2


def test_a_holder_that_was_cut_off_finds_that_its_lock_has_gone(store, travel):
    first = store.lock("name")
    with first.held():
        with store.lock("name").held() as taken:
            assert not taken
        travel(seconds=LIFETIME.total_seconds() + 1)
        first.check()  # nobody wanted it meanwhile
        travel(seconds=LIFETIME.total_seconds() + 1)
        with store.lock("name").held() as taken, pytest.raises(LockLostError):
            first.check()
        assert taken


def test_readers_that_waited_for_a_refused_login_do_not_try_it_again(hook, sim, connect, store):
    connect(login="user", password="wrong")
    waiting = lock_tried(store)
    sim.login, sim.before_request = ("user", "secret"), lambda _: waiting.wait(60)
    builder = in_process(read_on_demand)
    eventually(lambda: sim.stats.requests)
    with pytest.raises(NoBuildError, match="login was refused"):
        hook.matches(ON_DEMAND)
    builder.join()
    assert sim.stats.requests == 1


def test_8_readers_against_200_rebuilds_with_random_kills(both_stores, hook, plant, store, travel):
    rng, wanted, context = random.Random(5), pumps({**CACHED, "chunk_size": 4}), get_context("fork")
    stop, reads = context.Event(), context.Value("i", 0)
    site, other = plant.element(r"North\Site 001"), plant.element(r"South\Site 002")

    def stamp(generation):
        plant.rename(site, f"Site {generation}")
        plant.rename(other, f"Site {generation}")

    def read():
        while not stop.wait(0.1):
            found = list(PatternCacheHook().matches(wanted, "read"))
            assert len(set(names(found))) == 10
            assert (len(found), len({match["pump"].path.split("\\")[5] for match in found})) == (20, 1)
            with reads.get_lock():
                reads.value += 1

    def build_and_die():
        """After a random one of the statements between the build's first record and its cutover."""
        left = []

        def count_down(text):
            if text.startswith("INSERT INTO patterncache_builds"):
                left.extend(range(statements))
            elif left and (left.pop() == 0 or text.startswith("UPDATE patterncache_caches SET build_id")):
                die()

        own = PatternCacheHook()
        after_each_statement(own.get_conn().store, count_down)
        own.build(wanted)

    def size():
        logs = sa.select(tables.parts.c.digest).filter_by(kind=Kind.CHANGE_LOG)  # which outlive their builds
        with store.sql.read() as connection:
            return connection.scalar(sa.select(sa.func.count()).where(tables.blobs.c.digest.not_in(logs)))

    stamp(0)
    hook.build(wanted)
    readers, level, sizes = [in_process(read) for _ in range(8)], size(), []
    for generation in range(1, 201):
        stamp(generation)
        if generation % 8 == 0:
            statements = rng.randint(1, 80)
            run_until_killed(build_and_die)
            assert store.builds.history("pumps")[0].outcome is Outcome.RUNNING
        hook.build(wanted)
        sizes.append(size())
    stop.set()
    assert [(reader.join(60), reader.exitcode)[1] for reader in readers] == [0] * 8
    assert reads.value > 200
    assert max(sizes) <= level * 9  # at most each reader's build and the current one
    hook.build(wanted)
    assert size() == level
