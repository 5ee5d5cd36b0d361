"""How attribute values compare with what users type, and with each other."""

from __future__ import annotations

import fnmatch
import math
import operator
import re
from collections.abc import Callable, Hashable, Iterable
from datetime import UTC, datetime
from typing import Any

from airflow_provider_patterncache.definitions.role import Condition
from airflow_provider_patterncache.matching.match import Attribute

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)
_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_ORDERINGS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}

Comparable = tuple[str, Any]
"""A kind (text, number, boolean or time) and a value of that kind."""


def wildcards(patterns: Iterable[str]) -> Callable[[str], object]:
    """A test for text that is like any of the patterns. Only ``*`` and ``?`` are special."""
    choices = (fnmatch.translate(pattern.replace("[", "[[]")) for pattern in patterns)
    return re.compile("|".join(choices), re.IGNORECASE).match


def interpretations(text: str) -> dict[str, Any]:
    """Everything that a text can mean. The value that it meets decides which one applies."""
    folded = text.lower()
    found: dict[str, Any] = {"text": folded}
    folded = folded.strip()
    if _NUMBER.fullmatch(folded):
        # A 64-bit serial number does not fit a float.
        found["number"] = int(folded) if folded.lstrip("+-").isdigit() and len(folded) < 40 else float(folded)
    elif re.match(r"\d{4}-\d\d-\d\d", folded):
        try:
            time = datetime.fromisoformat(folded.upper())
            found["time"] = time if time.tzinfo else time.replace(tzinfo=UTC)
        except ValueError:
            pass
    if folded in _BOOLEANS:
        found["boolean"] = _BOOLEANS[folded]
    return found


def comparable(attribute: Attribute | None) -> Comparable | None:
    """What an attribute's value is, or ``None`` if it cannot be compared."""
    if attribute is None:
        return None
    value = attribute.value
    if isinstance(value, str):
        if attribute.type == "DateTime" and (time := interpretations(value).get("time")):
            return "time", time
        return "text", value.lower()
    if isinstance(value, bool):
        return "boolean", value
    if isinstance(value, int | float) and not math.isnan(value):
        return "number", value
    return None


def compile_condition(condition: Condition) -> Callable[[Attribute | None], bool]:
    """Every test of the condition but ``same_as``, which is a join."""
    tests: list[Callable[[Comparable], object]] = []
    if condition.equals is not None:
        tests.append(_meanings([condition.equals]).__contains__)
    if condition.in_:
        tests.append(_meanings(condition.in_).__contains__)
    if refused := _meanings([*(condition.not_ or ()), *(condition.not_in or ())]):
        tests.append(lambda found: found not in refused)
    if condition.like:
        is_like = wildcards(condition.like)
        tests.append(lambda found: is_like(_as_text(found)))
    for key, compare in _ORDERINGS.items():
        if (bound := getattr(condition, key)) is not None:
            tests.append(_ordering(compare, interpretations(bound)))
    needs_value = condition.needs_value

    def passes(attribute: Attribute | None) -> bool:
        if condition.exists is not None and condition.exists != (attribute is not None):
            return False
        found = comparable(attribute)
        if found is None:
            return not needs_value
        return all(test(found) for test in tests)

    return passes


def _meanings(texts: Iterable[str]) -> set[Comparable]:
    return {meaning for text in texts for meaning in interpretations(text).items()}


def _as_text(found: Comparable) -> str:
    kind, value = found
    if kind == "time":
        return str(value.isoformat()).replace("+00:00", "Z")
    return str(value).removesuffix(".0") if kind == "number" else str(value)


def _ordering(compare: Callable[[Any, Any], bool], bound: dict[str, Any]) -> Callable[[Comparable], bool]:
    # Against a number or a date, text is read as one: '9' is below 50, and 'n/a' is neither.
    text_as = next(kind for kind in ("number", "time", "text") if kind in bound)

    def test(found: Comparable) -> bool:
        kind, value = found
        if kind == "text":
            kind, value = text_as, interpretations(value).get(text_as)
        return kind in bound and value is not None and compare(value, bound[kind])

    return test


# '001' equals the number 1 but not the text '1', so equality is not transitive. An index therefore files a
# value under several keys, and a probe tries several; two values share exactly one key if they are equal.


def filing_keys(found: Comparable) -> list[Hashable]:
    kind, value = found
    if kind != "text":
        return [found]
    return [found, *(("text as", *other) for other in interpretations(value).items() if other[0] != "text")]


def probing_keys(found: Comparable) -> list[Hashable]:
    kind, value = found
    return list(interpretations(value).items()) if kind == "text" else [found, ("text as", kind, value)]
