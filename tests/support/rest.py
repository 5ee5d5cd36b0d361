"""Runs and tasks, through Airflow's REST API."""

from urllib.parse import quote


def runs(airflow, dag_id):
    return airflow.api(f"dags/{dag_id}/dagRuns?order_by=run_after")["dag_runs"]


def route(run):
    return f"dags/{run['dag_id']}/dagRuns/{quote(run['dag_run_id'])}"


def finished(airflow, dag_id, index=0):
    """That run of the DAG, once it has ended."""

    def look():
        return next((run for run in runs(airflow, dag_id)[index:][:1] if run["state"] in ("success", "failed")), None)

    return airflow.wait_for(f"run {index} of {dag_id}", look)


def trigger(airflow, dag_id, **conf):
    """The index of the new run."""
    airflow.api(f"dags/{dag_id}/dagRuns", "POST", logical_date=None, conf=conf)
    return len(runs(airflow, dag_id)) - 1


def tasks(airflow, run, task_id=None):
    found = airflow.api(f"{route(run)}/taskInstances?order_by=map_index")["task_instances"]
    return [task for task in found if task_id in (None, task["task_id"])]


def result(airflow, run, task_id, map_index=-1):
    query = f"deserialize=true&stringify=false&map_index={map_index}"
    return airflow.api(f"{route(run)}/taskInstances/{task_id}/xcomEntries/return_value?{query}")["value"]


def log(airflow, run, task_id):
    return str(airflow.api(f"{route(run)}/taskInstances/{task_id}/logs/1")["content"])
