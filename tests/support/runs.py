"""A build task in a DAG run, with no scheduler."""

from types import SimpleNamespace

from airflow.sdk.execution_time.context import set_current_context

from airflow_provider_patterncache import PatternCacheBuildOperator
from airflow_provider_patterncache.basics import clock
from tests.support.patterns import pumps


def dag_run(run_id, work=None, params=None, conf=None, **arguments):
    """Triggers a run now. Each call of the result is a try of its task, as after clearing it, and gives the count."""
    task = SimpleNamespace(dag_id="d", run_id=run_id, task_id="b", map_index=-1, xcom_push=lambda *_: None)
    context = {"ti": task, "dag_run": SimpleNamespace(conf=conf, run_after=clock.now()), "params": params or {}}

    def attempt(wanted=None):
        operator = PatternCacheBuildOperator(task_id="b", pattern=wanted or pumps(), **arguments)
        with set_current_context(context):
            return work().matches if work else operator.execute(context)["matches"]

    return attempt
