"""The change feed."""

import random

import pytest

from airflow_provider_patterncache.caching import comparison
from airflow_provider_patterncache.exceptions import BookmarkError, ConfigurationError
from airflow_provider_patterncache.store.store import close_stores
from tests.support.patterns import CACHED, pump, pumps

pytestmark = pytest.mark.usefixtures("both_stores")


@pytest.fixture
def subscribed(hook):
    hook.build(pumps())
    page = hook.changes(pumps(), consumer="erp")
    assert (len(page), page.from_scratch, {change.kind for change in page}) == (20, True, {"added"})
    page.acknowledge()


def summary(page):
    return [(change.kind, change.match["pump"].name) for change in page]


def test_changes_are_net_and_come_again_until_acknowledged(hook, plant, subscribed):
    plant.add_element(pump(11), template="Pump")
    plant.add_element(pump(12), template="Pump")
    plant.rename(pump(2), "For a while")
    hook.build(pumps())
    plant.delete(pump(12))
    plant.delete(pump(1))
    plant.rename(pump(2).replace("Pump 0002", "For a while"), "Pump 0002")
    plant.rename(pump(3), "Pump 0003b")
    hook.build(pumps())
    for _ in range(2):
        page = hook.changes(pumps(), "erp")
        assert summary(page) == [("changed", "Pump 0003b"), ("added", "Pump 0011"), ("removed", "Pump 0001")]
    page.acknowledge()
    assert (len(hook.changes(pumps(), "erp")), len(hook.changes(pumps(), "other"))) == (0, 20)
    with pytest.raises(BookmarkError, match="moved"):
        page.acknowledge()


def test_a_bookmark_older_than_retention_fails_and_offers_a_resync(hook, plant, travel, subscribed):
    plant.delete(pump(1))
    hook.build(pumps())
    travel(days=8)
    hook.build(pumps())
    with pytest.raises(BookmarkError, match=r"more than 7 days ago.*resync"):
        hook.changes(pumps(), "erp")
    page = hook.changes(pumps(), "erp", resync=True)
    assert (len(page), page.from_scratch) == (19, True)


@pytest.mark.parametrize("limit", [1, 100])
def test_a_change_has_its_builds_time_and_the_match_before(hook, plant, subscribed, limit):
    plant.add_element(pump(0), template="Pump")
    plant.rename(pump(3), "Renamed")
    plant.delete(pump(1))
    build = hook.build(pumps())
    found = []
    while page := hook.changes(pumps(), "erp", limit=limit):
        found += page
        page.acknowledge()
    assert [(c.kind, c.before and c.before.row()["pump__name"], c.match["pump"].name, c.built_at) for c in found] == [
        ("added", None, "Pump 0000", build.built_at),
        ("changed", "Pump 0003", "Renamed", build.built_at),
        ("removed", "Pump 0001", "Pump 0001", build.built_at),
    ]


def test_a_loop_that_asks_for_a_resync_on_every_page_ends(hook, subscribed):
    pages = []
    for _ in range(4):
        page = hook.changes(pumps(), "erp", limit=8, resync=True)
        page.acknowledge()
        pages.append((len(page), page.from_scratch, page.more))
    assert pages == [(8, True, True), (8, False, True), (4, False, False), (8, True, True)]


@pytest.mark.parametrize("crash", ["the process", "the loop"])
def test_a_resync_after_a_crash_starts_from_nothing(hook, subscribed, crash):
    hook.changes(pumps(), "erp", limit=8, resync=True).acknowledge()
    if crash == "the process":
        close_stores()
    else:
        assert not hook.changes(pumps(), "erp", limit=8, resync=True).from_scratch
    assert hook.changes(pumps(), "erp", limit=8, resync=True).from_scratch


def test_the_command_prints_the_row_before_and_says_how_to_go_on_with_a_resync(cli, plant, tmp_path, monkeypatch):
    (file := tmp_path / "p.yaml").write_text(
        r"patterns: {p: {database: \\AF01\Water, roles: {pump: {template: Pump}}, cache: {every: 1 hour}}}"
    )
    monkeypatch.setenv("AIRFLOW__PATTERNCACHE__DEFINITIONS", str(file))
    cli("build", "p")
    feed = ("changes", "p", "--consumer", "erp", "--ack", "-o", "json")
    assert "go on without --resync" in cli(*feed, "--resync", "--limit", 8).err
    assert len(cli(*feed).json) == 12
    plant.rename(pump(1), "Renamed")
    cli("build", "p")
    (row,) = cli(*feed).json
    assert (row["before__pump__name"], row["pump__name"], row["built_at"][-1]) == ("Pump 0001", "Renamed", "Z")


def test_a_quiet_cache_keeps_its_bookmarks_until_they_are_idle_for_30_days(hook, plant, travel, subscribed):
    for _ in range(2):
        travel(days=10)
        hook.build(pumps())
    plant.delete(pump(1))
    hook.build(pumps())
    assert summary(hook.changes(pumps(), "erp", peek=True)) == [("removed", "Pump 0001")]
    travel(days=11)
    with pytest.raises(BookmarkError, match="not used for 30 days"):
        hook.changes(pumps(), "erp")


def test_a_page_has_a_limit(hook, subscribed):
    with pytest.raises(ConfigurationError, match="100,000"):
        hook.changes(pumps(), "erp", limit=100_001)


def test_small_pages_are_the_one_large_page_and_do_not_each_compare_the_builds(hook, plant, subscribed, mocker):
    plant.rename("South", "East")
    for number in (2, 7, 9):
        plant.delete(pump(number))
    plant.add_element(pump(7), template="Pump")
    rebuilt = pumps({**CACHED, "chunk_size": 4})
    hook.build(rebuilt)
    whole, paged = hook.changes(rebuilt, "erp").changes, []
    compare = mocker.spy(comparison, "compare")
    for _ in range(7):
        page = hook.changes(rebuilt, "erp", limit=2)
        paged += page
        page.acknowledge()
    assert (paged, len(whole), page.more, compare.call_count) == (whole, 14, False, 2)


@pytest.mark.parametrize("seed", range(3))
def test_a_mirror_that_applies_pages_and_sometimes_crashes_ends_up_equal(hook, plant, seed, monkeypatch):
    monkeypatch.setattr(comparison, "NOTES_PER_PART", seed + 2)
    rng, mirror, wanted = random.Random(seed), {}, pumps({**CACHED, "max_removed": "100%"})

    def apply(acknowledge):
        page = hook.changes(wanted, "erp", limit=rng.randint(1, 8))
        for change in page:
            if change.kind == "removed":
                mirror.pop(change.match.key, None)
            else:
                mirror[change.match.key] = change.match.row()
        if acknowledge:
            page.acknowledge()
        return page.more

    for step in range(25):
        some = rng.choice([element for element in plant.elements if "Pump Hall\\" in element.path])
        plant.add_element(pump(100 + step), template="Pump")
        if rng.random() < 0.7:
            plant.delete(some) if rng.random() < 0.6 else plant.rename(some, f"Renamed {step}")
        hook.build(wanted)
        apply(acknowledge=rng.random() < 0.6)
    while apply(acknowledge=True):
        pass
    assert mirror == {row["key"]: row for row in hook.matches(wanted).rows()}
