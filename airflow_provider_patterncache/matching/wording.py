"""A role's tests in plain words."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from airflow_provider_patterncache.definitions.role import Condition, NameFilter
from airflow_provider_patterncache.matching.conditions import interpretations
from airflow_provider_patterncache.matching.hierarchy import Node
from airflow_provider_patterncache.matching.match import Attribute

_BOUNDS = {"gt": "more than", "gte": "at least", "lt": "less than", "lte": "at most"}
_TIME_BOUNDS = {"gt": "after", "gte": "no earlier than", "lt": "before", "lte": "no later than"}


def either(names: Iterable[str]) -> str:
    return " or ".join(f"'{name}'" for name in dict.fromkeys(names))


def template_in_words(node: Node) -> str:
    return f"its template is '{node.template}'" if node.template else "it has no template"


def names_in_words(names: NameFilter) -> str:
    """What follows "must", such as ``be like 'Pump*' and not be 'Pump 8'``."""
    demands = []
    for verb, choices in (("be", names.any_of), ("not be", names.none_of)):
        if choices:
            has_wildcards = any("*" in choice or "?" in choice for choice in choices)
            demands.append(f"{verb} {'like ' if has_wildcards else ''}{either(choices)}")
    return " and ".join(demands)


def value_in_words(attribute: Attribute | None) -> str:
    """What follows the attribute's name, such as ``is 47 kW``."""
    if attribute is None:
        return "is missing"
    value = attribute.value
    if value is None:
        return "has no good value"
    if isinstance(value, str):
        return f"is '{value}'"
    return f"is {str(value).lower().removesuffix('.0')} {attribute.unit or ''}".rstrip()


def condition_fault(path: str, condition: Condition, attribute: Attribute | None) -> str:
    """A failed condition, with the value that was found."""
    if attribute and condition.exists is False:
        return f"'{path}' exists, and must not"
    return f"'{path}' {value_in_words(attribute)}, and must {' and '.join(_demands(condition)) or 'exist'}"


def _demands(condition: Condition) -> Iterator[str]:
    if condition.equals is not None:
        yield f"be {_operands([condition.equals])}"
    if condition.in_:
        yield f"be {_operands(condition.in_)}"
    if refused := (*(condition.not_ or ()), *(condition.not_in or ())):
        yield f"have a value other than {_operands(refused)}"
    if condition.like:
        yield f"be like {either(condition.like)}"
    for key in _BOUNDS:
        if (bound := getattr(condition, key)) is not None:
            words = _TIME_BOUNDS if "time" in interpretations(bound) else _BOUNDS
            yield f"be {words[key]} {_operands([bound])}"
    if condition.same_as:
        yield f"equal '{condition.same_as}'"


def _operands(texts: Iterable[str]) -> str:
    return " or ".join(text if "number" in interpretations(text) else f"'{text}'" for text in texts)
