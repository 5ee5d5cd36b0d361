"""One AF database on one server, with the changes a test can make to its structure."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterable
from copy import copy
from functools import wraps
from itertools import count
from typing import Any, Concatenate, Literal, ParamSpec, Self, TypeVar
from uuid import UUID

from airflow_provider_patterncache.simulator.af import guids
from airflow_provider_patterncache.simulator.af.archive import Archive
from airflow_provider_patterncache.simulator.af.attributes import (
    Attribute,
    Attributes,
    Definitions,
    Source,
    Value,
    overlay,
)
from airflow_provider_patterncache.simulator.af.hierarchy import Hierarchy
from airflow_provider_patterncache.simulator.af.names import check_name, fold
from airflow_provider_patterncache.simulator.af.objects import Element, EventFrame, Fixed, Template
from airflow_provider_patterncache.simulator.af.units import built_in_units

_P = ParamSpec("_P")
_T = TypeVar("_T")
_D = TypeVar("_D", bound="Database")
_CACHED_LISTINGS = 512

ElementOrPath = Element | str


def changes_metadata(method: Callable[Concatenate[_D, _P], _T]) -> Callable[Concatenate[_D, _P], _T]:
    """Run a method under the lock, and outdate the cached listings and the snapshots."""

    @wraps(method)
    def locked(plant: _D, /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        with plant.lock:
            plant.version += 1
            plant._listings.clear()
            return method(plant, *args, **kwargs)

    return locked


class Database:
    """The part of a plant that holds its elements, templates and categories."""

    def __init__(self, server: str = "AF01", database: str = "Water") -> None:
        self.lock = threading.RLock()
        self.version = 0
        self.path = f"\\\\{check_name(server)}\\{check_name(database)}"
        self.server = Fixed(*guids.derive(server), server, f"\\\\{server}")
        self.database = Fixed(*guids.derive(self.path), database, self.path)
        root = Element(self.database.id, self.database.token, self.path, None, None, (), {})
        self.hierarchy = Hierarchy(root)
        self.archive = Archive()
        self.categories: dict[str, Fixed] = {}
        self.attribute_categories: dict[str, Fixed] = {}
        self.units = built_in_units(self.server.path)
        self.templates: dict[str, Template] = {}
        self.frames_by_token: dict[str, EventFrame] = {}
        self._frame_serials = count()
        self._retired_tokens: set[str] = set()
        self._attribute_serials = count(1)
        self._listings: dict[Hashable, list[Any]] = {}

    @property
    def elements(self) -> list[Element]:
        """Every element, hidden ones included."""
        with self.lock:
            return list(self.hierarchy.by_token.values())

    def element(self, where: ElementOrPath) -> Element:
        with self.lock:
            if isinstance(where, Element):
                if where is not self.hierarchy.root and self.hierarchy.by_token.get(where.token) is not where:
                    raise KeyError(f"{where.path} is not in this plant")
                return where
            element = self.hierarchy.find(where) if where else self.hierarchy.root
            if element is None:
                raise KeyError(f"there is no element at {self.path}\\{where}")
            return element

    @changes_metadata
    def add_category(self, name: str) -> None:
        self._declare_categories([name])

    @changes_metadata
    def add_unit(
        self, name: str, abbreviation: str, unit_class: str, reference: str = "", factor: float = 1, offset: float = 0
    ) -> None:
        """A value in the ``reference`` unit, by default the class's first, is ``value * factor + offset``."""
        self.units.add(name, abbreviation, unit_class, reference, factor, offset)

    @changes_metadata
    def add_template(
        self,
        name: str,
        base: str | None = None,
        categories: Iterable[str] = (),
        instance_type: Literal["Element", "EventFrame"] = "Element",
        attributes: Definitions | None = None,
    ) -> None:
        if fold(name) in self.templates:
            raise ValueError(f"there is already a template named {name!r}")
        parent = self._template(base, instance_type)
        merged = self._overlay(parent.attributes if parent else {}, attributes or {})
        own = {fold(path): merged[fold(path)] for path in attributes or {}}
        path = f"{self.path}\\ElementTemplates[{check_name(name)}]"
        text, token = guids.derive(path)
        self.templates[fold(name)] = Template(
            text, token, name, path, parent, instance_type, self._declare_categories(categories), merged, own
        )

    @changes_metadata
    def add_element(
        self,
        path: str,
        template: str | None = None,
        categories: Iterable[str] = (),
        attributes: Definitions | None = None,
        description: str = "",
        id: str | None = None,
    ) -> Element:
        parent_path, _, name = path.rpartition("\\")
        parent = self.element(parent_path)
        own_template = self._template(template, "Element")
        inherited = own_template.attributes if own_template else {}
        merged = self._overlay(inherited, attributes or {})
        text, token = guids.spell(UUID(id).bytes) if id else self._new_guid(parent, name)
        if token in self.hierarchy.by_token:
            raise ValueError(f"two elements have the GUID {id}")
        element = Element(
            text,
            token,
            check_name(name),
            parent,
            own_template,
            self._declare_categories(categories),
            merged,
            description,
        )
        self.hierarchy.add(parent, element)
        return element

    @changes_metadata
    def add_like(self, model: ElementOrPath, parent: ElementOrPath, name: str) -> Element:
        """Add an element that shares the model's template, categories and attributes: cheap in bulk."""
        model, parent = self.element(model), self.element(parent)
        text, token = self._new_guid(parent, check_name(name))
        element = Element(text, token, name, parent, model.template, model.categories, model.attributes)
        self.hierarchy.add(parent, element)
        return element

    @changes_metadata
    def add_reference(self, parent: ElementOrPath, child: ElementOrPath, weak: bool = True) -> None:
        self.hierarchy.add_reference(self.element(parent), self.element(child), weak)

    @changes_metadata
    def remove_reference(self, parent: ElementOrPath, child: ElementOrPath) -> None:
        """Remove one link. As in AF, an element that loses its last strong parent is deleted."""
        self._retire(self.hierarchy.remove_reference(self.element(parent), self.element(child)))

    @changes_metadata
    def rename(self, element: ElementOrPath, name: str) -> None:
        self.hierarchy.rename(self.element(element), check_name(name))

    @changes_metadata
    def move(self, element: ElementOrPath, new_parent: ElementOrPath) -> None:
        self.hierarchy.move(self.element(element), self.element(new_parent))

    @changes_metadata
    def delete(self, element: ElementOrPath) -> None:
        """Delete an element, and those below it that have no strong parent elsewhere."""
        self._retire(self.hierarchy.delete(self.element(element)))

    @changes_metadata
    def hide(self, element: ElementOrPath) -> None:
        """Take away the right to read this one element. Those below it keep their own rights."""
        self.element(element).hidden = True

    @changes_metadata
    def show(self, element: ElementOrPath) -> None:
        self.element(element).hidden = False

    @changes_metadata
    def set_attribute(self, element: ElementOrPath, name: str, value: Value | Source) -> None:
        owner = self.element(element)
        owner.attributes = self._overlay(owner.attributes, {name: value})

    @changes_metadata
    def delete_attribute(self, element: ElementOrPath, name: str) -> None:
        """Delete an attribute and its children, even one that came from the template."""
        owner = self.element(element)
        prefix = fold(self._attribute(owner, name).path) + "|"
        owner.attributes = {key: each for key, each in owner.attributes.items() if not f"{key}|".startswith(prefix)}

    def listing(self, key: Hashable, build: Callable[[], list[_T]]) -> list[_T]:
        """Keep what ``build`` returns until the plant changes. The caller holds the lock."""
        found = self._listings.pop(key) if key in self._listings else build()
        self._listings[key] = found
        if len(self._listings) > _CACHED_LISTINGS:
            del self._listings[next(iter(self._listings))]
        return found

    def snapshot(self) -> Self:
        """A view whose metadata stays as it is now, while its values and event frames stay live."""
        with self.lock:
            view = copy(self)
            view.hierarchy = self.hierarchy.clone()
            view.categories, view.templates = dict(self.categories), dict(self.templates)
            view.attribute_categories = dict(self.attribute_categories)
            view._listings = {}
            return view

    def _new_guid(self, parent: Element, name: str) -> tuple[str, str]:
        text, token = guids.derive(parent.token + name)
        while token in self.hierarchy.by_token or token in self._retired_tokens:
            text, token = guids.derive(token)
        return text, token

    def _retire(self, deleted: list[Element]) -> None:
        self._retired_tokens.update(element.token for element in deleted)

    def _overlay(self, inherited: Attributes, definitions: Definitions) -> Attributes:
        merged = overlay(inherited, definitions, self._attribute_serials)
        for attribute_path in definitions:
            for name in merged[fold(attribute_path)].source.categories:
                if fold(name) not in self.attribute_categories:
                    path = f"{self.path}\\AttributeCategories[{name}]"
                    self.attribute_categories[fold(name)] = Fixed(*guids.derive(path), name, path)
        return merged

    def _declare_categories(self, categories: Iterable[str]) -> tuple[str, ...]:
        declared = []
        for name in categories:
            path = f"{self.path}\\ElementCategories[{check_name(name)}]"
            category = Fixed(*guids.derive(path), name, path)
            declared.append(self.categories.setdefault(fold(name), category).name)
        return tuple(declared)

    def _template(self, name: str | None, instance_type: str) -> Template | None:
        if name is None:
            return None
        if (template := self.templates.get(fold(name))) is None:
            raise KeyError(f"there is no template named {name!r}")
        if template.instance_type != instance_type:
            raise ValueError(f"{name!r} is an {template.instance_type} template, not an {instance_type} one")
        return template

    def _attribute(self, owner: Element, name: str) -> Attribute:
        if (attribute := owner.attributes.get(fold(name))) is None:
            raise KeyError(f"{owner.path} has no attribute named {name!r}")
        return attribute
