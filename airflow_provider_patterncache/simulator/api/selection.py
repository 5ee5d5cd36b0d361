"""``selectedFields``: build only what was asked for."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from airflow_provider_patterncache.simulator.api.messages import Json

_T = TypeVar("_T")
_ERROR_FIELDS = {"webexception", "errors", "exception"}

Fields = Mapping[str, Callable[[_T], Any]]


class Selection:
    """The fields chosen at one level of a reply. Names that match nothing are ignored, as PI ignores them."""

    def __init__(self, names: list[str] | None, hides_errors: bool) -> None:
        self._hides_errors = hides_errors
        self._below: dict[str, Selection] | None = None
        if names is not None:
            tails: dict[str, list[str]] = {}
            for name in names:
                head, _, tail = name.strip().lower().partition(".")
                tails.setdefault(head, []).append(tail)
            self._below = {head: Selection(None if "" in rest else rest, hides_errors) for head, rest in tails.items()}

    @classmethod
    def parse(cls, selected_fields: str, hides_errors: bool) -> Selection:
        return cls(selected_fields.split(";") if selected_fields else None, hides_errors)

    def keeps(self, name: str) -> bool:
        key = name.lower()
        return self._below is None or key in self._below or (key in _ERROR_FIELDS and not self._hides_errors)

    def below(self, name: str) -> Selection:
        if self._below is None:
            return self
        return self._below.get(name.lower()) or Selection(None if self.keeps(name) else [], self._hides_errors)

    def prune(self, value: Any) -> Any:
        """Cut down something already built."""
        if self._below is not None and isinstance(value, dict):
            return {name: self.below(name).prune(each) for name, each in value.items() if self.keeps(name)}
        if self._below is not None and isinstance(value, list):
            return [self.prune(each) for each in value]
        return value

    def builder(self, fields: Fields[_T], **nested: Callable[[_T], Any]) -> Callable[[_T], Json]:
        """Make a function that renders one object. ``nested`` fields apply the selection themselves."""
        getters = [(name, self.below(name)._pruning(get)) for name, get in fields.items() if self.keeps(name)]
        getters += [(name, get) for name, get in nested.items() if self.keeps(name)]
        return lambda item: {name: get(item) for name, get in getters}

    def _pruning(self, get: Callable[[_T], Any]) -> Callable[[_T], Any]:
        return get if self._below is None else lambda item: self.prune(get(item))
