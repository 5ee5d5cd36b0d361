"""The page, in Chromium, inside a real Airflow. PATTERNCACHE_SCREENSHOTS=FOLDER keeps a picture of each view."""

import json
import os
import re
import sqlite3
from contextlib import closing, suppress
from datetime import timedelta
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from airflow_provider_patterncache import Pattern, PatternCacheError
from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.caching.building import plan
from airflow_provider_patterncache.demo.airflow import DemoError
from airflow_provider_patterncache.environment.settings import find_pattern
from airflow_provider_patterncache.exceptions import StoreError
from airflow_provider_patterncache.store.records import Origin, Outcome
from tests.acceptance.conftest import MARKUP
from tests.support import rest
from tests.support.patterns import DATABASE, pump
from tests.support.servers import program

pytestmark = pytest.mark.xdist_group("site")
expect.set_options(timeout=60_000)

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
ROUTES = ["", "live", "schedule", "?dag=patterncache__pumps", "schedule?pattern=pumps"]
ROUTES += [f"caches/pumps/{view}" for view in ("matches", "matches.csv", "why?element=North")]


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


class Visit:
    def __init__(self, page, airflow):
        self.page, self.airflow, self.frame = page, airflow, page.frame_locator("iframe")

    def go(self, path="plugin/patterncache"):
        self.page.goto(f"{self.airflow.url}/{path}")
        return self

    def row(self, name):
        return self.frame.locator(f"#cache-{name}")

    def open(self, name):
        self.row(name).get_by_role("button", name=name, exact=True).press("Enter")
        expect(self.row(name).locator(".details")).to_be_visible()
        return self.row(name)

    def picture(self, name):
        """In both themes, which the frame must follow."""
        for theme in ("dark", "light"):
            self.page.emulate_media(color_scheme=theme)
            expect(self.frame.locator("html")).to_have_css("color-scheme", theme)
            colour = self.page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
            expect(self.frame.locator("body")).to_have_css("background-color", colour)
            if folder := os.environ.get("PATTERNCACHE_SCREENSHOTS"):
                before = self.page.viewport_size
                for width in (1280, 600):
                    self.page.set_viewport_size({"width": width, "height": 900})
                    self.page.screenshot(path=Path(folder, f"{name}-{theme}-{width}.png"))
                self.page.set_viewport_size(before)


@pytest.fixture
def visit(browser, airflow):
    context, foreign, errors = browser.new_context(viewport={"width": 1440, "height": 900}), [], []
    origin = airflow.url.removesuffix("/af")
    context.route(lambda url: not url.startswith(origin), lambda route: (foreign.append(route.request), route.abort()))

    def as_user(user="admin"):
        context.add_cookies([{"name": "_token", "value": airflow.token(user), "url": origin}])
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error) if "page.js" in (error.stack or "") else None)
        return Visit(page, airflow)

    yield as_user
    context.close()
    assert (foreign, errors) == ([], [])


def get(airflow, user, route):
    headers = {"Authorization": f"Bearer {airflow.token(user)}"} if user else {}
    return requests.get(f"{airflow.url}/patterncache/{route}", headers=headers, timeout=60)


def test_every_route_needs_a_login_and_the_right_to_that_dag(airflow):
    built = rest.result(airflow, rest.finished(airflow, "patterncache__pumps"), "publish")
    rest.finished(airflow, "patterncache__fan_out")
    assert {get(airflow, "viewer", route).status_code for route in ROUTES} == {200}
    assert {get(airflow, None, route).status_code for route in ROUTES} == {401}
    assert [get(airflow, "outsider", route).status_code for route in ROUTES] == [200] * 3 + [403] * 5
    assert "pumps" not in "".join(get(airflow, "outsider", route).text for route in ROUTES[:3])
    assert get(airflow, "outsider", f"caches/fan_out/matches?build={built['build_id']}").status_code == 404
    for view in ("held-back", "held-back.csv"):
        route = f"caches/pumps/{view}?build={built['build_id']}"
        assert [get(airflow, user, route).status_code for user in (None, "outsider")] == [401, 403]
    assert get(airflow, "admin", "openapi.json").status_code == 404


def test_a_browser_that_is_logged_out_or_has_no_right_is_refused(visit, airflow):
    outsider = visit("outsider").go()
    expect(outsider.frame.locator("[data-name]")).to_have_count(1)
    outsider.go("patterncache/?dag=patterncache__pumps")
    expect(outsider.page.get_by_role("alert")).to_have_text("You may not read this DAG.")
    outsider.page.context.clear_cookies()
    outsider.go("patterncache/")
    expect(outsider.page.get_by_role("alert")).to_contain_text("Log in to Airflow")
    expect(outsider.page.get_by_role("alert")).to_have_css("text-align", "center")
    outsider.page.get_by_role("link", name="Log in").click()
    expect(outsider.page.locator("input[type=password]")).to_be_visible()


