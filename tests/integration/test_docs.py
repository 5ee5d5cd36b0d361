"""The docs' examples run, and what the docs point to exists."""

import json
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

import airflow_provider_patterncache
from airflow_provider_patterncache import Cache, Pattern, Role, load_patterns
from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.cli.declarations import COMMANDS
from airflow_provider_patterncache.definitions.job import Job
from airflow_provider_patterncache.definitions.load import Load
from airflow_provider_patterncache.get_provider_info import get_provider_info
from airflow_provider_patterncache.piwebapi.endpoint import Endpoint
from airflow_provider_patterncache.simulator import Plant, Point
from tests.support.patterns import names

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
RECIPES = ROOT / "docs/howto/patterns.md"


def blocks(page):
    return re.findall(r"^```(yaml|python|sh|sql)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def utility():
    plant = Plant(server="AF01", database="Utility")
    for template in ("Wind Farm", "Meter", "Feeder", "Breaker", "Relay", "Site", "Pump", "Motor", "Reactor"):
        plant.add_template(template)
    plant.add_template("Turbine", attributes={"Active Power": Point()})
    plant.add_template("Met Mast", attributes={"Wind Speed": Point()})
    plant.add_template("Batch", instance_type="EventFrame")
    for farm in ("East", "West"):
        plant.add_element(farm, "Wind Farm")
        plant.add_element(rf"{farm}\Mast {farm}", "Met Mast")
        plant.add_element(rf"{farm}\Row")
        plant.add_element(rf"{farm}\Row\Turbine {farm}", "Turbine")
    plant.add_element("Grid")
    plant.add_element(r"Grid\Works", "Site", attributes={"Tariff": 0.25})
    for number in (1, 2):
        plant.add_element(rf"Grid\Feeder {number}", "Feeder", attributes={"ID": number})
        plant.add_element(rf"Grid\Breaker {number}", "Breaker", ["Critical"])
        plant.add_element(rf"Grid\Works\Pump {number}", "Pump")
        plant.add_element(f"Reactor {number}", "Reactor")
    for number, feeder in ((1, "002"), (2, "001"), (3, "009")):
        plant.add_element(rf"Grid\Meter {number}", "Meter", attributes={"Feeder ID": feeder})
    plant.add_element(r"Grid\Breaker 1\Relay", "Relay")
    plant.add_element(r"Grid\Works\Pump 1\Motor", "Motor")
    plant.add_event_frame("Batch 7", clock.now() - timedelta(hours=2), template="Batch", elements=["Reactor 2"])
    return plant


@pytest.fixture
def follow(hook, sim, plant, cli, store, tmp_path, monkeypatch):
    """Does what a page says, in order, in a folder of its own that has the example definitions."""

    def run(page):
        monkeypatch.chdir(tmp_path)
        folder = shutil.copytree(ROOT / "dags/patterns", tmp_path / "dags/patterns")
        monkeypatch.setenv("AIRFLOW__PATTERNCACHE__DEFINITIONS", str(folder))
        monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", json.dumps({"conn_type": "sqlite", "host": "warehouse.db"}))
        sim.plant, scope = utility() if page == RECIPES else plant, {"__name__": "docs"}
        for number, (language, code) in enumerate(blocks(page)):
            if language == "yaml":
                (folder / f"{number}.yaml").write_text(code)
                patterns = load_patterns(folder / f"{number}.yaml")
                assert not patterns.errors
                assert all(list(hook.matches(each)) for each in patterns.values() if isinstance(each, Pattern))
            elif language == "python":
                exec(code, scope)
            elif language == "sql" and "patterncache_" in code:
                with store.sql.read() as connection:
                    connection.exec_driver_sql(code).all()
            elif language == "sql":
                with closing(sqlite3.connect("warehouse.db")) as warehouse:
                    assert warehouse.execute(code).fetchall()
            else:
                for line in code.splitlines():
                    assert (done := cli(*shlex.split(line)[1:])).code == 0, done.err
        for test in [value for name, value in scope.items() if name.startswith("test_")]:
            test(sim, plant)

    return run


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page) and page != RECIPES], ids=lambda p: p.stem)
def test_a_pages_examples_run(follow, page):
    follow(page)


def test_the_recipes_give_what_their_headings_say(follow, hook):
    follow(RECIPES)
    assert names(hook.matches("turbine_wind"), "turbine", "mast") == [
        ("Turbine East", "Mast East"),
        ("Turbine West", "Mast West"),
    ]
    assert names(hook.matches("meter_feeder")) == [("Meter 1", "Feeder 2"), ("Meter 2", "Feeder 1")]
    assert names(hook.matches("unprotected")) == ["Breaker 2"]
    costs = [(row["motor__name"], row["site__tariff__value"]) for row in hook.matches("pump_costs").rows()]
    assert costs == [("Motor", 0.25), (None, 0.25)]
    pairs, settings = [], {"frames": "batches", "referencing": "reactor", "consumer": "c", "start": "1 day"}
    hook.for_each("reactors", lambda frame, match: pairs.append((frame.name, match["reactor"].name)), **settings)
    assert pairs == [("Batch 7", "Reactor 2")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            assert re.search(f"(?im)^#+ {anchor.replace('-', '.')}$", target.read_text()), anchor


def test_each_guarantee_names_a_test_that_exists():
    tests = "".join(file.read_text() for file in ROOT.glob("tests/**/test_*.py"))
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs/guarantees.md").read_text())
    assert named
    assert [name for name in named if f"def {name}(" not in tests] == []


def typed_keys(model):
    """The keys that a user writes. The schema leaves out those that only the loader sets."""
    return list(model.model_json_schema()["properties"])


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ("reference/patterns.md", typed_keys(Pattern) + typed_keys(Role)),
        ("reference/loads.md", typed_keys(Load)),
        ("reference/cache.md", typed_keys(Cache)),
        ("reference/python.md", [*dir(airflow_provider_patterncache), *typed_keys(Job)]),
        (
            "reference/commands.md",
            [c.name for c in COMMANDS] + [o.flags[0] for c in COMMANDS for o in c.options if "--" in o.flags[0]],
        ),
        ("connections.md", Endpoint.model_fields.keys() - {"url", "login", "password"}),
    ],
)
def test_the_reference_is_complete(page, words):
    """Whole, in code font or a heading: 'key' in a sentence, or 'ttl' inside 'max_ttl', does not count."""
    in_code = " ".join(re.findall(r"(?m)`+[^`]+`+|^#.*", (ROOT / "docs" / page).read_text()))
    assert sorted(set(words) - set(re.findall(r"[\w-]+", in_code))) == []


def test_the_connection_form_has_only_real_extras():
    (connection,) = get_provider_info()["connection-types"]
    assert sorted(connection["conn-fields"].keys() - Endpoint.model_fields.keys()) == []


def test_a_star_import_gives_every_public_name():
    scope = {}
    exec("from airflow_provider_patterncache import *", scope)
    assert scope.keys() >= {"PatternCacheHook", *dir(airflow_provider_patterncache)}


def test_the_pytest_plugin_loads_nothing_until_its_fixtures_are_used():
    script = "import sys, pytest; before = set(sys.modules); import {}.testing; print(*set(sys.modules) - before)"
    package = airflow_provider_patterncache.__name__
    loaded = subprocess.check_output([sys.executable, "-c", script.format(package)], text=True).split()
    assert {name.removeprefix(package) for name in loaded} == {"", ".testing", ".basics", ".basics.lazy"}
