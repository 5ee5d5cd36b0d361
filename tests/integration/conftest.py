import json
import logging
from typing import NamedTuple

import pytest

from airflow_provider_patterncache.cli.main import main


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(sim, capsys, monkeypatch):
    """Runs a command in this process."""

    own = logging.getLogger("airflow_provider_patterncache")
    for name in ("handlers", "propagate"):
        monkeypatch.setattr(own, name, getattr(own, name))
    monkeypatch.setenv("_AIRFLOW_PROCESS_CONTEXT", "client")

    def run(*arguments):
        capsys.readouterr()
        return Result(main(list(map(str, arguments))), *capsys.readouterr())

    return run