def test_the_extra_link_of_a_failed_build_opens_its_cause_and_leads_to_its_log(visit, airflow):
    run = rest.finished(airflow, "patterncache__locked_out")
    user = visit().go(rest.route(run).replace("dagRuns", "runs") + "/tasks/plan/details")
    user.page.locator("a[href='dags/patterncache__locked_out/plugin/patterncache-dag']").click()
    expect(user.row("locked_out")).to_contain_text("Login refused, in the search phase")
    expect(user.frame.get_by_role("link", name="Open connection wrong_login")).to_be_visible()
    user.picture("dag-tab")
    user.frame.get_by_role("link", name="Open the log").click()
    expect(user.page).to_have_url(re.compile("/af/dags/patterncache__locked_out/runs/.*/tasks/plan"))
    expect(user.page.locator("iframe")).to_have_count(0)


def test_each_state_and_each_cause(visit, airflow, hook, mocker):
    rest.finished(airflow, "patterncache__fan_out")
    mocker.patch.object(hook.get_conn().store.parts, "put", side_effect=StoreError(f"disk is full {MARKUP}"))
    with suppress(StoreError):
        hook.build("no_room")
    mocker.stopall()
    for name in ("unreachable", "unresolved", "too_many"):
        with suppress(PatternCacheError):
            hook.build(name)
    hook.build(find_pattern("nightly").model_copy(update={"allow_empty": True}))
    user = visit().go()
    for name, state in {
        "pumps": "Scheduled",
        "fan_out": "Completed",
        "when_needed": "On demand",
        "nightly": "Outdated",
    }.items():
        expect(user.row(name)).to_contain_text(state)
    expect(user.row("nightly")).to_contain_text("at 03:00, Monday through Friday (Europe/Berlin)")
    for minutes, shown in ((0, "Running 0 of 1 chunks"), (11, "Running stuck"), (61, "Error abandoned")):
        mocker.patch.object(clock, "now", return_value=clock.now() - timedelta(minutes=minutes))
        plan(hook.get_conn(), find_pattern("forgotten"), 1)
        mocker.stopall()
        expect(user.row("forgotten")).to_contain_text(shown)  # with no reload
    user.picture("caches")
    causes = {
        "unreachable": "Endpoint unreachable",
        "unresolved": "Pattern no longer resolves",
        "misspelt": "plant.yaml:18",
        "too_many": "Over capacity",
        "no_room": f"disk is full {MARKUP}",
        "locked_out": "Login refused",
    }
    for name, said in causes.items():
        expect(user.open(name).locator(".failure")).to_contain_text(said)
    user.frame.get_by_label("State").select_option("Error")
    user.frame.get_by_label("Search caches").fill("UNRE")
    expect(user.frame.locator("[data-name]:visible")).to_have_count(2)
    user.picture("errors")
    user.frame.get_by_label("Search caches").fill("nothing like it")
    expect(user.frame.get_by_text("No cache fits")).to_be_visible()


def test_pause_resume_and_rebuild_as_the_user(visit, airflow):
    dag_id, user = "patterncache__pumps", visit().go("dags")
    user.page.get_by_role("button", name="Browse").click()
    user.page.get_by_role("menuitem", name="Asset Pattern Cache").click()
    row, before = user.row("pumps"), len(rest.runs(airflow, dag_id))
    for button, state in (("Pause", "Paused"), ("Resume", "Scheduled"), ("Pause", "Paused")):
        row.get_by_role("button", name=button).click()
        expect(row.locator(".badge").first).to_have_text(state)
    row.get_by_role("button", name="Rebuild").click()
    user.picture("confirm")
    user.frame.get_by_role("button", name="Resume and rebuild").click()
    expect(user.frame.get_by_role("status")).to_contain_text("is queued")
    assert rest.finished(airflow, dag_id, before)["state"] == "success"
    audit = airflow.api(f"eventLogs?dag_id={dag_id}&owner=admin&limit=100")["event_logs"]
    assert {"patch_dag", "trigger_dag_run"} <= {entry["event"] for entry in audit}
    rest.finished(airflow, "on_change")
    expect(user.open("pumps")).to_contain_text(re.compile("site 1, pump 9.*Recent builds.*Consumers.*lake", re.DOTALL))
    user.frame.get_by_label("Search caches").fill("pumps")
    user.picture("details")


