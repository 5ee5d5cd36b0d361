"""What the page shows, without a browser: change logs, searches, rates of use and the caches of a broken file."""

import pytest

from airflow_provider_patterncache.caching import change_log
from airflow_provider_patterncache.caching.change_log import KINDS, Cell, logged
from airflow_provider_patterncache.caching.status import statuses
from airflow_provider_patterncache.caching.usage import live_uses
from airflow_provider_patterncache.definitions.loading import read_patterns
from airflow_provider_patterncache.store import purge
from airflow_provider_patterncache.store.records import Origin
from airflow_provider_patterncache.web import paging
from airflow_provider_patterncache.web.paging import page_of
from tests.support.patterns import HALL, names, pump, pump_weather, pumps


def test_a_builds_changes_outlive_both_builds_for_a_while(both_stores, hook, store, plant, monkeypatch):
    monkeypatch.setattr(purge, "CHANGE_LOGS", 2)
    plant.set_attribute(pump(9), "Flow|High", 1.5)
    hook.build(pump_weather())
    plant.set_attribute(pump(9), "Flow|High", 2.5)
    plant.delete(pump(1))
    plant.add_like(pump(2), HALL, "Pump 0001")
    build = hook.build(pump_weather())
    hook.build(pump_weather())
    assert not store.builds.get(build.id).stored
    [added], [removed], [changed] = (logged(store, build, kind) for kind in KINDS)
    assert changed.cells == [Cell("pump__limit__value", 1.5, 2.5)]
    assert (removed.replaced_by, removed.paths) == (added.key, added.paths)
    assert (added.cells, removed.cells) == ([("pump__limit__value", None, 100)], [("pump__limit__value", 100, None)])
    hook.build(pump_weather())
    assert logged(store, build, "changed") == []


def test_an_edit_logs_the_new_columns_up_to_the_limit(hook, store, monkeypatch):
    monkeypatch.setattr(change_log, "MOST_LOGGED", 8)
    hook.build(pumps())
    build = hook.build(pumps(attributes={"limit": {"path": "Flow|High", "value": True}}))
    entries = logged(store, build, "changed")
    assert (build.report.changed, len(entries)) == (20, 8)
    assert all(Cell("pump__limit__value", None, 100) in entry.cells for entry in entries)


def test_a_search_finds_every_word_and_counts(hook, store, plant, monkeypatch):
    plant.rename(pump(5), "PUMPE Ö 17")
    build = hook.build(pump_weather())
    first = page_of(store, build, 0, "").matches[0][1]

    def found(search):
        return names((match for _, match in page_of(store, build, 0, search).matches), "site", "pump")

    assert found("Site 002 Pump 0007") == found("7 002") == [("Site 002", "Pump 0007")]
    assert found("ö pumpe") == found('"e ö 1"') == [("Site 001", "PUMPE Ö 17")]
    assert found(first.key) == found(first["pump"].id.upper()) == [("Site 001", "Pump 0001")]
    assert found("pump turbine") == []
    monkeypatch.setattr(paging, "COUNTED_AHEAD", 12)
    assert [page_of(store, build, start, "pump")[1:] for start in (0, 8)] == [(12, True), (20, False)]


@pytest.mark.parametrize(
    ("uses", "minutes_apart", "idle_hours", "per_day"),
    [(1, 5, 0, None), (20, 5, 0, None), (2, 1440, 0, 1), (2, 1440, 23, 1), (60, 60, 0, 24), (1, 5, 72, 0)],
)
def test_the_rate_of_use(hook, store, frozen, uses, minutes_apart, idle_hours, per_day):
    frozen(hours=23)  # so that a few uses span midnight
    for _ in range(uses):
        frozen(minutes=minutes_apart)
        store.usage.add(pumps(None), "reader", 500, 2, 3)
    frozen(hours=idle_hours)
    [use] = live_uses(hook.get_conn(), lambda _: True)
    assert use.per_day == pytest.approx(per_day)
    assert use.verdict[0] is (None if per_day is None else per_day > 1)


def test_a_broken_file_does_not_bring_back_deleted_caches(hook, store, tmp_path):
    for name in ("kept", "fleet__north", "deleted", "commented"):
        store.builds.begin(pumps().model_copy(update={"name": name}), Origin(f"patterncache__{name}", "old"))
    (tmp_path / "a.yaml").write_text("patterns:\n  kept: {roles: {\n  # commented: {}\n  fleet: {databases: {}}\n")
    found = statuses(hook.get_conn(), read_patterns(tmp_path), lambda _: [])
    assert {cache.name: cache.state for cache in found} == dict.fromkeys(("a.yaml", "fleet__north", "kept"), "Error")
