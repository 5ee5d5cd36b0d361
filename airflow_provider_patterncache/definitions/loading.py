"""Definitions files in, patterns out. A mistake in one definition leaves the others whole."""

from __future__ import annotations

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.definitions.document import Document
from airflow_provider_patterncache.definitions.fields import Location, Mistakes
from airflow_provider_patterncache.definitions.frames import TimeFramePattern
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.exceptions import ConfigurationError, DefinitionError, Problem, UnknownNameError

log = logging.getLogger(__name__)

AnyPattern = Pattern | TimeFramePattern

_EXPECTED = {
    "string_type": "one piece of text",
    "dict_type": "keys and values",
    "model_type": "keys and values",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "int_parsing": "a whole number, with no separators",
    "int_type": "a whole number",
    "too_short": "at least one entry",
}


class Patterns(Mapping[str, AnyPattern]):
    """
    The sound patterns, by name. Asking for a broken one raises its ``DefinitionError``.

    ``errors`` holds the broken ones by name, and files that could not be read by file name.
    """

    def __init__(self, patterns: Mapping[str, AnyPattern], errors: Mapping[str, DefinitionError]) -> None:
        self._patterns = patterns
        self.errors = errors

    def __getitem__(self, name: str) -> AnyPattern:
        if name in self._patterns:
            return self._patterns[name]
        if name in self.errors:
            raise self.errors[name]
        unread = [str(error) for subject, error in self.errors.items() if "." in subject]
        hint = "; it may be in a file with mistakes:\n" + "\n".join(unread) if unread else suggest(name, self)
        raise UnknownNameError(f"unknown pattern '{name}'{hint}")

    def __contains__(self, name: object) -> bool:
        return name in self._patterns

    def __iter__(self) -> Iterator[str]:
        return iter(self._patterns)

    def __len__(self) -> int:
        return len(self._patterns)


def load_patterns(path: str | os.PathLike[str]) -> Patterns:
    """
    Read a YAML file, or every ``.yaml`` and ``.yml`` file at or below a folder.

    Touches no network and no database. Mistakes are logged and kept in the result's ``errors``.

    :raises ConfigurationError: there is no such file or folder, or it holds no definitions file.
    """
    patterns = read_patterns(Path(path))
    for error in patterns.errors.values():
        log.warning("%s", error)
    return patterns


def read_patterns(path: Path) -> Patterns:
    """``load_patterns`` for callers that report the mistakes themselves."""
    sound: dict[str, AnyPattern] = {}
    problems: dict[str, list[Problem]] = defaultdict(list)
    first_seen: dict[str, Problem] = {}
    for file in definition_files(path):
        try:
            document = Document(file)
        except DefinitionError as error:
            problems[file.name] += error.problems
            continue
        for at, doubt in document.doubts:
            problems[str(at[1]) if len(at) > 1 and at[0] == "patterns" else file.name].append(doubt)
        for name, typed in _definitions(document, problems[file.name]).items():
            here = document.problem(("patterns", name), "")
            if (first := first_seen.setdefault(name, here)) is not here:
                message = f"'{name}' is already defined at {first.file}:{first.line}; rename one"
                problems[name].append(here._replace(message=message))
            try:
                sound[name] = _pattern(document, name, typed)
            except DefinitionError as error:
                problems[name] += error.problems
    errors = {subject: DefinitionError(sorted(found)) for subject, found in problems.items() if found}
    return Patterns({name: pattern for name, pattern in sound.items() if name not in errors}, errors)


def definition_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise ConfigurationError(f"there are no definitions at {path.absolute()}: no such file or folder")
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in {".yaml", ".yml"}
        # Editors' lock files and Kubernetes' ..data copies would define everything twice.
        and not any(part.startswith((".", "~")) for part in file.relative_to(path).parts)
    ]
    if not files:
        raise ConfigurationError(f"there is no .yaml or .yml file in {path.absolute()}")
    return files


def _definitions(document: Document, problems: list[Problem]) -> dict[str, Any]:
    if document.data is None:
        problems.append(document.problem((), "the file is empty; start it with 'patterns:', or remove it"))
        return {}
    top = document.data if isinstance(document.data, dict) else {}
    unknown = [key for key in top if key != "patterns" and not key.startswith("x-")]
    for key in unknown:
        problems.append(document.problem((key,), f"unknown key '{key}'; definitions go under 'patterns:'"))
    if isinstance(definitions := top.get("patterns"), dict):
        return definitions
    if not unknown:
        message = "expected 'patterns:', with each definition under its name"
        problems.append(document.problem(("patterns",), message))
    return {}


def _pattern(document: Document, name: str, typed: Any) -> AnyPattern:
    try:
        if not isinstance(typed, dict):
            raise Mistakes({(): "expected keys such as 'database' and 'roles'"})
        if "name" in typed:
            raise Mistakes({("name",): "a pattern's name is the key that it is written under; remove this"})
        if blanks := dict.fromkeys(
            _blanks(typed), "a value is missing; give one, quote it if it is text, or remove this"
        ):
            raise Mistakes(blanks)
        kind = TimeFramePattern if "frames" in typed and "roles" not in typed else Pattern
        return kind.model_validate({"name": name, **typed})
    except Mistakes as mistakes:
        found = dict(mistakes.found)
    except ValidationError as error:
        found = dict(explain(error))
    raise DefinitionError(
        document.problem(("patterns", name, *at), f"{message} (in {'.'.join(map(str, (name, *at)))})")
        for at, message in found.items()
    )


def _blanks(typed: dict[str, Any], at: Location = ()) -> Iterator[Location]:
    """An unfinished line must not widen the pattern in silence. Only a role or 'frames' can say nothing."""
    for key, value in typed.items():
        if isinstance(value, dict):
            yield from _blanks(value, (*at, key))
        elif value is None and at != ("roles",) and (*at, key) not in (("frames",), ("description",)):
            yield (*at, key)


def explain(error: ValidationError) -> Iterator[tuple[Location, str]]:
    """Pydantic's findings in this project's words, each with where it applies."""
    for detail in error.errors():
        at: Location = tuple(step for step in detail["loc"] if step != "[key]")
        context = detail.get("ctx", {})
        if isinstance(context.get("error"), Mistakes):
            for within, message in context["error"].found.items():
                yield (*at, *within), message
        elif "error" in context:
            yield at, str(context["error"])
        elif detail["type"] == "missing":
            yield at[:-1], f"'{at[-1]}' is missing; add it"
        elif detail["type"] == "literal_error":
            choices = context["expected"].split("'")[1::2]
            yield at, f"unknown value '{detail['input']}'{suggest(str(detail['input']), choices)}"
        elif detail["type"] in _EXPECTED:
            typed = "nothing" if detail["input"] is None else f"{detail['input']!r:.60}"
            yield at, f"expected {_EXPECTED[detail['type']]}, but found {typed}"
        else:
            yield at, detail["msg"].replace("Input should", "this must")


def definitions_schema() -> dict[str, Any]:
    """The JSON Schema of a definitions file."""
    pattern = TypeAdapter(AnyPattern).json_schema()
    for kind in (Pattern, TimeFramePattern):
        del pattern["$defs"][kind.__name__]["properties"]["name"]
        pattern["$defs"][kind.__name__]["required"].remove("name")
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Pattern definitions",
        "type": "object",
        "required": ["patterns"],
        "$defs": pattern.pop("$defs"),
        "properties": {"patterns": {"type": "object", "additionalProperties": pattern}},
        "patternProperties": {"^x-": {"description": "Free for YAML anchors."}},
        "additionalProperties": False,
    }