def test_a_viewer_cannot_act(visit, airflow):
    user, before = visit("viewer").go(), rest.runs(airflow, "patterncache__nightly")
    for name in ("Rebuild", "Pause"):
        expect(button := user.row("nightly").get_by_role("button", name=name)).to_be_disabled()
        with user.page.expect_response(re.compile("api/v2/dags/patterncache__nightly")) as reply:
            button.evaluate("button => { button.disabled = false; button.click(); }")  # as if the role had just changed
        assert reply.value.status == 403
        expect(user.frame.get_by_role("status")).to_contain_text("does not allow that")
        expect(user.frame.locator("[aria-disabled]")).to_have_count(0)
    assert rest.runs(airflow, "patterncache__nightly") == before


def test_a_double_click_acts_once_and_airflows_runs_decide_the_state(visit, airflow, hook):
    dag_id, user, sent = "patterncache__forgotten", visit().go(), []
    row = user.row("forgotten")
    user.page.on("request", lambda request: request.method != "GET" and sent.append(request.method))
    top = row.evaluate("row => row.offsetTop + row.offsetParent.offsetTop")
    row.get_by_role("button", name="Pause").dblclick(delay=200)
    expect(row.get_by_role("button", name="Resume")).to_be_enabled()
    assert (sent, row.evaluate("row => row.offsetTop + row.offsetParent.offsetTop")) == (["PATCH"], top)

    def look(text):
        user.go()
        expect(row).to_contain_text(text, use_inner_text=True)

    run = airflow.api(f"dags/{dag_id}/dagRuns", "POST", logical_date=None)
    look("a run is queued")
    expect(row.get_by_role("button", name="Rebuild")).to_be_disabled()
    # While the DAG is paused, the scheduler leaves these as they are.
    hook.get_conn().store.builds.begin(find_pattern("forgotten"), Origin(dag_id, run["dag_run_id"], "plan"))
    with closing(sqlite3.connect(airflow.home / "airflow.db", timeout=60)) as database, database:
        database.execute("UPDATE dag_run SET state = 'running' WHERE dag_id = ?", [dag_id])
        database.execute("UPDATE task_instance SET state = 'up_for_retry' WHERE dag_id = ?", [dag_id])
    look("Paused stopped at searching AF waiting to retry")
    airflow.api(rest.route(run), "PATCH", state="failed")
    look("Error abandoned")
    with pytest.raises(DemoError, match="in Error or overdue: forgotten"):
        airflow.run("patterncache", "status", "forgotten", "--check")
    row.get_by_role("button", name="Resume").click()
    expect(row.get_by_role("button", name="Pause")).to_be_enabled()


def test_the_page_says_when_it_is_frozen_or_cut_off(visit):
    user = visit().go("patterncache/")
    page = user.page
    page.clock.install()
    page.reload()
    page.locator("h1").select_text()
    page.clock.fast_forward(5000)
    expect(page.get_by_role("alert")).to_contain_text("stands still while text is selected")
    page.evaluate("getSelection().empty()")
    page.context.set_offline(True)
    page.locator("#rebuild-nightly").click()
    expect(page.get_by_role("alert")).to_contain_text("not up to date")
    page.context.set_offline(False)
    page.clock.fast_forward(5000)
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.get_by_role("status")).to_have_text("Could not rebuild nightly. Airflow could not be reached.")

    user.go("patterncache/schedule?pattern=pumps")
    page.context.set_offline(True)
    page.get_by_role("textbox", name="Interval").fill("1 day")
    expect(page.locator("#proposal")).to_have_text(re.compile("^There is no preview of these settings"))


def test_a_broken_file_shows_its_caches_in_error_and_one_is_built_as_soon_as_it_is_mended(visit, airflow, hook):
    file, names, user = airflow.home / "dags/patterns/more.yaml", ("first", "second", "third"), visit()
    cache = {
        "database": DATABASE,
        "roles": {"site": {"template": "Site"}},
        "cache": {"every": "1h", "starts": "2099-01-01"},
    }
    sound = json.dumps({"patterns": dict.fromkeys(names, cache)})

    def save(text):
        file.write_text(text)
        (airflow.home / "dags/everything.py").touch()  # so that Airflow reads it without delay

    save(sound[:-1])
    try:
        for name in (*names, "deleted"):  # as their DAGs did while the file was sound
            builds = hook.get_conn().store.builds
            builds.begin(Pattern(name=name, **cache), Origin(f"patterncache__{name}", "old"), Outcome.OVERTAKEN)
        airflow.wait_for("the error DAG", lambda: airflow.api("dags?dag_id_pattern=more_yaml")["dags"])
        user.go()
        for name in names:
            expect(user.row(name)).to_contain_text("Error misconfigured")
        expect(user.row("deleted")).to_have_count(0)
        expect(user.open("first")).to_contain_text("more.yaml:")
        file.write_text(sound)
        user.go().row("first").get_by_role("button", name="Rebuild").dblclick()
        save(sound)
        expect(user.frame.get_by_role("status")).to_have_text("A run of patterncache__first is queued.")
        assert len(rest.runs(airflow, "patterncache__first")) == 1
    finally:
        file.write_text(sound)


