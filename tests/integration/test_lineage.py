"""What the OpenLineage provider is told."""

from types import SimpleNamespace

import pytest

from airflow_provider_patterncache import ExportMatchesOperator, build_cache_dags
from tests.support.consumers import flows
from tests.support.patterns import pumps
from tests.support.servers import unavailable

WAREHOUSES = {
    "PG": "postgres://loader:hunter2@127.0.0.1/plant",
    "MY": "mysql://loader:hunter2@127.0.0.1:3307/plant",
}


@pytest.mark.parametrize(
    ("where", "output"),
    [
        ({"conn_id": "pg", "table": "pumps"}, ("postgres://127.0.0.1:5432", "plant.public.pumps")),
        ({"conn_id": "pg", "table": "raw.pumps"}, ("postgres://127.0.0.1:5432", "plant.raw.pumps")),
        ({"conn_id": "my", "table": "pumps"}, ("mysql://127.0.0.1:3307", "plant.pumps")),
        ({"delta": "s3a://lake/raw/pumps/"}, ("s3://lake", "raw/pumps")),
        ({"path": "s3://aws_default@lake/pumps.csv"}, ("s3://lake", "pumps.csv")),
        ({"path": "/data/pumps.csv"}, ("file", "/data/pumps.csv")),
    ],
)
def test_an_export_names_its_database_and_its_destination(hook, monkeypatch, where, output):
    try:
        from airflow.providers.openlineage.extractors import ExtractorManager
        from airflow.utils.state import TaskInstanceState

        if where.get("conn_id") == "my":
            import airflow.providers.mysql  # noqa: F401
    except ImportError as error:
        unavailable(error.name)
    for name, address in WAREHOUSES.items():
        monkeypatch.setenv(f"AIRFLOW_CONN_{name}", address)
    task = ExportMatchesOperator(task_id="e", pattern=hook.build(pumps()).reference, **where)
    run = SimpleNamespace(run_id="manual")
    found = ExtractorManager().extract_metadata(run, task, TaskInstanceState.SUCCESS, None)
    assert [(dataset.namespace, dataset.name) for dataset in found.inputs] == [("piaf://af01", "Water")]
    assert [(dataset.namespace, dataset.name) for dataset in found.outputs] == [output]


def test_a_load_names_its_database_and_its_table(hook):
    try:
        from airflow.providers.openlineage.extractors import ExtractorManager
        from airflow.utils.state import TaskInstanceState
    except ImportError as error:
        unavailable(error.name)
    loads = {"raw": {"every": "5 min", "start": "1 day", "to": {"delta": "s3://lake/raw"}}}
    (dag,) = build_cache_dags([flows(loads=loads)]).values()
    task = dag.get_task("write").unmap({"run_slice": {}})
    found = ExtractorManager().extract_metadata(SimpleNamespace(run_id="manual"), task, TaskInstanceState.SUCCESS, None)
    datasets = [(dataset.namespace, dataset.name) for dataset in (*found.inputs, *found.outputs)]
    assert datasets == [("piaf://af01", "Water"), ("s3://lake", "raw")]
