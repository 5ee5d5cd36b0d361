"""Finding each role's pool: the elements that pass its template, name and category."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from uuid import UUID

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.definitions.fields import element_path
from airflow_provider_patterncache.definitions.pattern import Pattern, from_database
from airflow_provider_patterncache.definitions.role import NameFilter, Role
from airflow_provider_patterncache.exceptions import HierarchyChangedError, ResolutionError
from airflow_provider_patterncache.matching.branch import is_worth_walking, walk
from airflow_provider_patterncache.matching.conditions import wildcards
from airflow_provider_patterncache.matching.hierarchy import Hierarchy, Node, Search, Wanted
from airflow_provider_patterncache.matching.relations import Ancestry, refuse_if_moved
from airflow_provider_patterncache.matching.wording import either, names_in_words, template_in_words

_SAMPLE = 25


@lru_cache(maxsize=256)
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


def guid_or_path(hierarchy: Hierarchy, typed: str) -> UUID | str:
    """What someone typed for an element, as a GUID or a path from the database root."""
    with suppress(ValueError):
        return UUID(typed.strip())
    database = hierarchy.path
    try:
        return from_database(element_path(typed), database)
    except ValueError as error:
        raise ResolutionError(str(error)) from error


def typed_element(hierarchy: Hierarchy, typed: str) -> Node:
    """The element that someone typed: a GUID, a full path or a path from the database root."""
    wanted = guid_or_path(hierarchy, typed)
    if isinstance(wanted, str):
        return known_element(hierarchy, wanted, "element")
    if element := hierarchy.elements_with_ids([str(wanted)])[0]:
        return element
    raise ResolutionError(f"this login sees no element with GUID {wanted}")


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
        self.searches = {name: self._searches_for(role) for name, role in pattern.roles.items()}
        """By role: one for each of its templates, or just one."""
        self.root = known_element(hierarchy, pattern.root, "root") if pattern.root else None
        self._listings: dict[Search, list[Node]] = {}
        self._branches: dict[Node, list[Node]] = {}
        self._pools: dict[str, list[Node]] = {}
        self._within: dict[str, Node | None] = {}
        """By role: an element that all of its elements are at or below."""
        self._refetch: dict[str, Callable[[], Iterable[Node | None]]] = {}
        self._partial: set[str] = set()

    def __getitem__(self, name: str) -> list[Node]:
        return self._pools[name]

    def fill(self, name: str, anchors: list[Node], among: list[Node] | None = None) -> list[Node]:
        """
        List the role's pool, in the order of matches. ``anchors`` fill the role it is related to.

        :param among: Elements that pass its template and category, to use in place of a listing.
        """
        role = self._pattern.roles[name]
        self._within[name] = None
        self._refetch[name] = lambda: self._hierarchy.elements_with_ids([node.id for node in self._pools[name]])
        if among is not None:
            self._partial.add(name)
            pool = among if role.relation else self.in_scope(among)
        elif role.path:
            pool = self._fill_from_path(name, role.path)
        elif role.above and not (role.templates or role.category or server_filter(role.name)):
            pool = self._fill_from_ancestors(role, anchors)
        else:
            pool = self._fill_from_scope(name, role)
        if role.name:
            fits = name_test(role.name)
            pool = [node for node in pool if fits(node.name)]
        if not role.derived:
            templates = self._templates(name)
            pool = [node for node in pool if node.template in templates]
        self._pools[name] = sorted(pool, key=order)
        return self._pools[name]

    def _searches_for(self, role: Role) -> list[Search]:
        templates = [known_template(self._hierarchy, typed, "Element") for typed in role.templates]
        category = role.category and known_category(self._hierarchy, role.category)
        search = Search(None, category, server_filter(role.name), self._all_routes)
        return [search._replace(template=template) for template in templates] or [search]

    def _templates(self, name: str) -> list[str]:
        return [search.template for search in self.searches[name] if search.template]

    def _fill_from_path(self, name: str, path: str) -> list[Node]:
        element = known_element(self._hierarchy, path, "path")
        if fault := self.selector_fault(name, element):
            raise ResolutionError(f"role '{name}' is {element.path}, but {fault}")
        self._within[name] = element
        return [element]

    def _fill_from_ancestors(self, role: Role, anchors: list[Node]) -> list[Node]:
        """With nothing for AF to filter on, looking the ancestors up beats listing the database."""
        primary = role.references == "primary"
        return list(Ancestry(self._hierarchy, None, anchors, direct=role.is_direct, primary=primary).uppers_above())

    def _fill_from_scope(self, name: str, role: Role) -> list[Node]:
        if not role.above:
            self._within[name] = self._within[role.anchor] if role.anchor else self.root
        top = self._within[name]
        if top and (top in self._branches or is_worth_walking(self._hierarchy, top, self.searches[name])):
            pool = self._fill_from_branch(name, top)
        else:
            pool = self.search(name)
        if self.root and not role.relation:
            pool = [node for node in self.in_scope(pool) if node.id != self.root.id]
            if not self.selector_fault(name, self.root):
                pool.append(self.root)
        return pool

    def _fill_from_branch(self, name: str, top: Node) -> list[Node]:
        if top not in self._branches:
            self._branches[top] = walk(self._hierarchy, [top])
        return [node for node in self._branches[top] if not self.selector_fault(name, node)]

    def search(self, name: str) -> list[Node]:
        """What the role's searches find in the whole database."""
        searches = self.searches[name]
        for search in searches:
            if search not in self._listings:
                self._listings[search] = self._hierarchy.search(search)
        self._refetch[name] = lambda: _union(map(self._hierarchy.search, searches))
        return _union(self._listings[search] for search in searches)

    def in_scope(self, nodes: list[Node]) -> list[Node]:
        """Those that are at or below the pattern's root, if it has one."""
        root = self.root
        if root is None:
            return nodes
        below = Ancestry(self._hierarchy, [root], nodes, direct=False, primary=False).lowers_by_upper()[root]
        return [node for node in below if node.id != root.id] + [node for node in nodes if node.id == root.id]

    def selector_fault(self, name: str, node: Node) -> str | None:
        """Why one element, looked up by itself, fails the role's template, name or category."""
        return next((fault for _, fault in self.selector_faults(name, node)), None)

    def selector_faults(self, name: str, node: Node) -> Iterator[tuple[str, str]]:
        """Each of those keys of the role that the element fails, with the reason."""
        role, needed, category = self._pattern.roles[name], self._templates(name), self.searches[name][0].category
        if needed and not any(template in needed for template in self._lineage(node)):
            yield "template", f"{template_in_words(node)}, and the role needs {either(needed)}"
        elif not role.derived and node.template not in needed:
            yield "derived", f"{template_in_words(node)}, and 'derived: false' takes only {either(needed)} itself"
        if role.name and not name_test(role.name)(node.name):
            yield "name", f"its name '{node.name}' does not fit, as it must {names_in_words(role.name)}"
        if category and not node.is_in(category):
            yield "category", f"it is not in category '{category}'"

    def _lineage(self, node: Node) -> Iterator[str]:
        name = node.template
        while name and (template := self._hierarchy.template(name)):
            yield template.name
            name = template.base

    def confirm(self, name: str) -> None:
        """Relations rest on paths, so check that the role's elements were not renamed or moved meanwhile."""
        now = {node.id: node for node in self._refetch[name]() if node}
        for node in self._pools[name]:
            refuse_if_moved(node, now.get(node.id, node))

    def require_attributes(self, name: str, needed: Iterable[Sequence[str]]) -> None:
        """Refuse an attribute that the role's templates and all of its elements lack, under each of its paths."""
        if name in self._partial:
            return  # the elements that were left out may have it
        pool, templates = self._pools[name], self._templates(name)
        unseen = self._lacking(pool[:_SAMPLE], list(needed))
        if not unseen or not (pool or templates):
            return
        known = [path for template in templates for path in self._hierarchy.template_attributes(template)]
        declared = {path.lower() for path in known}
        undeclared = [paths for paths in unseen if declared.isdisjoint(map(str.lower, paths))]
        if unknown := self._lacking(pool[_SAMPLE:], undeclared):
            paths = unknown[0]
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


def order(node: Node) -> str:
    """The order of candidates, whatever order the server answers in. NUL sorts a parent before its children."""
    return node.path.lower() + "\0" + node.id
