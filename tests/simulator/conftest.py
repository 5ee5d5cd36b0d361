import pytest

from airflow_provider_patterncache.simulator import Simulator
from tests.simulator.support import Caller, small_plant


@pytest.fixture
def plant():
    return small_plant()


@pytest.fixture
def sim(plant):
    with Simulator(plant) as simulator:
        yield simulator


@pytest.fixture
def api(sim):
    caller = Caller(sim)
    with caller.session:
        yield caller
