"""``why``, over HTTP, against a matcher that tries every combination."""

import random
import re
from collections import Counter

import pytest

from airflow_provider_patterncache.diagnosis.why import surroundings
from airflow_provider_patterncache.diagnosis.why.inquiry import Inquiry
from airflow_provider_patterncache.exceptions import ResolutionError
from airflow_provider_patterncache.matching import branch
from airflow_provider_patterncache.resources import open_database
from airflow_provider_patterncache.simulator import VARIANTS, Behaviour
from tests.support.brute_force import brute_force, random_graph, random_pattern
from tests.support.patterns import DATABASE, pattern

RELATIONS = ("child_of", "under", "above")


class Case:
    """A random graph and pattern."""

    def __init__(self, hook, sim, seed, **shape):
        self.rng = random.Random(seed)
        sim.plant, self.vertices = random_graph(self.rng, **shape)
        self.roles, self.root = random_pattern(self.rng, self.vertices)
        self._hook, self._seed, self.key = hook, seed, None

    def __repr__(self):
        return f"seed {self._seed}: {self.roles}, root {self.root}"

    def ask(self, vertices):
        self.pattern = pattern(self.roles, root=self.root, allow_empty=True, key=self.key)
        with open_database(self._hook.get_conn(), self.pattern) as database:
            inquiry = Inquiry(self.pattern, database)
            return list(map(inquiry.about, database.elements_at([rf"{DATABASE}\{each.path}" for each in vertices])))

    def matches(self, roles, root):
        filled = [name for name, role in roles.items() if role.get("presence") != "absent"]
        return [dict(zip(filled, ids, strict=True)) for ids in brute_force(self.vertices, roles, root)]

    def fills(self, vertex, name, roles, root=None):
        return sum(match[name] == vertex.id for match in self.matches(roles, root))

    def check(self, vertex, found):
        where = (self, vertex.path, found)
        if "cannot be resolved" in found.reason:
            with pytest.raises(ResolutionError):
                self._hook.matches(self.pattern)
            return
        assert found.matched == any(vertex.id in each.values() for each in self.matches(self.roles, self.root)), where
        if found.matched:
            at_least, count = re.match(r"it is in (at least )?([\d,]+)", found.reason).groups()
            count, true = int(count.replace(",", "")), self.fills(vertex, found.role, self.roles, self.root)
            assert 0 < count <= true if at_least else count == true, where
        else:
            assert self._is_in_the_way(vertex, found), where

    def _is_in_the_way(self, vertex, found):
        """Whether the named setting rules the element out by itself, or where it says of the way through the roles."""
        if blamed := re.findall(r"its '(\w)', \\\\AF01\\Water\\(\S+), is not matched", found.reason):
            name, path = blamed[-1]
            vertex = next(each for each in self.vertices if each.path == path)
        else:
            name = found.role or found.setting[1]
        if found.setting == ("root",):
            return not self.fills(vertex, name, {name: {}}, self.root)
        _, culprit, *keys = found.setting
        role = self.roles[culprit]
        if culprit == name and keys == ["presence"]:
            return role["presence"] == "absent"
        if culprit == name and (alone := _only(role, *keys)):
            return not self.fills(vertex, name, {name: alone})
        names = list(self.roles)
        end = max(names.index(name), names.index(culprit))
        before, through = ({each: self.roles[each] for each in names[:last]} for last in (end, end + 1))
        got_that_far = name not in before or self.fills(vertex, name, before, self.root)
        return got_that_far and not self.fills(vertex, name, through, self.root)

    def mend(self, setting):
        """Take that test out of the definition. It is a ``KeyError`` to blame one that is not there."""
        if setting == ("root",):
            assert self.root
            self.root = None
            return
        _, name, *keys = setting
        role = self.roles[name]
        if keys in ([], ["presence"]):
            assert role.get("presence") == ("absent" if keys else None)
            role["presence"] = "optional"
        else:
            del (role["where"] if keys[0] == "where" else role)[keys[-1]]
        for role in self.roles.values():
            anchors = [self.roles[role[key]] for key in RELATIONS if key in role]
            if "template" not in role:
                role.pop("derived", None)
            if not anchors:
                role.pop("references", None)
            elif anchors[0].get("presence") == "optional":
                role.setdefault("presence", "optional")


def _only(role, key=None, path=None):
    """A role with just that test, unless the test needs another role."""
    if key not in ("path", "template", "derived", "name", "category", "where"):
        return None
    alone = {"where": {path: role[key][path]}} if path else {key: role[key]}
    return None if "same_as" in str(alone) else alone | ({"template": role["template"]} if key == "derived" else {})


@pytest.fixture(params=["small", "large"])
def size(request, monkeypatch):
    """With these limits, a graph of a dozen elements is sampled and walked as a large database is."""
    if request.param == "large":
        monkeypatch.setattr(surroundings, "SAMPLE", 2)
        monkeypatch.setattr(branch, "_SMALL_BRANCH", 2)
        monkeypatch.setattr(branch, "_LISTED_PER_WALKED", 1)
    return request.param


@pytest.mark.parametrize(
    ("first", "variant"),
    [(0, ""), (1000, "search_follows_weak=false"), (2000, "paths_multiply=false"), (3000, "cycle_paths=closing")],
)
def test_an_element_is_said_to_match_just_when_it_does(hook, sim, size, first, variant):
    sim.behaviour = VARIANTS.get(variant, Behaviour())
    first += 500 if size == "large" else 0
    verdicts = Counter()
    for seed in range(first, first + 6):
        case = Case(hook, sim, seed, cycles=seed % 2)
        asked = case.rng.sample(case.vertices, 4)
        for vertex, found in zip(asked, case.ask(asked), strict=True):
            case.check(vertex, found)
            verdicts[found.matched] += 1
    assert min(verdicts[True], verdicts[False]) >= 2


def test_mending_each_named_cause_in_turn_gets_the_element_matched(hook, sim):
    blamed = set()
    for seed in range(5000, 5040):
        case = Case(hook, sim, seed, cycles=False)
        vertex = case.rng.choice(case.vertices)
        while True:
            (found,) = case.ask([vertex])
            case.check(vertex, found)
            # No edit lets one element fill two roles.
            if found.matched or not found.setting or re.search("(^|matched: )it already fills", found.reason):
                break
            case.mend(found.setting)
            blamed.add(found.setting[2] if len(found.setting) > 2 else found.setting[0])
    assert blamed >= {*RELATIONS, "root", "path", "template", "name", "category", "where", "presence", "roles"}


def test_one_and_key_are_blamed_only_when_they_stop_a_build(hook, sim):
    blamed = Counter()
    for seed in range(7000, 7020):
        case = Case(hook, sim, seed, cycles=False)
        name = case.rng.choice([name for name, role in case.roles.items() if role.get("presence") != "absent"])
        if seed % 2:
            case.roles[name]["one"] = True
        else:
            case.key = [name]
        asked = case.rng.sample(case.vertices, 3)
        for vertex, found in zip(asked, case.ask(asked), strict=True):
            case.check(vertex, found)
            blamed.update(re.findall("'(one|key): ", found.reason))
    assert blamed.keys() == {"one", "key"}
