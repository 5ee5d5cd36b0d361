"""What the OpenLineage provider is told."""

from types import SimpleNamespace

import pytest

from airflow_provider_patterncache import ExportMatchesOperator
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
