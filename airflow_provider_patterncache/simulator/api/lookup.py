"""The plant as a request sees it, under the server's switches and the user's permissions."""

from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import TypeVar

from airflow_provider_patterncache.simulator.af.names import fold
from airflow_provider_patterncache.simulator.af.objects import (
    Element,
    EventFrame,
    Fixed,
    InstanceAttribute,
    OwnedAttribute,
    Template,
)
from airflow_provider_patterncache.simulator.af.plant import Plant
from airflow_provider_patterncache.simulator.af.units import Unit, UnitClass
from airflow_provider_patterncache.simulator.api import webids
from airflow_provider_patterncache.simulator.api.messages import ApiError
from airflow_provider_patterncache.simulator.behaviour import Behaviour

_F = TypeVar("_F", bound=Fixed)


class Lookup:
    def __init__(self, plant: Plant, behaviour: Behaviour) -> None:
        self._plant = plant
        self._behaviour = behaviour
        self._folded_prefix = fold(plant.path) + "\\"
        self.fold: Callable[[str], str] = fold if behaviour.fold_non_ascii else _fold_ascii

    def fixed(self, web_id: str, marker: str, candidates: Iterable[_F]) -> _F:
        tokens, path = webids.decode(web_id, marker, self._plant.server.token)
        for candidate in candidates:
            if tokens == webids.own_token(marker, candidate) or path == fold(candidate.path):
                return candidate
        raise self._unknown_web_id(web_id)

    def server(self, web_id: str) -> Fixed:
        return self.fixed(web_id, webids.SERVER, [self._plant.server])

    def database(self, web_id: str) -> Fixed:
        return self.fixed(web_id, webids.DATABASE, [self._plant.database])

    def fixed_at(self, path: str, candidate: _F) -> _F:
        if self.fold(path.rstrip("\\")) != self.fold(candidate.path):
            raise self._unknown_path(path)
        return candidate

    def element(self, web_id: str) -> Element:
        token, path = webids.decode(web_id, webids.ELEMENT, self._plant.server.token)
        element = self._plant.hierarchy.by_token.get(token or "") or (self._walk(path, fold) if path else None)
        if element and self._is_readable(element):
            return element
        raise self._unknown_web_id(web_id)

    def element_at(self, path: str) -> Element:
        if (element := self._walk(path, self.fold)) and self._is_readable(element):
            return element
        raise self._unknown_path(path)

    def attribute(self, web_id: str) -> InstanceAttribute:
        of_frame = webids.has_marker(web_id, webids.FRAME_ATTRIBUTE)
        marker = webids.FRAME_ATTRIBUTE if of_frame else webids.ATTRIBUTE
        owners = self._plant.frames_by_token if of_frame else self._plant.hierarchy.by_token
        tokens, path = webids.decode(web_id, marker, self._plant.server.token)
        if tokens and (owner := owners.get(tokens[: webids.TOKEN_LENGTH])):
            for attribute in owner.attributes.values():
                if attribute.token_on(owner.token) == tokens[webids.TOKEN_LENGTH :] and self._is_readable(owner):
                    return OwnedAttribute(owner, attribute)
        if path and (found := self._walk_to_attribute(path, fold)):
            return found
        raise self._unknown_web_id(web_id)

    def attribute_at(self, path: str) -> InstanceAttribute:
        if found := self._walk_to_attribute(path, self.fold):
            return found
        raise self._unknown_path(path)

    def event_frame(self, web_id: str) -> EventFrame:
        token, path = webids.decode(web_id, webids.EVENT_FRAME, self._plant.server.token)
        if frame := self._plant.frames_by_token.get(token or "") or (self._frame_at(path, fold) if path else None):
            return frame
        raise self._unknown_web_id(web_id)

    def event_frame_at(self, path: str) -> EventFrame:
        if frame := self._frame_at(path, self.fold):
            return frame
        raise self._unknown_path(path)

    def template_family(self, name: str) -> set[Template]:
        """The named template and those derived from it."""
        templates = self._plant.templates.values()
        named = self._named(name, templates)
        if named is None and self._behaviour.unknown_template == "error":
            raise ApiError(400, "The specified element template was not found in the specified Asset Database.")
        return {template for template in templates if named in template.lineage}

    def category(self, name: str) -> str:
        if category := self._named(name, self._plant.categories.values()):
            return category.name
        raise ApiError(400, "The specified element category was not found in the specified Asset Database.")

    def attribute_category(self, name: str) -> str:
        if category := self._named(name, self._plant.attribute_categories.values()):
            return category.name
        raise ApiError(400, "The specified attribute category was not found in the specified Asset Database.")

    def unit_at(self, path: str) -> Unit:
        if unit := self._plant.units.find(self._below_unit_database(path)):
            return unit
        raise self._unknown_path(path)

    def unit_class_at(self, path: str) -> UnitClass:
        if unit_class := self._plant.units.classes.get(fold(self._below_unit_database(path))):
            return unit_class
        raise self._unknown_path(path)

    def categories_of(self, item: Element | EventFrame) -> tuple[str, ...]:
        categories, template = item.categories, item.template
        while template:
            categories += template.categories
            template = template.base if self._behaviour.inherit_base_categories else None
        return tuple(dict.fromkeys(categories)) if len(categories) > 1 else categories

    def paths_of(self, element: Element) -> list[str | None]:
        hierarchy, behaviour = self._plant.hierarchy, self._behaviour
        if behaviour.paths_multiply:
            found = hierarchy.paths(element, closing=behaviour.cycle_paths == "closing")
        else:
            found = [f"{parent.path}\\{element.name}" for parent in hierarchy.parents(element)]
        return [None, *found] if behaviour.null_primary_path else [*found]

    def referenced_elements(self, frame: EventFrame) -> list[Element]:
        found = map(self._plant.hierarchy.by_token.get, frame.element_tokens)
        return [each for each in found if each and not each.hidden]

    def _named(self, name: str, candidates: Iterable[_F]) -> _F | None:
        return next((each for each in candidates if self.fold(each.name) == self.fold(name)), None)

    def _below_unit_database(self, path: str) -> str:
        prefix = fold(self._plant.units.path) + "\\"
        if not fold(path).startswith(prefix):
            raise self._unknown_path(path)
        return path[len(prefix) :]

    def _frame_at(self, path: str, folded: Callable[[str], str]) -> EventFrame | None:
        """Frames can share a path, and then the oldest wins."""
        return next((each for each in self._plant.event_frames if folded(each.path) == folded(path)), None)

    def _walk(self, path: str, folded: Callable[[str], str]) -> Element | None:
        if not fold(path).startswith(self._folded_prefix):
            return None
        element = self._plant.hierarchy.find(path[len(self._folded_prefix) :])
        # The hierarchy ignores case in every alphabet, so a stricter server has to check the spelling again.
        if element and folded is not fold and folded(self._as_spelt_in_plant(path)) != folded(path):
            return None
        return element

    def _as_spelt_in_plant(self, path: str) -> str:
        names = path[len(self._folded_prefix) :].split("\\")
        steps = accumulate(names, "{}\\{}".format)
        return "\\".join([self._plant.path, *(self._plant.element(step).name for step in steps)])

    def _walk_to_attribute(self, path: str, folded: Callable[[str], str]) -> InstanceAttribute | None:
        owner_path, _, name = path.partition("|")
        is_frame = fold(owner_path).startswith(f"{self._folded_prefix}EVENTFRAMES[")
        owner = self._frame_at(owner_path, folded) if is_frame else self._walk(owner_path, folded)
        if owner and self._is_readable(owner):
            attribute = owner.attributes.get(fold(name))
            if attribute and folded(attribute.path) == folded(name):
                return OwnedAttribute(owner, attribute)
        return None

    def _is_readable(self, element: Element | EventFrame) -> bool:
        if isinstance(element, EventFrame):
            return True
        if element.hidden and self._behaviour.hidden_is_forbidden:
            raise ApiError(403, "The current user has no read access to the object.")
        return not element.hidden

    def _unknown_web_id(self, web_id: str) -> ApiError:
        return ApiError(self._behaviour.not_found_status, f"WebID '{web_id}' is not found.")

    def _unknown_path(self, path: str) -> ApiError:
        return ApiError(self._behaviour.not_found_status, f"The specified path was not found. Path: '{path}'.")


def _fold_ascii(name: str) -> str:
    return name.encode().upper().decode()
