"""Definitions in a Git DAG bundle, with Airflow's own git provider and a local repository."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

from tests.support.patterns import DATABASE
from tests.support.servers import program, unavailable

DAG_FILE = """
from airflow.sdk import DAG, task
from airflow_provider_patterncache import PatternCacheHook, load_patterns

pattern = load_patterns("dags/patterns")["p"]
with DAG("own"):
    task.for_each_match("p", consumer="c", start="1h")(print)()
    task(lambda: [len(PatternCacheHook().matches(each)) for each in ("p", pattern)], task_id="count")()
"""

# As a worker does for each task: check out the run's version, parse the file, and call the function.
RUN_TASKS = """
import json, sys
from airflow.dag_processing.dagbag import BundleDagBag
from airflow.providers.git.bundles.git import GitDagBundle

results = []
for settings in json.loads(sys.argv[1]):
    bundle = GitDagBundle(name="plant", tracking_ref="main", **settings)
    bundle.initialize()
    bag = BundleDagBag(dag_folder=bundle.path, bundle_path=bundle.path, bundle_name="plant")
    results.append(bag.import_errors or bag.dags["own"].get_task("count").python_callable())
print(json.dumps(results))
"""


def test_patterns_are_found_in_the_bundles_own_version(sim, tmp_path):
    if not find_spec("airflow.providers.git"):
        unavailable("apache-airflow-providers-git")
    repository, stale = tmp_path / "repository", tmp_path / "dags"

    def git(*arguments):
        command = [program("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments]
        return subprocess.run(command, cwd=repository, check=True, capture_output=True, text=True).stdout.strip()

    def define(dags, template):
        (dags / "patterns").mkdir(parents=True, exist_ok=True)
        pattern = {"database": DATABASE, "roles": {"r": {"template": template}}}
        (dags / "patterns/p.yaml").write_text(json.dumps({"patterns": {"p": pattern}}))

    def commit(template):
        define(repository / "dags", template)
        (repository / "dags/own.py").write_text(DAG_FILE)
        git("add", ".")
        git("commit", "-m", template)
        return {"repo_url": str(repository), "version": git("rev-parse", "HEAD")}

    repository.mkdir()
    git("init", "--initial-branch=main")
    define(stale, "No Such Template")
    first, second = commit("Pump"), commit("Site")
    bundles = [{**first, "subdir": "dags"}, {**second, "subdir": "dags"}, first]
    settings = {
        "AIRFLOW__CORE__DAGS_FOLDER": str(stale),
        "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_STORAGE_PATH": str(tmp_path / "bundles"),
    }
    command = [sys.executable, "-c", RUN_TASKS, json.dumps(bundles)]
    done = subprocess.run(command, env=os.environ | settings, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == [[20, 20], [2, 2], [20, 20]]
