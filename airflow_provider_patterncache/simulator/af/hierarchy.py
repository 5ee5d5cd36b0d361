"""The links between elements. AF is a graph: second parents and cycles are allowed."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy

from airflow_provider_patterncache.simulator.af.names import fold
from airflow_provider_patterncache.simulator.af.objects import Element


class Hierarchy:
    """Links are kept here and not on the elements, most of which have no children and one parent."""

    def __init__(self, root: Element) -> None:
        self.root = root
        self.by_token: dict[str, Element] = {}
        self._strong: dict[Element, dict[str, Element]] = {}
        self._weak: dict[Element, list[Element]] = {}
        self._other_parents: dict[Element, list[Element]] = {}

    def children(self, parent: Element, weak: bool = True) -> list[Element]:
        strong = list(self._strong[parent].values()) if parent in self._strong else []
        return strong + self._weak[parent] if weak and parent in self._weak else strong

    def has_visible_children(self, parent: Element) -> bool:
        strong = self._strong[parent].values() if parent in self._strong else ()
        return any(not child.hidden for group in (strong, self._weak.get(parent, ())) for child in group)

    def parents(self, child: Element) -> list[Element]:
        """The primary parent, then the others."""
        return [child.parent, *self._other_parents.get(child, ())] if child.parent else []

    def find(self, path: str) -> Element | None:
        """Follow a path below the database. Of children with one name, the strongly held one wins."""
        element = self.root
        for key in fold(path).split("\\"):
            try:
                element = self._strong[element][key]
            except KeyError:
                named = [each for each in self._weak.get(element, ()) if fold(each.name) == key]
                if not named:
                    return None
                element = named[0]
        return element

    def descendants(self, top: Element, weak: bool, once_per_parent: bool) -> list[Element]:
        seen, queue, found = {top}, [top], []
        for parent in queue:
            for child in self.children(parent, weak):
                if child not in seen:
                    seen.add(child)
                    found.append(child)
                    if child in self._strong or child in self._weak:
                        queue.append(child)
                elif once_per_parent and child is not top:
                    found.append(child)
        return found

    def paths(self, element: Element, closing: bool) -> list[str]:
        """Every route that visits no element twice, the primary one first.

        With ``closing``, also the routes that pass through the element once before they end on it.
        """
        ancestor: Element | None = element
        while ancestor and ancestor not in self._other_parents:
            ancestor = ancestor.parent
        if ancestor is None:
            return [element.path]
        return list(self._routes(element, frozenset() if closing else frozenset([element])))

    def _routes(self, element: Element, visited: frozenset[Element]) -> Iterator[str]:
        if element is self.root:
            yield element.name
        for parent in self.parents(element):
            if parent not in visited:
                yield from (f"{route}\\{element.name}" for route in self._routes(parent, visited | {parent}))

    def add(self, parent: Element, element: Element) -> None:
        self._link_strongly(parent, element)
        self.by_token[element.token] = element

    def add_reference(self, parent: Element, child: Element, weak: bool) -> None:
        if child is self.root or parent in self.parents(child):
            raise ValueError(f"{parent.path} cannot take another reference to {child.path}")
        if weak:
            self._weak.setdefault(parent, []).append(child)
        else:
            self._link_strongly(parent, child)
        self._other_parents.setdefault(child, []).append(parent)

    def remove_reference(self, parent: Element, child: Element) -> list[Element]:
        """Remove one link, and return the elements that could not live without it."""
        if parent not in self.parents(child):
            raise ValueError(f"{parent.path} has no reference to {child.path}")
        if parent is child.parent:
            subtree = self._primary_subtree(child)
            if not self._promote_other_parent(child, avoiding=subtree):
                return self.delete(child)
        self._unlink(parent, child)
        return []

    def rename(self, element: Element, name: str) -> None:
        if element is self.root:
            raise ValueError("the database itself cannot be renamed")
        holders = [parent for parent in self.parents(element) if self._is_strong(parent, element)]
        for parent in holders:
            self._check_free(parent, name, element)
        for parent in holders:
            self._strong[parent][fold(name)] = self._strong[parent].pop(fold(element.name))
        element.name = name

    def move(self, element: Element, new_parent: Element) -> None:
        if new_parent is element.parent:
            return
        if element.parent is None or new_parent in self._primary_subtree(element):
            raise ValueError(f"{element.path} cannot move below itself")
        self._check_free(new_parent, element.name, element)
        if new_parent in self.parents(element):
            self._unlink(new_parent, element)
        self._unlink(element.parent, element)
        self._link_strongly(new_parent, element)
        element.parent = new_parent

    def delete(self, element: Element) -> list[Element]:
        """Delete an element with the descendants that have no strong parent elsewhere, and return them."""
        if element is self.root:
            raise ValueError("the database itself cannot be deleted")
        doomed = self._primary_subtree(element)
        while survivor := next(
            (each for each in doomed if each is not element and self._promote_other_parent(each, doomed)), None
        ):
            for spared in self._primary_subtree(survivor):
                del doomed[spared]
        for each in doomed:
            for child in self.children(each):
                if child not in doomed:
                    self._unlink(each, child)
            for parent in self.parents(each):
                self._unlink(parent, each)
            del self.by_token[each.token]
        return list(doomed)

    def clone(self) -> Hierarchy:
        twins = {element: copy(element) for element in (self.root, *self.by_token.values())}
        for twin in twins.values():
            twin.parent = twins[twin.parent] if twin.parent else None

        def relink(links: dict[Element, list[Element]]) -> dict[Element, list[Element]]:
            return {twins[owner]: [twins[each] for each in linked] for owner, linked in links.items()}

        clone = Hierarchy(twins[self.root])
        clone.by_token = {token: twins[element] for token, element in self.by_token.items()}
        clone._strong = {
            twins[parent]: {key: twins[child] for key, child in children.items()}
            for parent, children in self._strong.items()
        }
        clone._weak, clone._other_parents = relink(self._weak), relink(self._other_parents)
        return clone

    def _primary_subtree(self, top: Element) -> dict[Element, None]:
        # A dict and not a set, so that deletion takes the same course on every run.
        members = [top]
        for parent in members:
            members.extend(child for child in self.children(parent, weak=False) if child.parent is parent)
        return dict.fromkeys(members)

    def _promote_other_parent(self, child: Element, avoiding: dict[Element, None]) -> bool:
        others = self._other_parents.get(child, [])
        for index, parent in enumerate(others):
            if child.parent and parent not in avoiding and self._is_strong(parent, child):
                others[index], child.parent = child.parent, parent
                return True
        return False

    def _is_strong(self, parent: Element, child: Element) -> bool:
        return self._strong.get(parent, {}).get(fold(child.name)) is child

    def _check_free(self, parent: Element, name: str, claimant: Element) -> None:
        if self._strong.get(parent, {}).get(fold(name), claimant) is not claimant:
            raise ValueError(f"{parent.path} already has a child named {name!r}")

    def _link_strongly(self, parent: Element, child: Element) -> None:
        if self._strong.setdefault(parent, {}).setdefault(fold(child.name), child) is not child:
            raise ValueError(f"{parent.path} already has a child named {child.name!r}")

    def _unlink(self, parent: Element, child: Element) -> None:
        if self._is_strong(parent, child):
            del self._strong[parent][fold(child.name)]
            if not self._strong[parent]:
                del self._strong[parent]
        else:
            _discard(self._weak, parent, child)
        if parent is not child.parent:
            _discard(self._other_parents, child, parent)


def _discard(links: dict[Element, list[Element]], owner: Element, linked: Element) -> None:
    links[owner].remove(linked)
    if not links[owner]:
        del links[owner]