def test_browse_search_download_why_and_accepting_a_removal(visit, airflow, site, hook):
    rest.finished(airflow, "patterncache__valves")
    user = visit().go()
    user.open("valves").get_by_role("link", name="Browse matches").click()
    user.frame.get_by_role("link", name="Next").click()
    expect(user.frame.locator("tbody tr")).to_have_count(11)
    user.frame.get_by_label("Search matches").fill("<IMG")
    user.frame.get_by_role("button", name="Search").click()
    expect(user.frame.locator("tbody tr")).to_have_text([re.compile(re.escape(MARKUP))])
    with user.page.expect_download() as download:
        user.frame.get_by_role("link", name="Download CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 62

    for number in range(50):
        site.simulator.plant.hide(f"Valve {number}")
    user.go().row("valves").get_by_role("button", name="Re-run").click()
    expect(user.row("valves")).to_contain_text("visibility lost")
    user.frame.get_by_label("Search caches").fill("valves")
    expect(user.open("valves").get_by_role("listitem")).to_have_count(50)
    user.picture("held-back")
    assert len(hook.matches("valves", "read")) == 61
    user.frame.get_by_role("link", name="See all that would go").click()
    expect(user.frame.locator("summary")).to_have_text([f"50 in {DATABASE}"])
    user.picture("all-held-back")
    with user.page.expect_download() as download:
        user.frame.get_by_role("link", name="Download CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 51
    user.frame.get_by_role("link", name="Back to the cache").click()
    user.frame.get_by_role("button", name="Accept the removals").click()
    user.frame.get_by_role("button", name="Accept and rebuild").click()
    expect(user.row("valves").locator(".badge").first).to_have_text("Completed")
    assert len(hook.matches("valves", "read")) == 11

    user.go().open("pumps").get_by_role("link", name="Browse matches").click()
    expect(user.frame.locator("tbody tr")).to_have_count(9)
    user.picture("matches")
    user.go().open("pumps").get_by_role("link", name="Why is an element missing?").click()
    user.frame.get_by_label("Element").fill(pump(77))
    user.frame.get_by_label("Element").press("Enter")
    expect(user.frame.get_by_role("status")).to_contain_text("its name 'Pump 0077' does not fit")
    user.picture("why")
    user.frame.get_by_label("Element").fill("motor")
    user.frame.get_by_label("Element").press("Enter")
    expect(user.frame.get_by_role("status")).to_contain_text("More than 50 elements are named 'motor'")
    user.picture("why-choice")
    user.frame.get_by_role("status").get_by_role("link").first.click()
    expect(user.frame.get_by_role("status")).to_contain_text("its template is 'Motor'")


def test_a_live_pattern_is_weighed_and_scheduled(visit, airflow):
    rest.finished(airflow, "by_hand", 0 if rest.runs(airflow, "by_hand") else rest.trigger(airflow, "by_hand"))
    user = visit().go()
    user.frame.get_by_role("link", name="Live patterns").click()
    row = user.frame.get_by_role("row").filter(has_text="uncached")
    expect(row).to_contain_text("Too early to say")
    user.picture("live")
    row.get_by_role("link", name="Schedule").click()
    user.frame.get_by_role("textbox", name="Interval").fill("6")
    expect(user.frame.locator("#proposal")).to_contain_text("needs a unit")
    user.frame.locator("[name=repeat]").select_option("cron")
    user.frame.get_by_role("textbox", name="Cron").fill("30 2 * * 1")
    expect(user.frame.locator("#proposal")).to_contain_text("Built at 02:30, only on Monday (UTC)")
    expect(user.frame.get_by_role("listitem")).to_have_text([re.compile("Mon .* 02:30 UTC")] * 5)
    assert user.frame.locator("#block").inner_text() == "    cache:\n      cron: 30 2 * * 1\n"
    user.picture("schedule")
    user.frame.get_by_role("textbox", name="Cron").fill("R 3 * * *")
    expect(user.frame.locator("#proposal")).to_contain_text("does not give fixed times")
    user.frame.locator("[name=pattern]").select_option("pumps")
    expect(user.frame.get_by_role("textbox", name="Chunk size")).to_have_value("5")
