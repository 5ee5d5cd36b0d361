"""YAML read as the text that was typed, with the line of every key."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from airflow_provider_patterncache.definitions.fields import Location
from airflow_provider_patterncache.exceptions import DefinitionError, Problem

MAX_BYTES = 2_000_000
MAX_DEPTH = 20
MAX_VALUES = 200_000
_NULLS = {"", "~", "null", "Null", "NULL"}


class Document:
    """
    One file's values: dicts, lists, text and ``None``, so that ``001``, ``1.10`` and ``NO`` stay as typed.

    It is built from the parser's events. PyYAML's composer would refuse an anchor that is defined again, which YAML
    allows, and would leave merges, limits and repeated keys to be done here all the same.

    ``doubts`` holds what YAML accepts but the writer can hardly have meant.

    :raises DefinitionError: the file cannot be read, is not YAML, or is past a limit.
    """

    def __init__(self, path: Path) -> None:
        self.file = str(path)
        self.doubts: list[tuple[Location, Problem]] = []
        self._lines: dict[Location, int] = {}
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0
        self._text = self._read(path)
        try:
            self.data = self._parse(yaml.parse(self._text, Loader=yaml.CBaseLoader))
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from error
        except yaml.YAMLError as error:
            raise self._refusal(1, f"this is not a text file ({str(error).splitlines()[0]})") from error

    def problem(self, at: Location, message: str) -> Problem:
        """The message, on the line of ``at`` or of the nearest key around it."""
        while at and at not in self._lines:
            at = at[:-1]
        return Problem(self.file, self._lines.get(at, 1), message)

    def _refusal(self, line: int, message: str) -> DefinitionError:
        return DefinitionError([Problem(self.file, line, message)])

    def _read(self, path: Path) -> str:
        try:
            if path.stat().st_size > MAX_BYTES:
                raise self._refusal(1, f"the file is larger than {MAX_BYTES:,} bytes; split it")
            raw = path.read_bytes()
            return raw.decode(json.detect_encoding(raw))
        except OSError as error:
            raise self._refusal(1, f"the file cannot be read: {error.strerror}") from error
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise self._refusal(line, "this line is not UTF-8; save the file as UTF-8") from error

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> DefinitionError:
        number = error.problem_mark.line if error.problem_mark else 0
        lines = self._text.splitlines()
        line = "".join(lines[number : number + 1])
        if re.match(r" *\t", line):
            hint = "indent with spaces, not tabs"
        elif "\N{NO-BREAK SPACE}" in "".join(lines[max(number - 1, 0) : number + 1]):
            hint = "here or just above is a no-break space, as web pages have; retype it as a plain one"
        elif line.startswith("```"):
            hint = "remove the ``` lines, which belong to the page that this was copied from"
        elif re.search(r'"[^"]*\\', line):
            hint = "a backslash in double quotes starts an escape; use single quotes"
        elif re.search(r"[:\[,]\s+[*@%]", line):
            hint = "put a value that starts with *, @ or % in single quotes"
        else:
            hint = "check the indentation, brackets and quotes here and just above"
        return self._refusal(number + 1, f"this is not valid YAML ({error.problem}); {hint}")

    def _parse(self, events: Iterator[Any]) -> Any:
        data = None
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                first = next(events)
                value = self._value(first, events, ())
                if data is not None and value is not None:
                    raise self._refusal(_line(first), "a second '---' document starts here; join the two")
                data = data if value is None else value
        return data

    def _value(self, event: Any, events: Iterator[Any], at: Location) -> Any:
        if len(at) > MAX_DEPTH:
            raise self._refusal(_line(event), f"this is nested more than {MAX_DEPTH} levels deep")
        before = self._values
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                message = f"'*{event.anchor}' names no anchor; if it is a wildcard, put it in single quotes"
                raise self._refusal(_line(event), message)
            value, size = self._anchors[event.anchor or ""]
            self._count(size, event)
            return value
        self._count(1, event)
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event, at)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(events), yaml.SequenceEndEvent):
                self._lines[*at, len(value)] = _line(item)
                value.append(self._value(item, events, (*at, len(value))))
        else:
            value = self._mapping(events, at)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._values - before)
        return value

    def _count(self, values: int, event: Any) -> None:
        self._values += values
        if self._values > MAX_VALUES:
            raise self._refusal(_line(event), f"the file expands to more than {MAX_VALUES:,} values")

    def _mapping(self, events: Iterator[Any], at: Location) -> dict[str, Any]:
        own: dict[str, Any] = {}
        while not isinstance(event := next(events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._refusal(_line(event), "a key must be plain text; put it in single quotes")
            here = (*at, event.value)
            if event.value in own:
                message = f"'{event.value}' is already given on line {self._lines[here]}; remove one"
                self._doubt(here, event, message)
            self._lines[here] = _line(event)
            own[event.value] = self._value(next(events), events, here)
        merged = own.pop("<<", [])
        for shared in merged if isinstance(merged, list) else [merged]:
            if not isinstance(shared, dict):
                raise self._refusal(self._lines[*at, "<<"], "'<<' takes an alias of a mapping")
            own = {**shared, **own}
        return own

    def _scalar(self, event: Any, at: Location) -> str | None:
        start, end = event.start_mark.index, event.end_mark.index
        if event.tag and not event.tag.startswith("tag:yaml.org"):
            self._doubt(at, event, f"YAML drops '{event.tag}' as a tag; to exclude a value write {{not: ...}}")
        if event.style == '"' and re.search(r"\\(?![\"u])", self._text[start:end].replace("\\\\", "")):
            if at[-1:] != ("description",):
                self._doubt(at, event, "a backslash in double quotes starts an escape; use single quotes")
        elif not event.style and (cut := re.match(r"[ \t]+#\w[^\r\n]*", self._text[end : end + 300])):
            message = (
                f"'{cut[0].strip()}' is read as a comment, which leaves '{event.value}'; "
                "put the whole value in single quotes, or a space after the '#'"
            )
            self._doubt(at, event, message)
        return None if not event.style and event.value in _NULLS else str(event.value)

    def _doubt(self, at: Location, event: Any, message: str) -> None:
        self.doubts.append((at, Problem(self.file, _line(event), message)))


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
