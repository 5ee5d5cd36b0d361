"""The page's views of builds: changes, charts, searches and losses, in Chromium inside a real Airflow."""

import csv
import json
import re

import pytest
from playwright.sync_api import expect

from airflow_provider_patterncache.exceptions import RemovalGuardError
from airflow_provider_patterncache.simulator import Simulator, generate_plant
from tests.acceptance import test_page
from tests.acceptance.conftest import MARKUP
from tests.acceptance.test_page import get
from tests.support import rest
from tests.support.patterns import DATABASE, HALL, pump, pump_weather

pytestmark = pytest.mark.xdist_group("site")
browser, visit = test_page.browser, test_page.visit


@pytest.fixture
def own(site, hook, monkeypatch, request):
    """A plant and a cache with a 69-character name, which no other test sees change."""
    with Simulator(generate_plant(2, 60)) as simulator:
        monkeypatch.setenv("AIRFLOW_CONN_OWN", json.dumps({"conn_type": "piwebapi", "host": simulator.url}))
        wanted = pump_weather({"mode": "on_demand"}, conn_id="own", name=request.node.name[:69].ljust(69, "x"))
        hook.build(wanted)
        yield simulator.plant, wanted


def unframed(visit):
    """Without Airflow's own page around it, which takes seconds to load. This is the frame's width at 600 px."""
    user = visit().go("patterncache/")
    user.frame = user.page
    user.page.set_viewport_size({"width": 536, "height": 800})
    return user


def downloaded(user):
    with user.page.expect_download() as download:
        user.frame.get_by_role("link", name="Download CSV").click()
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


def assert_fits(user):
    assert user.frame.locator("main").evaluate("main => main.scrollWidth - main.clientWidth") == 0


def test_each_build_links_to_its_changes_and_the_charts_have_dates_and_values(visit, airflow, hook, own):
    plant, wanted = own
    plant.set_attribute(pump(1), "Flow|High", 77.5)
    before = next(match for match in hook.matches(wanted, "read"))["pump"].attributes["limit"].value
    plant.rename(pump(2), f"={MARKUP}")
    plant.delete(pump(3))
    plant.add_like(pump(4), HALL, "Pump 9000")
    build = hook.build(wanted)
    hook.build(wanted)  # which purges the one with the changes
    user = visit().go()
    user.page.set_viewport_size({"width": 600, "height": 800})
    row = user.open(wanted.name)
    day = f"{build.started_at:%d %b}"
    expect(row.locator("figure").first).to_contain_text(re.compile(rf"latest 120.*{day}, \d\d:\d\d UTC", re.DOTALL))
    expect(row.locator("rect title").nth(1)).to_have_text(f"{build.started_at:%d %b %Y, %H:%M} UTC: 120, published")
    assert_fits(user)

    row.get_by_role("link", name="2 changed").click()
    table = user.frame.locator(".changes")
    expect(table).to_contain_text(f"pump__limit__value {before} → 77.5")
    expect(table).to_contain_text(f"pump__name Pump 0002 → ={MARKUP}")
    assert_fits(user)
    user.picture("changes")
    for link, name in (("1 added", "Pump 9000"), ("1 removed", "Pump 0003")):
        user.frame.get_by_role("link", name=link).click()
        expect(table.locator("tbody tr")).to_have_text([re.compile(name)])
    cells = {(row["change"], row["column"], row["old"], row["new"]) for row in downloaded(user)}
    assert ("changed", "pump__name", "Pump 0002", f"'={MARKUP}") in cells
    assert {kind for kind, *_ in cells} == {"added", "removed", "changed"}

    for view in ("changes", "changes.csv"):
        route = f"caches/{wanted.name}/{view}?build={build.id}&kind=added"
        assert [get(airflow, user, route).status_code for user in (None, "outsider", "viewer")] == [401, 403, 200]
        assert get(airflow, "admin", route.replace(wanted.name, "nightly")).status_code == 404


def test_a_search_takes_several_words_and_follows_a_rebuild(visit, hook, own):
    plant, wanted = own
    user = unframed(visit)
    user.open(wanted.name).get_by_role("link", name="Browse matches").click()

    def search(words, count):
        user.frame.get_by_label("Search matches").fill(words)
        user.frame.get_by_role("button", name="Search").click()
        expect(user.frame.locator("#found")).to_have_text(f"{count} found")

    search("Site 002 Pump 0057", 1)
    assert user.frame.locator("td.element").first.bounding_box()["width"] > 400
    assert_fits(user)
    search('"site 002"', 60)
    pages = user.frame.get_by_label("Pages")
    for link, shown in (("Next", "51 to 60 of 60"), ("Previous", "1 to 50 of 60")):
        pages.get_by_role("link", name=link).click()
        expect(pages).to_contain_text(shown)

    plant.add_like(pump(1), HALL, "Booster 1")
    hook.build(wanted)
    search("booster", 1)
    hook.build(wanted)
    user.page.go_back()
    expect(user.frame.get_by_role("status")).to_contain_text("no longer kept, so this is the current one")
    expect(user.frame.locator(".title")).to_contain_text("121 matches")
    user.frame.get_by_role("link", name="Schedule Pattern").click()
    expect(user.frame.locator("#schedule")).to_contain_text(wanted.name)
    assert_fits(user)


def test_a_held_back_build_shows_an_emptied_attribute_by_place(visit, hook, own):
    plant, wanted = own
    for station in [element for element in plant.elements if element.name == "Weather Station"]:
        plant.delete_attribute(station, "Temperature")
    with pytest.raises(RemovalGuardError):
        hook.build(wanted)
    user = unframed(visit)
    user.open(wanted.name).get_by_role("link", name="See all that would go").click()
    expect(user.frame.locator("summary")).to_have_text([re.compile(r"60 in .*Site 00\d\\Pump Hall")] * 2)
    user.frame.get_by_text(rf"{DATABASE}\{HALL}").click()
    expect(user.frame.get_by_role("listitem").first).to_contain_text("Pump 0001 loses station__temp")
    assert [row["loss"] for row in downloaded(user)] == ["loses station__temp"] * 120
    assert_fits(user)


def test_back_from_a_log_keeps_the_row_and_the_search_and_the_dag_tab_fits(visit, airflow):
    rest.finished(airflow, "patterncache__locked_out")
    user = visit().go()
    user.page.set_viewport_size({"width": 1280, "height": 800})
    user.frame.get_by_label("Search caches").fill("locked")
    user.open("locked_out").get_by_role("link", name="Open the log").click()
    expect(user.page.locator("iframe")).to_have_count(0)
    user.page.go_back()
    expect(user.row("locked_out").locator(".details")).to_be_visible()
    expect(user.frame.get_by_label("Search caches")).to_have_value("locked")
    expect(user.frame.locator("[data-name]:visible")).to_have_count(1)

    user.go("dags/patterncache__locked_out/plugin/patterncache-dag")
    for part in ("#pause-locked_out", ".failure pre"):
        expect(user.frame.locator(part)).to_be_in_viewport(ratio=1)
    assert_fits(user)
