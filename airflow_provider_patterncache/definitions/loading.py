"""Definitions files in, patterns out. A mistake in one definition leaves the others whole."""

from __future__ import annotations

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from airflow_provider_patterncache.basics.bundles import in_bundle
from airflow_provider_patterncache.basics.wording import listed, suggest
from airflow_provider_patterncache.definitions.document import Document
from airflow_provider_patterncache.definitions.families import Family
from airflow_provider_patterncache.definitions.fields import Location, Mistakes
from airflow_provider_patterncache.definitions.frames import TimeFramePattern
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.exceptions import ConfigurationError, DefinitionError, Problem, UnknownNameError

log = logging.getLogger(__name__)

AnyPattern = Pattern | TimeFramePattern

_NOT_TYPED = {
    "name": "a pattern's name is the key that it is written under",
    "family": "a pattern gets its 'family' from 'databases'",
    "label": "a pattern gets its 'label' from 'databases'",
}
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

    def __init__(
        self,
        patterns: Mapping[str, AnyPattern],
        errors: Mapping[str, DefinitionError],
        documents: Mapping[str, Document] | None = None,
    ) -> None:
        self._patterns = patterns
        self.errors = errors
        self._documents = documents or {}

    def locate(self, name: str, found: Mapping[Location, str]) -> list[Problem]:
        """Messages about parts of a pattern, each with its file and line."""
        return _located(self._documents[name], self[name].family or name, found)

    def __getitem__(self, name: str) -> AnyPattern:
        if name in self._patterns:
            return self._patterns[name]
        for subject in (name, name.rpartition("__")[0]):  # its 'databases' may be what is broken
            if subject in self.errors:
                raise self.errors[subject]
        if members := [found.name for found in self.values() if found.family == name]:
            raise UnknownNameError(f"'{name}' has several databases, each a pattern of its own: {listed(members)}")
        unread = [str(error) for subject, error in self.errors.items() if "." in subject]
        hint = suggest(name, self)
        if unread:
            hint = "; it may be in a file with mistakes:\n" + "\n".join(unread)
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
    patterns = read_patterns(in_bundle(Path(path)) or Path(path))
    for error in patterns.errors.values():
        log.warning("%s", error)
    return patterns


def read_patterns(path: Path) -> Patterns:
    """``load_patterns`` for callers that report the mistakes themselves."""
    sound: dict[str, AnyPattern] = {}
    problems: dict[str, list[Problem]] = defaultdict(list)
    first_seen: dict[str, Problem] = {}
    documents: dict[str, Document] = {}
    files = definition_files(path)
    for file in files:
        try:
            document = Document(file)
        except DefinitionError as error:
            problems[file.name] += error.problems
            continue
        definitions = _definitions(document, problems[file.name])
        doubts: dict[str | int | None, list[Problem]] = defaultdict(list)
        for at, doubt in document.doubts:
            is_in_one = len(at) > 1 and at[0] == "patterns" and at[1] in definitions
            doubts[at[1] if is_in_one else None].append(doubt)
        problems[file.name] += doubts[None]
        for written, typed in definitions.items():
            here = document.problem(("patterns", written), "")
            for name, outcome in _outcomes(document, written, typed):
                problems[name] += doubts[written]
                for claimed in dict.fromkeys((written, name)):
                    first = first_seen.setdefault(claimed, here)
                    if first is not here:
                        message = f"'{claimed}' is already defined at {first.file}:{first.line}; rename one"
                        problems[name].append(here._replace(message=message))
                if isinstance(outcome, list):
                    problems[name] += outcome
                else:
                    sound[name], documents[name] = outcome, document
    errors = {subject: DefinitionError(sorted(found)) for subject, found in problems.items() if found}
    for name in errors.keys() & {file.name for file in files}:
        errors[name].words = _words(file for file in files if file.name == name)
    return Patterns({name: pattern for name, pattern in sound.items() if name not in errors}, errors, documents)


def _words(files: Iterable[Path]) -> frozenset[str] | None:
    """Those outside comments, whatever the encoding."""
    try:
        text = b"\n".join(file.read_bytes() for file in files).replace(b"\0", b"").decode(errors="replace")
    except OSError:
        return None
    return frozenset(re.findall(r"[\w-]+", re.sub(r"(?m)^\s*#.*", "", text)))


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


def _outcomes(document: Document, written: str, typed: Any) -> Iterator[tuple[str, AnyPattern | list[Problem]]]:
    """Each name that a definition stands for, with its pattern or with what is wrong with it."""
    try:
        members = _members(written, typed)
    except (Mistakes, ValidationError) as error:
        yield written, _problems(document, written, error)
        return
    for name, keys in members.items():
        try:
            yield name, _pattern(name, keys)
        except (Mistakes, ValidationError) as error:
            yield name, _problems(document, written, error)


def _members(name: str, typed: Any) -> dict[str, dict[str, Any]]:
    """By name, the keys of each pattern that a definition stands for: one, unless it has ``databases``."""
    if not isinstance(typed, dict):
        raise Mistakes({(): "expected keys such as 'database' and 'roles'"})
    for key, message in _NOT_TYPED.items():
        if key in typed:
            raise Mistakes({(key,): f"{message}; remove this"})
    if "databases" not in typed:
        return {name: typed}
    if "database" in typed:
        raise Mistakes({("database",): "give 'database' or 'databases', not both"})
    _refuse_blanks({"databases": typed["databases"]})
    shared = {key: value for key, value in typed.items() if key != "databases"}
    return Family.model_validate({"databases": typed["databases"]}).members(name, shared)


def _pattern(name: str, keys: dict[str, Any]) -> AnyPattern:
    _refuse_blanks(keys)
    kind = TimeFramePattern if "frames" in keys and "roles" not in keys else Pattern
    return kind.model_validate({"name": name, **keys})


def _problems(document: Document, written: str, error: Mistakes | ValidationError) -> list[Problem]:
    return _located(document, written, error.found if isinstance(error, Mistakes) else dict(explain(error)))


def _located(document: Document, written: str, found: Mapping[Location, str]) -> list[Problem]:
    return [
        document.problem(("patterns", written, *at), f"{message} (in {'.'.join(map(str, (written, *at)))})")
        for at, message in found.items()
    ]


def _refuse_blanks(typed: dict[str, Any]) -> None:
    if blanks := list(_blanks(typed)):
        raise Mistakes(dict.fromkeys(blanks, "a value is missing; give one, quote it if it is text, or remove this"))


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
        elif detail["type"] == "too_short" and detail["input"]:
            continue  # its entries are all wrong, and each has a message of its own
        elif detail["type"] in _EXPECTED:
            typed = "nothing" if detail["input"] is None else f"{detail['input']!r:.60}"
            yield at, f"expected {_EXPECTED[detail['type']]}, but found {typed}"
        else:
            yield at, detail["msg"].replace("Input should", "this must")


def definitions_schema() -> dict[str, Any]:
    """The JSON Schema of a definitions file."""
    pattern = TypeAdapter(AnyPattern).json_schema()
    family = Family.model_json_schema()
    pattern["$defs"] |= family["$defs"]
    for kind in (Pattern, TimeFramePattern):
        schema = pattern["$defs"][kind.__name__]
        del schema["properties"]["name"]
        schema["properties"] |= family["properties"]
        schema["required"] = [key for key in schema["required"] if key not in ("name", "database")]
        schema["oneOf"] = [{"required": ["database"]}, {"required": ["databases"]}]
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
