"""The resolver, over HTTP, against a matcher that tries every combination."""

import random

import pytest

from airflow_provider_patterncache import AssetFrameworkHook
from airflow_provider_patterncache.exceptions import ResolutionError
from airflow_provider_patterncache.simulator import VARIANTS, Behaviour
from tests.support.brute_force import brute_force, fallback_path, random_graph, random_pattern, stream_paths
from tests.support.patterns import pattern

HOW_PATHS_ARE_LISTED = ["", "cycle_paths=closing", "paths_multiply=false", "search_follows_weak=false"]
# The switches that a resolve can meet. Under null_primary_path no element has a primary parent, which the
# brute-force matcher does not model.
OTHER_SWITCHES = (
    "shuffle_name_ties", "id_order", "paging_links", "repeat_elements", "root_in_results", "unknown_template",
    "inherit_base_categories", "fold_non_ascii", "path_follows_listing", "full_ids_in_links", "null_for_empty",
    "null_unused_fields", "selection_hides_errors", "static_in_streamsets", "bad_web_id_fails_call",
    "reverse_streamsets", "stale_until_no_cache", "parallel_batch", "not_found_status", "error_body",
    "omit_empty_items",
)  # fmt: skip


def compare(hook, sim, seeds, patterns=random_pattern, cycles=False, namesakes=False):
    nonempty = 0
    for seed in seeds:
        rng = random.Random(seed)
        sim.plant, vertices = random_graph(rng, cycles, namesakes)
        roles, root = patterns(rng, vertices)
        try:
            matches = list(hook.matches(pattern(roles, root=root, allow_empty=True)))
        except ResolutionError as error:
            if "no element of role" in str(error):
                continue
            raise
        found = [tuple(element and element.id for element in match.elements) for match in matches]
        assert found == brute_force(vertices, roles, root), f"seed {seed}: {roles}, root {root}"
        assert len({match.key for match in matches}) == len(matches)
        for name, element in {pair for match in matches for pair in match.items() if pair[1]}:
            check_attributes(element, next(vertex for vertex in vertices if vertex.id == element.id), roles[name])
        nonempty += bool(found)
    assert nonempty >= len(seeds) / 5


def check_attributes(element, vertex, role):
    assert list(element.streams) == stream_paths(vertex, role)
    if "attributes" in role:
        path, found = fallback_path(vertex, role), element.attributes["flow"]
        assert path == (found and AssetFrameworkHook().get(f"attributes/{found.web_id}")["Name"])


def one_relation(rng, vertices):
    roles = {"a": rng.choice([{}, {"template": "B"}]), "b": {rng.choice(["child_of", "under", "above"]): "a"}}
    return roles, rng.choice([None, rng.choice(vertices).path])


def test_graphs_with_second_parents(hook, sim, connect):
    connect(page_size=4)
    compare(hook, sim, range(300))


@pytest.mark.parametrize("variant", HOW_PATHS_ARE_LISTED)
def test_graphs_with_cycles(hook, sim, variant):
    sim.behaviour = VARIANTS.get(variant, Behaviour())
    compare(hook, sim, range(1000, 1100), cycles=True)


@pytest.mark.parametrize("variant", HOW_PATHS_ARE_LISTED)
def test_graphs_whose_siblings_share_names(hook, sim, variant):
    sim.behaviour = VARIANTS.get(variant, Behaviour())
    compare(hook, sim, range(3120, 3200), one_relation, cycles=True, namesakes=True)


@pytest.mark.parametrize("variant", sorted(name for name in VARIANTS if name.startswith(OTHER_SWITCHES)))
def test_every_other_unverified_server_behaviour(hook, sim, variant):
    sim.behaviour = VARIANTS[variant]
    compare(hook, sim, range(2000, 2020))
