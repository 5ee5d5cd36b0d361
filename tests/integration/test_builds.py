"""Building, serving and purging, on both kinds of store."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from airflow_provider_patterncache.caching.building import plan, write_slice
from airflow_provider_patterncache.caching.publish import publish
from airflow_provider_patterncache.caching.status import statuses
from airflow_provider_patterncache.exceptions import (
    BuildOvertakenError,
    BuildPurgedError,
    Cause,
    ConfigurationError,
    DamagedBuildError,
    NoBuildError,
    NoMatchesError,
    PatternCacheError,
)
from airflow_provider_patterncache.operators.build import (
    PatternCacheBuildOperator,
    PatternCachePlanOperator,
    PatternCachePublishOperator,
)
from airflow_provider_patterncache.simulator import Fault
from airflow_provider_patterncache.store import tables
from airflow_provider_patterncache.store.records import Outcome
from tests.support.patterns import CACHED, names, pump, pump_weather, pumps

pytestmark = pytest.mark.usefixtures("both_stores")

LIVE_LINE = "no cached run; resolving against AF now (schedule the pattern to avoid this)"


def stored_bytes(store):
    with store.sql.read() as connection:
        return connection.scalar(sa.select(sa.func.sum(sa.func.length(tables.blobs.c.data))))


def write_all(hook, wanted):
    slices = plan(hook.get_conn(), wanted, 1024)
    for build_slice in slices:
        write_slice(hook.get_conn(), build_slice)
    return slices


def test_cached_matches_equal_live_ones_and_cost_no_request(hook, sim, logs):
    live = list(hook.matches(pump_weather()))
    assert logs.messages[-1] == LIVE_LINE
    build = hook.build(pump_weather())
    sim.reset_stats()
    assert list(hook.matches(pump_weather())) == live
    assert sim.stats.requests == 0
    line = rf"pattern \[pump_weather\] cached run \[{build.id}\]: \[20\] matches \(built \d{{4}}-.*\+00:00\)"
    assert re.fullmatch(line, logs.messages[-1])


def test_slices_give_the_same_build_without_repeating_the_search(hook, sim):
    slices = plan(hook.get_conn(), pump_weather(), 3)
    assert [build_slice["label"] for build_slice in slices] == ["matches 1-6", "matches 7-12", "matches 13-20"]
    sim.reset_stats()
    for build_slice in [*reversed(slices), slices[1]]:  # in any order, and one of them twice
        write_slice(hook.get_conn(), build_slice)
    assert not [request for request in sim.log if request.path.endswith("/elements")]
    publish(hook.get_conn(), slices[0]["build_id"])
    assert list(hook.matches(pump_weather(), "read")) == list(hook.matches(pump_weather(), "live"))


def test_the_report_counts_what_was_found_and_what_it_cost(hook, sim, plant):
    plant.delete_attribute(pump(3), "Flow")
    report = hook.build(pump_weather()).report
    assert report.elements == {"site": 2, "station": 2, "pump": 20}
    assert report.missing == {"pump__flow": 1, "pump__limit": 1}
    assert (report.requests, report.bytes) == (sim.stats.requests, sim.stats.bytes_sent)
    assert set(report.seconds) == {"search", "write", "cutover"}


def test_read_mode_needs_a_build_and_a_pattern_with_no_cache_is_always_live(hook, plant):
    with pytest.raises(NoBuildError, match="has not been built"):
        hook.matches(pumps(), "read")
    with pytest.raises(ConfigurationError, match="did you mean 'read'"):
        hook.matches(pumps(), "raed")
    hook.build(pumps())
    plant.delete(pump(1))
    assert (len(hook.matches(pumps())), len(hook.matches(pumps(cache=None)))) == (20, 19)


def test_an_unchanged_rebuild_stores_nothing_new_and_is_no_change(hook, store):
    first, size = hook.build(pump_weather()), stored_bytes(store)
    reading = hook.matches(pump_weather())
    second = hook.build(pump_weather())
    assert (first.changed, second.changed, stored_bytes(store)) == (True, False, size)
    assert not hook.build(pump_weather(cache={**CACHED, "chunk_size": 7})).changed
    assert len(list(reading)) == 20


def test_a_build_counts_what_was_added_removed_and_changed(hook, plant):
    plant.set_attribute(pump(4), "Flow|High", -1)
    hook.build(pump_weather())
    plant.add_element(pump(11), template="Pump")
    plant.delete(pump(1))
    plant.rename(pump(2), "Renamed")
    plant.set_attribute(pump(4), "Flow|High", -2)
    report = hook.build(pump_weather()).report
    assert (report.added, report.removed, report.changed, report.replacements) == (1, 1, 2, [])


def test_an_element_made_again_at_its_path_is_a_likely_replacement(hook, plant):
    hook.build(pumps())
    plant.delete(pump(1))
    plant.add_element(pump(1), template="Pump")
    report = hook.build(pumps()).report
    assert (report.added, report.removed) == (1, 1)
    assert re.search("Pump 0001.*likely replaced by k1", *report.replacements)


def test_an_edit_outdates_the_cache_until_the_next_build(hook, logs):
    hook.build(pumps())
    edited = pumps(name="Pump 0001")
    assert len(hook.matches(edited)) == 2
    assert "outdated: the pattern was edited" in logs.text
    with pytest.raises(NoBuildError, match="outdated"):
        hook.matches(edited, "read")
    assert len(hook.matches(pumps({**CACHED, "on_outdated": "use_cached"}, name="Pump 0001"))) == 20
    assert hook.matches(pumps({"cron": "0 3 * * *"}), "read").build
    assert hook.build(edited).report.removed == 18  # an edit is not held back
    assert len(hook.matches(edited, "read")) == 2


def test_another_login_outdates_the_cache_but_another_password_does_not(hook, connect):
    connect(login="first", password="a")
    hook.build(pumps())
    connect(login="first", password="b", page_size=7)
    assert hook.matches(pumps()).build
    connect(login="second", password="b")
    assert hook.matches(pumps()).build is None


def test_an_outdated_backfill_says_that_no_build_is_coming(hook, logs):
    hook.build(pumps({"mode": "backfill"}))
    hook.matches(pumps({"mode": "backfill"}, name="*1"))
    assert "no build is coming" in logs.text


def test_reordering_a_list_is_no_edit_but_reordering_aliases_is():
    assert pumps(name=["a", "b"]).fingerprint == pumps(name=["B", "a"]).fingerprint
    assert pumps(attributes={"a": "A", "b": "B"}).fingerprint != pumps(attributes={"b": "B", "a": "A"}).fingerprint


def test_a_new_key_says_how_many_watermarks_it_strands(hook):
    hook.build(pump_weather())
    hook.for_each(pump_weather(), lambda: None, consumer="lake", start="1h")
    assert hook.build(pump_weather(key=["pump"])).report.stranded == 20


def test_an_empty_build_is_published_only_if_allowed(hook):
    with pytest.raises(NoMatchesError):
        hook.build(pumps(name="None"))
    wanted = pumps(name="None", settings={"allow_empty": True})
    (only,) = write_all(hook, wanted)
    assert publish(hook.get_conn(), only["build_id"]).matches == 0
    assert list(hook.matches(wanted, "read")) == hook.lookup(wanted, pump="North") == []


@pytest.mark.parametrize(
    ("fault", "phase", "cause"),
    [
        (Fault("status", status=401, times=None), "search", Cause.LOGIN_REFUSED),
        (Fault("status", status=429, times=None), "search", Cause.UNREACHABLE),
        (Fault("html", status=502, path="Pump", times=None), "search", Cause.UNREACHABLE),
        (Fault("cut", path="streamsets", skip=1, times=None), "write", Cause.UNREACHABLE),
        (Fault("web_exception", path="/value", skip=1, times=None), "write", Cause.UNREACHABLE),
        (Fault("stall", path="Pump", seconds=2, times=None), "search", Cause.UNREACHABLE),
    ],
    ids=lambda value: getattr(value, "kind", None),
)
def test_a_failed_build_changes_nothing_names_its_cause_and_blocks_no_other(
    hook, sim, plant, store, connect, fault, phase, cause
):
    hook.build(pump_weather())
    before = list(hook.matches(pump_weather()))
    plant.add_element(pump(11), template="Pump")
    connect(retries=0, timeout=0.3 if fault.kind == "stall" else 60)
    sim.inject(fault)
    with pytest.raises(PatternCacheError):
        hook.build(pump_weather())
    failed = store.builds.history("pump_weather")[0]
    assert (failed.outcome, failed.phase, failed.cause) == (Outcome.FAILED, phase, cause)
    assert list(hook.matches(pump_weather())) == before
    sim.clear_faults()
    assert hook.build(pump_weather()).matches == 21


def test_a_slice_that_succeeds_on_its_retry_withdraws_its_failure(hook, sim, store):
    first, *rest = plan(hook.get_conn(), pump_weather(), 4)
    sim.inject(Fault("status", status=401))
    with pytest.raises(PatternCacheError):
        write_slice(hook.get_conn(), first)
    for build_slice in (first, *rest):
        write_slice(hook.get_conn(), build_slice)
    assert store.builds.get(first["build_id"]).outcome is Outcome.RUNNING
    assert publish(hook.get_conn(), first["build_id"]).error is None


def test_a_build_with_a_slice_missing_is_not_published(hook):
    first, *_ = plan(hook.get_conn(), pumps(), 4)
    write_slice(hook.get_conn(), first)
    with pytest.raises(DamagedBuildError, match="chunk 1 is missing"):
        publish(hook.get_conn(), first["build_id"])
    with pytest.raises(NoBuildError):
        hook.matches({"build_id": first["build_id"]})


def test_a_slice_or_publish_cleared_after_publishing_changes_nothing(hook, plant):
    slices = write_all(hook, pump_weather())
    built = publish(hook.get_conn(), slices[0]["build_id"])
    before = list(hook.matches(pump_weather()))
    plant.set_attribute(pump(1), "Flow|High", 1.0)
    write_slice(hook.get_conn(), slices[0])
    assert publish(hook.get_conn(), built.id) == built
    assert list(hook.matches(pump_weather())) == before


def test_of_two_builds_the_later_started_wins(hook, plant, store):
    older = write_all(hook, pumps())
    plant.delete(pump(1))
    newer = hook.build(pumps())
    for late in (
        lambda: publish(hook.get_conn(), older[0]["build_id"]),
        lambda: write_slice(hook.get_conn(), older[0]),
    ):
        with pytest.raises(BuildOvertakenError):
            late()
    assert hook.matches(pumps()).build.id == newer.id
    assert store.builds.get(older[0]["build_id"]).outcome is Outcome.OVERTAKEN


def test_builds_at_once_leave_the_latest_whole(hook, store):
    def build(_):
        try:
            return hook.build(pump_weather())
        except BuildOvertakenError:
            return None

    with ThreadPoolExecutor(6) as pool:
        assert any(list(pool.map(build, range(6))))
    assert hook.matches(pump_weather()).build == store.builds.history("pump_weather")[0]
    assert list(hook.matches(pump_weather())) == list(hook.matches(pump_weather(), "live"))


def test_an_edit_in_the_middle_of_a_build_leaves_it_whole_and_outdated(hook, tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW__PATTERNCACHE__DEFINITIONS", str(file := tmp_path / "p.yaml"))
    planned = pumps(attributes={"flow": "Flow"})

    def define(wanted):
        typed = wanted.model_dump(mode="json", exclude={"name"}, exclude_defaults=True)
        file.write_text(json.dumps({"patterns": {"pumps": typed}}))

    define(planned)
    slices = PatternCachePlanOperator(task_id="plan", pattern="pumps").execute({})
    for build_slice in slices:
        PatternCacheBuildOperator(task_id="build", pattern="pumps", build_slice=build_slice).execute({})
        define(pumps(attributes={"flow": "Rating"}))
    PatternCachePublishOperator(task_id="publish", pattern="pumps", slices=slices).execute({})
    assert list(hook.matches(planned, "read")) == list(hook.matches(planned, "live"))
    with pytest.raises(NoBuildError, match="outdated"):
        hook.matches("pumps", "read")


def test_a_connection_changed_in_the_middle_of_a_build_fails_it(hook, connect):
    slices = plan(hook.get_conn(), pump_weather(), 4)
    connect(login="other", password="x")
    with pytest.raises(ConfigurationError, match="changed since the plan"):
        write_slice(hook.get_conn(), slices[0])


def test_a_slow_reader_keeps_its_build_across_cutovers_and_purges(hook, plant, store, travel):
    first = hook.build(pumps({**CACHED, "chunk_size": 1}))
    expected = names(hook.matches(pumps()))
    reader, seen = hook.matches(pumps()), []
    for number, match in enumerate(reader):
        seen.append(match["pump"].name)
        if number < 3:
            travel(hours=4)  # longer than a lease in all, so it must be renewed
            plant.rename(pump(10 - number), f"Renamed {number}")
            hook.build(pumps())
    assert seen == expected
    assert store.purge("pumps").builds == 1
    with pytest.raises(BuildPurgedError):
        hook.matches(first.reference)


def test_a_reader_that_outstays_its_lease_gets_an_error_not_a_short_list(hook, plant, travel):
    hook.build(pumps())
    reader = hook.matches(pumps())
    next(reader)
    travel(hours=7)
    plant.rename("South", "Renamed")
    hook.build(pumps())
    with pytest.raises(BuildPurgedError):
        list(reader)


def test_a_reader_that_is_dropped_lets_go_at_once(hook, store):
    first = hook.build(pumps())
    next(hook.matches(pumps()))
    hook.matches(pumps())
    hook.build(pumps())
    assert not store.builds.get(first.id).stored


@pytest.mark.parametrize("damage", [sa.update(tables.blobs).values(data=b"\x90"), sa.delete(tables.blobs)])
def test_a_damaged_chunk_is_never_served_and_the_next_build_mends_it(hook, store, damage):
    build = hook.build(pumps())
    with store.sql.write() as connection:
        connection.execute(damage.where(tables.blobs.c.digest == store.parts.digests(build)[2]))
    with pytest.raises(DamagedBuildError, match="chunk 2"):
        list(hook.matches(pumps()))
    hook.build(pumps())
    assert len(list(hook.matches(pumps()))) == 20


def test_the_status_of_many_caches_takes_no_more_queries_than_that_of_one(hook, store):
    def queries():
        seen = []
        sa.event.listen(store.sql.engine, "before_cursor_execute", lambda *arguments: seen.append(arguments[2]))
        return len(statuses(hook.get_conn(), None, lambda _: [])), len(seen)

    hook.build(pumps())
    _, for_one = queries()
    for number in range(4):
        hook.build(pumps(settings={"name": f"more_{number}"}))
    assert queries() == (5, for_one)


def test_an_abandoned_build_is_marked_and_reclaimed(hook, store, travel):
    (stuck,) = plan(hook.get_conn(), pumps(), 1)
    travel(hours=2)
    plan(hook.get_conn(), pumps(), 1)
    store.purge("pumps")
    build = store.builds.get(stuck["build_id"])
    assert (build.cause, build.stored) == (Cause.ABANDONED, False)


def test_a_change_is_announced_once_even_if_its_own_build_could_not(hook, store, plant):
    first = hook.build(pumps())
    assert store.builds.is_unannounced(first)
    second = hook.build(pumps())  # the first one's task failed, so no event went out
    assert store.builds.is_unannounced(second)
    store.builds.mark_announced(second)
    assert not store.builds.is_unannounced(hook.build(pumps()))
    plant.delete(pump(1))
    hook.build(pumps())  # from the command line, say
    assert store.builds.is_unannounced(hook.build(pumps()))


def test_ttl_is_restarted_by_reads_and_max_ttl_is_not(hook, store, travel):
    idle, capped = pumps({**CACHED, "ttl": "1h"}), pump_weather({**CACHED, "max_ttl": "1h"})
    builds = hook.build(idle), hook.build(capped)
    served = []
    for minutes in (40, 40, 61):
        travel(minutes=minutes)
        served.append([hook.matches(wanted).build is not None for wanted in (idle, capped)])
    assert served == [[True, True], [True, False], [False, False]]
    assert [store.builds.get(build.id).stored for build in builds] == [False, True]
    with pytest.raises(NoBuildError, match="expired"):
        hook.matches(capped, "read")
    assert [hook.build(wanted).changed for wanted in (idle, capped)] == [False, False]
    assert len(hook.matches(idle, "read")) == len(hook.matches(capped, "read")) == 20


def test_an_on_demand_cache_lasts_an_hour(hook, travel):
    wanted = pumps({"mode": "on_demand"})
    first = hook.matches(wanted).build
    travel(minutes=59)
    assert hook.matches(wanted).build.id == first.id
    travel(minutes=2)
    assert hook.matches(wanted).build.id != first.id


@pytest.mark.parametrize("mode", ["read", "live"])
def test_lookups_by_guid_path_and_value(hook, plant, mode):
    plant.set_attribute(pump(7), "Flow|High", 77.0)
    hook.build(pump_weather())
    guid = plant.element(pump(7)).id

    def found(**criteria):
        return names(hook.lookup(pump_weather(), mode, **criteria), "pump")

    for typed in (guid, f"{{{guid.upper()}}}", pump(7).lower(), rf"\\AF01\Water\{pump(7)}" + "\\"):
        assert found(pump=typed) == ["Pump 0007"]
    assert found(pump__limit=77) == found(pump__limit__value="77.0") == ["Pump 0007"]
    assert len(found(site=r"North\Site 001")) == 10
    assert found(site=r"South\Site 002", pump=guid) == found(station=guid) == []
    with pytest.raises(PatternCacheError, match="did you mean 'pump'"):
        found(pupm=guid)


def test_a_lookup_reads_only_the_chunk_that_it_needs(hook, store):
    build = hook.build(pumps())
    others = [digest for position, digest in store.parts.digests(build).items() if position != 1]
    with store.sql.write() as connection:
        connection.execute(sa.delete(tables.blobs).where(tables.blobs.c.digest.in_(others)))
    assert names(hook.lookup(pumps(), pump=pump(7))) == ["Pump 0007"]
