"""Files in the DAG bundle that is being run. A Git bundle's path holds the commit, so no setting can name it."""

from __future__ import annotations

import sys
from pathlib import Path

_DAG_MODULE_PREFIX = "unusual_prefix_"


def in_bundle(path: Path) -> Path | None:
    """Where a relative path exists in the bundle of the DAG file that Airflow is parsing or running, if it does."""
    dag_file = None if path.is_absolute() else _dag_file()
    root = dag_file and _bundle_root(dag_file)
    if dag_file is None or root is None:
        return None
    # The folders above the root count too, since a bundle may be the "dags" in "dags/patterns".
    candidates = (folder / path for folder in reversed(dag_file.parents))
    return next((found for found in candidates if found.is_relative_to(root) and found.exists()), None)


def _dag_file() -> Path | None:
    """Airflow tells a file nothing while it parses it, but gives its module a name that no other has."""
    names = [name for name in list(sys.modules) if name.startswith(_DAG_MODULE_PREFIX)]
    file = getattr(sys.modules[names[-1]], "__file__", None) if names else None
    return Path(file) if file else None


def _bundle_root(dag_file: Path) -> Path | None:
    """Airflow appends it to ``sys.path``."""
    return next((Path(entry) for entry in reversed(sys.path) if Path(entry) in dag_file.parents), None)
