"""Random graphs and patterns, and a matcher that tries every combination. It shares nothing with the resolver."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from airflow_provider_patterncache.simulator import Formula, Plant, Point, State

LINEAGE = {None: [], "A": ["A"], "B": ["B"], "B2": ["B2", "B"]}
BAD = State("Bad Input", 255, system=True)
STREAMS = {
    "Flow": Point(categories=("Live",)),
    "Flow Rate": Point(),
    "Sum": Formula(inputs=("Flow",), compute=abs, categories=("Live",)),
    "Working": Point(hidden=True),
}


@dataclass(eq=False)
class Vertex:
    id: str
    name: str
    path: str
    template: str | None
    categories: list
    values: dict
    streams: dict
    parents: list = field(default_factory=list)  # the primary one first, or None for the database

    def up(self, primary):
        """A reference back to an element's own primary ancestor does not count."""
        parents = self.parents[: 1 if primary else None]
        return [parent for parent in parents if parent and not parent.path.startswith(f"{self.path}\\")]


def random_graph(rng, cycles, namesakes=False):
    plant, vertices = Plant(server="AF01", database="Water"), []
    plant.add_category("Red")
    plant.add_template("A")
    plant.add_template("B")
    plant.add_template("B2", base="B")
    for number in range(rng.randint(4, 13)):
        parent = rng.choice([None, *vertices, *vertices])
        name = f"{rng.choice(['x', 'Y', 'é'])}{number}"
        if namesakes:
            free = sorted({"x1", "Y2", "t"} - {other.name for other in vertices if other.parents[0] is parent})
            name = rng.choice(free or [name])
        path = f"{parent.path}\\{name}" if parent else name
        template, categories = rng.choice(list(LINEAGE)), rng.choice([[], ["Red"]])
        values = {key: rng.choice([1, 2, 3, "2", "02", "t", "T", BAD]) for key in "VW" if rng.random() < 0.85}
        if rng.random() < 0.7:
            values["N"] = rng.choice([name, *(other.name for other in vertices)]).upper()
        streams = {name: source for name, source in STREAMS.items() if rng.random() < 0.6}
        element = plant.add_element(path, template=template, categories=categories, attributes=values | streams)
        vertices.append(Vertex(element.id, name, path, template, categories, values, streams, [parent]))
    for _ in range(rng.randint(0, 7 if namesakes else 4)):
        first, second = rng.sample(range(len(vertices)), 2)
        parent, child = (vertices[i] for i in ((first, second) if cycles else sorted((first, second))))
        if parent not in child.parents:
            plant.add_reference(parent.path, child.path, weak=True)
            child.parents.append(parent)
    return plant, vertices


def random_pattern(rng, vertices):
    roles = {}
    for name in "abcd"[: rng.randint(1, 4)]:
        role, usable = {}, [earlier for earlier in roles if roles[earlier].get("presence") != "absent"]
        if usable and rng.random() < 0.85:
            relation, anchor = rng.choice(["child_of", "under", "under", "above"]), rng.choice(usable)
            role[relation] = anchor
            if rng.random() < 0.25:
                role["references"] = "primary"
            if roles[anchor].get("presence") == "optional":
                role["presence"] = "optional"
        elif rng.random() < 0.15:
            roles[name] = {"path": rng.choice(vertices).path}
            continue
        if rng.random() < 0.45:
            role["template"] = rng.choice(["A", "B", "B", "B2", ["A", "B"], ["B2", "B"], ["A", "B2"]])
            role["derived"] = rng.random() < 0.8
        if rng.random() < 0.15:
            role["name"] = rng.choice(["X*", "É*", ["y*", "?1"], {"not": "x?"}])
        elif usable and rng.random() < 0.12:
            role["name"] = {"same_as": f"{rng.choice(usable)}|N"}
        if rng.random() < 0.1:
            role["category"] = "red"
        if rng.random() < 0.3:
            tests = [2, "t", {"not": 2}, {"in": [1, "T"]}, {"gte": 2}, {"exists": False}, {"exists": True}]
            tests += [{"same_as": f"{earlier}|V"} for earlier in usable] * 3
            role["where"] = {key: rng.choice(tests) for key in rng.sample("VW", rng.choice([1, 1, 2]))}
        if usable and "presence" not in role and rng.random() < 0.35:
            role["presence"] = rng.choice(["optional", "absent"])
        if role.get("presence") != "absent" and rng.random() < 0.1:
            role["attributes"] = {"flow": {"path": rng.sample(["Flow", "Flow Rate", "W"], 2)}}
        if role.get("presence") != "absent" and rng.random() < 0.1:
            role["streams"] = rng.choice([{}, {"name": "flow*"}, {"category": "live"}, {"source": "pi point"}])
        roles[name] = role
    return roles, rng.choice(vertices).path if rng.random() < 0.25 else None


