"""The view of consumers and its actions, in Chromium, with the site's store on each kind of database."""

import json
import re
from contextlib import suppress
from datetime import timedelta
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from airflow_provider_patterncache import PatternCacheHook
from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.exceptions import MatchesFailedError
from airflow_provider_patterncache.simulator import Point
from tests.acceptance import test_page
from tests.acceptance.conftest import MARKUP
from tests.acceptance.test_page import get
from tests.support import rest

pytestmark = pytest.mark.xdist_group("site")
browser, visit = test_page.browser, test_page.visit

LOAD = "patterncache__meters__raw"
ODD = f"Meter {MARKUP}"


@pytest.fixture(params=["sqlite", "postgresql"])
def either_store(request, airflow, site, hook, monkeypatch):
    """Airflow's own tasks and page use it too."""
    rest.finished(airflow, LOAD)
    if (request.param == "sqlite") == (site.connections["store"]["conn_type"] == "sqlite"):
        yield
        return

    if request.param == "sqlite":
        pytest.skip("the site's store is PostgreSQL")

    def use(fields):
        blank = dict.fromkeys(("login", "password", "port", "schema"))
        airflow.api("connections/store", "PATCH", connection_id="store", **blank | fields)

    fields = request.getfixturevalue("postgres_database")
    monkeypatch.setenv("AIRFLOW_CONN_STORE", json.dumps(fields))
    use(fields)
    yield
    use(site.connections["store"])
    tests = request.session.items
    if any("site" in later.fixturenames for later in tests[tests.index(request.node) + 1 :]):
        airflow.wait_for("the page to be back on SQLite", lambda: get(airflow, "admin", "caches/pumps/matches").ok)


@pytest.fixture
def meters(site):
    """One is sound, one has stalled, and one has no stream."""
    plant = site.simulator.plant
    found = [plant.add_element(f"Meter {number}", attributes={"Flow": Point(around=5)}) for number in (1, 2)]
    plant.stall(found[1], "Flow", clock.now() - timedelta(hours=3))
    found.append(plant.add_element(ODD))
    yield plant
    for element in found:
        plant.delete(element)


def test_the_view_needs_a_login_and_the_right_to_that_dag(visit, airflow, hook):
    rest.finished(airflow, LOAD)
    hook.load("meters", "raw")
    query = urlencode({"pattern": "meters", "name": "raw"})
    routes = ["consumers", *(f"consumer{view}?{query}" for view in ("", "/failing.csv", "/silent.csv"))]
    answers = {user: [get(airflow, user, route) for route in routes] for user in (None, "outsider", "viewer")}
    codes = [[answer.status_code for answer in own] for own in answers.values()]
    assert codes == [[401] * 4, [200, 403, 403, 403], [200] * 4]
    assert "meters" not in answers["outsider"][0].text
    assert get(airflow, "outsider", "consumer?pattern=meters&name=none").text == answers["outsider"][1].text
    user = visit("viewer").go(f"dags/{LOAD}/plugin/patterncache-dag")
    for name in ("Run", "Replay", "Pause"):
        expect(user.frame.get_by_role("button", name=name, exact=True)).to_be_disabled()
    user.picture("load-tab")


def test_run_acts_once_and_as_the_user(visit, airflow):
    rest.finished(airflow, LOAD)
    user, before = visit().go(f"dags/{LOAD}/plugin/patterncache-dag"), len(rest.runs(airflow, LOAD))
    with user.page.expect_response(re.compile(f"api/v2/dags/{LOAD}/dagRuns")):
        user.frame.get_by_role("button", name="Run", exact=True).dblclick()
    assert rest.finished(airflow, LOAD, before)["state"] == "success"
    assert len(rest.runs(airflow, LOAD)) == before + 1
    audit = airflow.api(f"eventLogs?dag_id={LOAD}&owner=admin&limit=100")["event_logs"]
    assert "trigger_dag_run" in {entry["event"] for entry in audit}


def test_a_cache_shows_each_consumer_and_bookmark_and_a_readers_tab_shows_the_cache(visit, airflow, hook):
    rest.finished(airflow, "on_change")
    hook.changes("pumps", MARKUP)
    rest.finished(airflow, "sensing", rest.trigger(airflow, "sensing"))
    user = visit().go("dags/sensing/plugin/patterncache-dag")
    expect(user.row("pumps").locator(".consumers")).to_contain_text("lake")
    expect(user.row("pumps").locator(".bookmarks")).to_contain_text(
        re.compile(f"{re.escape(MARKUP)}.*Changes waiting.*in (7|30) days", re.DOTALL)
    )


# Last, since the page takes up to half a minute to notice that the store is SQLite again.
def test_a_failing_load_is_explained_mended_and_replayed(either_store, meters, visit, airflow, request):
    kind, before = request.node.callspec.id, len(rest.runs(airflow, LOAD))
    with suppress(MatchesFailedError):
        PatternCacheHook().load("meters", "raw")
    user = visit().go()
    user.frame.get_by_role("link", name="Consumers").click()
    row = user.frame.locator("[data-name='meters/raw']")
    expect(row).to_contain_text(re.compile("meter_raw.*Failing.*stream unreadable", re.DOTALL))
    user.picture(f"consumers-{kind}")
    row.get_by_role("link", name="raw").click()
    expect(user.frame.locator(".failure")).to_contain_text("its element has no such attribute")
    expect(user.frame.locator("#failing-1 tbody tr")).to_have_text([re.compile(re.escape(ODD))])
    expect(user.frame.locator("#silent tbody tr")).to_have_text([re.compile("Meter 2meter__flow3 h ago")])
    user.picture(f"consumer-{kind}")
    with user.page.expect_download() as download:
        user.frame.locator("#failing-csv").click()
    assert ODD in download.value.path().read_text()

    meters.set_attribute(ODD, "Flow", Point(around=5))
    user.frame.get_by_role("button", name="Pause").click()
    expect(row.locator(".badge")).to_have_text(["Failing", "Paused"])
    user.frame.get_by_role("button", name="Replay").click()
    for label, hours in (("From (UTC)", 4), ("To (UTC)", 5)):
        user.frame.get_by_label(label).fill(f"{clock.now() - timedelta(hours=hours):%Y-%m-%dT%H:%M}")
    user.frame.get_by_role("button", name="Resume and replay").click()
    expect(user.frame.locator("#to:invalid")).to_be_visible()
    user.frame.get_by_label("To (UTC)").fill(f"{clock.now() - timedelta(hours=3.5):%Y-%m-%dT%H:%M}")
    user.picture(f"replay-{kind}")
    user.frame.get_by_role("button", name="Resume and replay").click()
    expect(user.frame.get_by_role("status")).to_contain_text("is queued")
    assert rest.finished(airflow, LOAD, before)["state"] == "success"
    expect(row.locator(".badge")).to_have_text(["On time"])
    expect(user.frame.locator("#failing-1")).to_have_count(0)
    expect(user.frame.locator("#runs [data-label=Revisions]").first).to_have_text(re.compile("^[23]$"))
    user.frame.locator("#runs a").first.click()
    expect(user.page).to_have_url(re.compile(f"/af/dags/{LOAD}/runs/"))
