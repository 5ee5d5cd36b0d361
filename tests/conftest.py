"""Every test gets an Airflow home of its own making, and none of the developer's settings."""

import atexit
import json
import os
import shutil
import tempfile
from datetime import timedelta

import pytest

from airflow_provider_patterncache.basics import clock
from tests.support.patterns import MONDAY
from tests.support.servers import Postgres

for name in [name for name in os.environ if name.lstrip("_").startswith("AIRFLOW")]:
    del os.environ[name]
os.environ["AIRFLOW_HOME"] = tempfile.mkdtemp(prefix="patterncache-tests-")
os.environ["AIRFLOW__CORE__LOAD_EXAMPLES"] = "false"
atexit.register(shutil.rmtree, os.environ["AIRFLOW_HOME"], ignore_errors=True)


@pytest.fixture
def sim(pi_simulator):
    pi_simulator.clock = lambda: clock.now()  # whichever clock the test puts there
    return pi_simulator


@pytest.fixture
def plant(pi_plant):
    """Two sites of ten pumps."""
    return pi_plant


@pytest.fixture
def connect(sim, monkeypatch):
    """Redefine the connection to the simulator. Keywords that are not a connection's fields are its extras."""

    def define(**settings):
        fields = {name: settings.pop(name) for name in ("host", "login", "password", "port") if name in settings}
        extra = {"retry_delay": 0.005, "proxy": "none", **settings}
        connection = {"conn_type": "piwebapi", "host": sim.url, "extra": extra, **fields}
        monkeypatch.setenv("AIRFLOW_CONN_PIWEBAPI_DEFAULT", json.dumps(connection))

    return define


@pytest.fixture
def hook(sim):
    from airflow_provider_patterncache import PatternCacheHook

    return PatternCacheHook()


@pytest.fixture
def store(hook):
    return hook.get_conn().store


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_database(postgres):
    """Dropped at once: deleting every test's files at the end, once they have reached the disk, takes minutes."""
    connection = postgres.new_database()
    yield connection
    postgres.drop_database(connection["schema"])


@pytest.fixture(params=["sqlite", "postgresql"])
def both_stores(request, sim, monkeypatch):
    """Runs a test on each kind of store. Ask for it before ``store``."""
    if request.param == "postgresql":
        connection = request.getfixturevalue("postgres_database")
        monkeypatch.setenv("AIRFLOW_CONN_PATTERNCACHE_TEST_STORE", json.dumps(connection))
    return request.param


@pytest.fixture
def travel(monkeypatch):
    """Move the provider's clock forward, as in ``travel(hours=2)``."""
    real, offset = clock.now, [timedelta(0)]
    monkeypatch.setattr(clock, "now", lambda: real() + offset[0])

    def move(**duration):
        offset[0] += timedelta(**duration)

    return move


@pytest.fixture
def frozen(monkeypatch):
    """A clock that stands at ``MONDAY`` until it is moved, as in ``frozen(hours=2)``, which returns the time."""
    now = [MONDAY]
    monkeypatch.setattr(clock, "now", lambda: now[0])

    def move(**duration):
        now[0] += timedelta(**duration)
        return now[0]

    return move


@pytest.fixture
def logs(caplog):
    caplog.set_level("INFO", logger="airflow_provider_patterncache")
    return caplog