def brute_force(vertices, roles, root):
    """Each match as a tuple of GUIDs, in the promised order."""
    root = next((vertex for vertex in vertices if vertex.path == root), None)
    matches = [{}]
    for name, role in roles.items():
        extended = []
        for match in matches:
            found = [vertex for vertex in vertices if _is_candidate(vertex, role, match, root)]
            found.sort(key=lambda vertex: vertex.path.lower())
            if role.get("presence") == "absent":
                extended += [] if found else [match]
            else:
                found = found or ([None] if role.get("presence") == "optional" else [])
                extended += [{**match, name: vertex} for vertex in found]
        matches = extended
    return [tuple(vertex and vertex.id for vertex in match.values()) for match in matches]


def fallback_path(vertex, role):
    """Which of the role's paths its alias must come from."""
    return next((path for path in role["attributes"]["flow"]["path"] if path in vertex.values | vertex.streams), None)


def stream_paths(vertex, role):
    passing = {
        (): {"Flow", "Flow Rate", "Sum"},
        ("name",): {"Flow", "Flow Rate"},
        ("category",): {"Flow", "Sum"},
        ("source",): {"Flow", "Flow Rate"},
    }
    return sorted(vertex.streams.keys() & passing[tuple(role["streams"])]) if "streams" in role else []


def _is_candidate(vertex, role, match, root):
    primary = role.get("references") == "primary"
    if "path" in role:
        return vertex.path == role["path"]
    if "above" in role:
        start = match[role["above"]]
        return bool(start) and vertex in _first_on_each_route([start], primary, lambda v: _fits(v, role, match))
    if vertex in match.values() or not _fits(vertex, role, match):
        return False
    if "child_of" in role:
        return match[role["child_of"]] in vertex.up(primary)
    if "under" in role:
        return match[role["under"]] in _ancestors([vertex], primary)
    return root in (None, vertex) or root in _ancestors([vertex], False)


def _ancestors(route, primary):
    for parent in route[-1].up(primary):
        if parent not in route:
            yield parent
            yield from _ancestors([*route, parent], primary)


def _first_on_each_route(route, primary, fits):
    for parent in route[-1].up(primary):
        if parent not in route:
            yield from [parent] if fits(parent) else _first_on_each_route([*route, parent], primary, fits)


def _fits(vertex, role, match):
    if "template" in role:
        wanted = role["template"] if isinstance(role["template"], list) else [role["template"]]
        if set(wanted).isdisjoint(LINEAGE[vertex.template][: None if role.get("derived", True) else 1]):
            return False
    if "category" in role and not vertex.categories:
        return False
    if isinstance(role.get("name"), dict) and "same_as" in role["name"]:
        other = match[role["name"]["same_as"][0]]
        if not other or other.values.get("N") != vertex.name.upper():
            return False
    elif "name" in role:
        wanted = role["name"]
        choices = [wanted["not"]] if isinstance(wanted, dict) else [wanted] if isinstance(wanted, str) else wanted
        if any(fnmatchcase(vertex.name.lower(), choice.lower()) for choice in choices) == isinstance(wanted, dict):
            return False
    return all(_holds(vertex.values.get(key), test, match) for key, test in role.get("where", {}).items())


def _holds(value, test, match):
    ((kind, operand),) = test.items() if isinstance(test, dict) else [("in", [test])]
    if kind == "exists":
        return (value is not None) == operand
    if value in (None, BAD):
        return False
    if kind == "same_as":
        other = match[operand[0]] and match[operand[0]].values.get("V")
        return other not in (None, BAD) and _equal(value, other)
    if kind == "gte":
        return str(value).isdigit() and int(value) >= operand
    return any(_equal(value, str(one)) for one in (operand if kind == "in" else [operand])) == (kind == "in")


def _equal(first, second):
    if isinstance(first, str) and isinstance(second, str):
        return first.lower() == second.lower()
    return str(first).isdigit() and str(second).isdigit() and int(first) == int(second)
