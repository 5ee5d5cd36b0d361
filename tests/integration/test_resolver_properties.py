"""The resolver, over HTTP, against a matcher that tries every combination."""

import random

import pytest

from airflow_provider_patterncache.exceptions import ResolutionError
from airflow_provider_patterncache.simulator import VARIANTS, Behaviour
from tests.support.brute_force import brute_force, random_graph, random_pattern
from tests.support.patterns import pattern


def compare(hook, sim, seeds, cycles=False, patterns=random_pattern):
    nonempty = 0
    for seed in seeds:
        rng = random.Random(seed)
        sim.plant, vertices = random_graph(rng, cycles)
        roles, root = patterns(rng, vertices)
        try:
            matches = list(hook.matches(pattern(roles, root=root, allow_empty=True)))
        except ResolutionError as error:
            if "unknown attribute" in str(error):
                continue
            raise
        found = [tuple(element and element.id for element in match.elements) for match in matches]
        assert found == brute_force(vertices, roles, root), f"seed {seed}: {roles}, root {root}"
        assert len({match.key for match in matches}) == len(matches)
        nonempty += bool(found)
    assert nonempty >= len(seeds) / 5


def test_graphs_with_second_parents(hook, sim, connect):
    connect(page_size=4)
    compare(hook, sim, range(500))


def test_graphs_with_cycles(hook, sim):
    sim.behaviour = Behaviour(cycle_paths="closing")
    compare(hook, sim, range(1000, 1400), cycles=True)


@pytest.mark.parametrize("relation", ["child_of", "under"])
def test_cycles_that_the_server_leaves_out_of_its_paths(hook, sim, relation):
    compare(hook, sim, range(3000, 3080), cycles=True, patterns=lambda *_: ({"a": {}, "b": {relation: "a"}}, None))


# With that switch no element has a primary parent, which the oracle does not model.
@pytest.mark.parametrize("variant", sorted(VARIANTS.keys() - {"null_primary_path=true"}))
def test_every_unverified_server_behaviour(hook, sim, variant):
    sim.behaviour = VARIANTS[variant]
    compare(hook, sim, range(2000, 2120 if "paths" in variant or "weak" in variant else 2020))
