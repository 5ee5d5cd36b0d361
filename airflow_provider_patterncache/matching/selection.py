"""Finding each role's pool: the elements that pass its template, name and category."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from uuid import UUID

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.definitions.fields import element_path
from airflow_provider_patterncache.definitions.pattern import Pattern, from_database
from airflow_provider_patterncache.definitions.role import NameFilter, Role
from airflow_provider_patterncache.exceptions import HierarchyChangedError, ResolutionError
from airflow_provider_patterncache.matching.conditions import wildcards
from airflow_provider_patterncache.matching.hierarchy import Hierarchy, Node, Search, Wanted
from airflow_provider_patterncache.matching.relations import Ancestry, refuse_if_moved

_SAMPLE = 25


def name_test(names: NameFilter | None) -> Callable[[str], bool]:
    if names is None:
        return lambda _: True
    wanted = wildcards(names.any_of or ["*"])
    refused = wildcards(names.none_of) if names.none_of else lambda _: False
    return lambda name: bool(wanted(name)) and not refused(name)


def in_any_case(name: str) -> str:
    """A filter that finds at least that name. Whether AF folds case outside ASCII is not documented."""
    return "".join("*" if not letter.isascii() and letter.swapcase() != letter else letter for letter in name)


def server_filter(names: NameFilter | None) -> str | None:
    """The part that AF can apply, as it takes one name. It may find more."""
    wanted = names and names.any_of
    return in_any_case(wanted[0]) if wanted and len(wanted) == 1 else None


def known_template(hierarchy: Hierarchy, typed: str, kind: str) -> str:
    """The template as AF spells it. It must be for objects of that kind."""
    template = hierarchy.template(typed)
    if template is None:
        hint = suggest(typed, hierarchy.template_names())
        raise ResolutionError(f"unknown template '{typed}' in {hierarchy.path}{hint}")
    if template.kind != kind:
        found, needed = (name.replace("EventFrame", "event frame").lower() for name in (template.kind, kind))
        raise ResolutionError(f"'{template.name}' is an {found} template, where an {needed} template is needed")
    return template.name


def known_category(hierarchy: Hierarchy, typed: str) -> str:
    """The category as AF spells it."""
    names = hierarchy.category_names()
    for name in names:
        if name.lower() == typed.lower():
            return name
    raise ResolutionError(f"unknown category '{typed}' in {hierarchy.path}{suggest(typed, names)}")


def typed_element(hierarchy: Hierarchy, typed: str) -> Node:
    """The element that someone typed: a GUID, a full path or a path from the database root."""
    try:
        guid = str(UUID(typed.strip()))
    except ValueError:
        try:
            return known_element(hierarchy, from_database(element_path(typed), hierarchy.path), "element")
        except ValueError as error:
            raise ResolutionError(str(error)) from error
    if element := hierarchy.elements_with_ids([guid])[0]:
        return element
    raise ResolutionError(f"this login sees no element with GUID {guid}")


def known_element(hierarchy: Hierarchy, path: str, what: str) -> Node:
    """The element at a path from the database root."""
    names = path.split("\\")
    steps = ["\\".join([hierarchy.path, *names[: depth + 1]]) for depth in range(len(names))]
    if element := hierarchy.elements_at(steps[-1:])[0]:
        return element
    parent = None
    for name, found in zip(names, hierarchy.elements_at(steps), strict=True):
        if found is None:
            hint = suggest(name, (child.name for child in hierarchy.below(parent)))
            place = parent.path if parent else hierarchy.path
            raise ResolutionError(f"unknown {what} '{path}': this login sees no '{name}' in {place}{hint}")
        parent = found
    raise HierarchyChangedError(f"'{path}' appeared while it was being looked up")


class Pools:
    """The pools of one pattern's roles, with a few bulk listings for each."""

    def __init__(self, pattern: Pattern, hierarchy: Hierarchy) -> None:
        self._pattern = pattern
        self._hierarchy = hierarchy
        self._all_routes = bool(pattern.root) or any(role.relation for role in pattern.roles.values())
        # Misspellings are found before any long listing starts.
        self._templates = {
            name: [known_template(hierarchy, typed, "Element") for typed in role.templates]
            for name, role in pattern.roles.items()
        }
        self._searches = {name: self._search(role) for name, role in pattern.roles.items()}
        self.root = known_element(hierarchy, pattern.root, "root") if pattern.root else None
        self._listings: dict[Search, list[Node]] = {}
        self._pools: dict[str, list[Node]] = {}
        self._within: dict[str, Node | None] = {}
        self._refetch: dict[str, Callable[[], list[Node]]] = {}

    def __getitem__(self, name: str) -> list[Node]:
        return self._pools[name]

    def fill(self, name: str, anchors: list[Node]) -> list[Node]:
        """List the role's pool, in the order of matches. ``anchors`` fill the role it is related to."""
        role, search = self._pattern.roles[name], self._searches[name]
        if role.path:
            pool = self._fill_from_path(name, role.path)
        elif role.above and not (role.templates or search.category or search.name):
            pool = self._fill_from_ancestors(name, role, anchors)
        else:
            within = None if role.above else self._within[role.anchor] if role.anchor else self.root
            pool = self._fill_from_search(name, role, search._replace(within=within))
        if role.name:
            fits = name_test(role.name)
            pool = [node for node in pool if fits(node.name)]
        if not role.derived:
            pool = [node for node in pool if node.template in self._templates[name]]
        self._pools[name] = sorted(pool, key=order)
        return self._pools[name]

    def _search(self, role: Role) -> Search:
        return Search(
            category=role.category and known_category(self._hierarchy, role.category),
            name=server_filter(role.name),
            all_routes=self._all_routes,
        )

    def _fill_from_path(self, name: str, path: str) -> list[Node]:
        element = known_element(self._hierarchy, path, "path")
        if fault := self.selector_fault(name, element):
            raise ResolutionError(f"role '{name}' is {element.path}, but {fault}")
        self._within[name] = element
        self._refetch[name] = lambda: [known_element(self._hierarchy, path, "path")]
        return [element]

    def _fill_from_ancestors(self, name: str, role: Role, anchors: list[Node]) -> list[Node]:
        """With nothing for AF to filter on, looking the ancestors up beats listing the database."""

        def fetch() -> list[Node]:
            primary = role.references == "primary"
            return Ancestry(self._hierarchy, [], anchors, direct=role.is_direct, primary=primary).look_up_ancestors()

        self._within[name], self._refetch[name] = None, fetch
        return fetch()

    def _fill_from_search(self, name: str, role: Role, search: Search) -> list[Node]:
        searches = [search._replace(template=template) for template in self._templates[name]] or [search]
        for each in searches:
            if each not in self._listings:
                self._listings[each] = self._hierarchy.search(each)
        self._within[name], self._refetch[name] = search.within, lambda: _union(map(self._hierarchy.search, searches))
        pool = _union(self._listings[each] for each in searches)
        if self.root and not role.relation:
            pool = [node for node in self.below_root(pool) if node.id != self.root.id]
            if not self.selector_fault(name, self.root):
                pool.append(self.root)
        return pool

    def below_root(self, nodes: list[Node]) -> list[Node]:
        assert self.root is not None
        return Ancestry(self._hierarchy, [self.root], nodes, direct=False, primary=False).lowers_by_upper()[self.root]

    def template_fault(self, name: str, node: Node) -> str | None:
        needed = self._templates[name]
        own = self._lineage(node) if self._pattern.roles[name].derived else [node.template]
        if not needed or any(template in needed for template in own):
            return None
        return f"{template_in_words(node)}, and the role needs {either(needed)}"

    def selector_fault(self, name: str, node: Node) -> str | None:
        """Why one element, looked up by itself, fails the role's template, name or category."""
        role, search = self._pattern.roles[name], self._searches[name]
        if fault := self.template_fault(name, node):
            return fault
        if role.name and not name_test(role.name)(node.name):
            wanted = NameFilter(any_of=role.name.any_of, none_of=role.name.none_of).in_words().removeprefix("in ")
            return f"its name '{node.name}' does not fit the role's: {wanted}"
        if search.category and search.category not in (node.categories or ()):
            return f"it is not in category '{search.category}'"
        return None

    def _lineage(self, node: Node) -> Iterator[str]:
        name = node.template
        while name and (template := self._hierarchy.template(name)):
            yield template.name
            name = template.base

    def confirm(self, name: str) -> None:
        """Relations rest on paths, so check that the role's elements were not renamed or moved meanwhile."""
        now = {node.id: node for node in self._refetch[name]()}
        for node in self._pools[name]:
            refuse_if_moved(node, now.get(node.id, node))

    def require_attributes(self, name: str, needed: Iterable[Sequence[str]]) -> None:
        """Refuse an attribute that the role's templates and all of its elements lack, under each of its paths."""
        pool, templates = self._pools[name], self._templates[name]
        unseen = self._lacking(pool[:_SAMPLE], list(needed))
        if not unseen or not (pool or templates):
            return
        known = [path for template in templates for path in self._hierarchy.template_attribute_paths(template)]
        declared = {path.lower() for path in known}
        undeclared = [paths for paths in unseen if declared.isdisjoint(map(str.lower, paths))]
        for paths in self._lacking(pool[_SAMPLE:], undeclared):
            known += [listed.path for found in self._hierarchy.list_attributes(pool[:1]) for listed in found]
            raise ResolutionError(
                f"unknown attribute {either(paths)}: no element of role '{name}' has it{suggest(paths[0], known)}"
            )

    def _lacking(self, nodes: list[Node], needed: list[Sequence[str]]) -> list[Sequence[str]]:
        asked = list(dict.fromkeys(chain.from_iterable(needed)))
        found = self._hierarchy.attributes([Wanted(nodes, path) for path in asked])
        seen = {path for path, attributes in zip(asked, found, strict=True) if any(attributes)}
        return [paths for paths in needed if seen.isdisjoint(paths)]


def _union(listings: Iterable[list[Node]]) -> list[Node]:
    """An element is in two listings if one of a role's templates derives from another."""
    first, *others = listings
    return list({node.id: node for node in chain(first, *others)}.values()) if others else first


def template_in_words(node: Node) -> str:
    return f"its template is '{node.template}'" if node.template else "it has no template"


def either(names: Iterable[str]) -> str:
    return " or ".join(f"'{name}'" for name in dict.fromkeys(names))


def order(node: Node) -> str:
    """The order of candidates, whatever order the server answers in. NUL sorts a parent before its children."""
    return node.path.lower() + "\0" + node.id
