"""Hold requests and replies to the vendor's Swagger file for PI Web API 2018 SP1."""

import json
import re
from functools import cache
from pathlib import Path
from urllib.parse import parse_qs

import pytest

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"

_JSON_TYPES = {"string": str, "boolean": bool, "integer": int, "number": (int, float), "array": list}
_PARAMETER_TEXT = {"integer": r"-?\d+", "boolean": "true|false"}
_GUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_FORMATS = {"uuid": _GUID, "date-time": r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,7})?Z"}
# The vendor's reference says that any reply can end with this; the Swagger file leaves it off collections.
_WEB_EXCEPTION = {"WebException": {"$ref": "#/definitions/WebException"}}


def shared_data(name):
    """The path of a file of third-party data. Skips the test where the file is absent."""
    if not (DATA / name).exists():
        pytest.skip(f"needs the third-party file {name} in ../shared/data, which is not in the repository")
    return DATA / name


@cache
def load_spec():
    return Spec(json.loads(shared_data("pi-web-api-2018sp1.swagger.json").read_text(encoding="utf-8-sig")))


class Spec:
    """Each check raises ``AssertionError``. ``path`` is what follows ``/piwebapi/``."""

    def __init__(self, document):
        self._paths = document["paths"]
        self._definitions = document["definitions"]
        self._allow_value_in_ends()
        self._list_units()

    def _allow_value_in_ends(self):
        """The file gives each stream of ``streamsets/end`` a list; a server may send one ``Value`` instead."""
        either = self._definitions["StreamValues"]["properties"] | self._definitions["StreamValue"]["properties"]
        reply = self._definitions["Items[StreamValues]"]["properties"] | {
            "Items": {"type": "array", "items": {"properties": either}}
        }
        self._paths["/streamsets/end"]["get"]["responses"]["200"]["schema"] = {"properties": reply}

    def _list_units(self):
        """The file describes a list of a class's units, but gives it the schema of one unit."""
        reply = self._definitions["Items[UnitClass]"]["properties"] | {
            "Items": {"type": "array", "items": {"$ref": "#/definitions/Unit"}}
        }
        self._paths["/unitclasses/{webId}/units"]["get"]["responses"]["200"]["schema"] = {"properties": reply}

    def check_request(self, method, path, query):
        """``query`` is a query string, or a dict of values or lists of them."""
        if isinstance(query, str):
            query = parse_qs(query, keep_blank_values=True)
        given = {
            name.lower(): [str(each) for each in (values if isinstance(values, list | tuple) else [values])]
            for name, values in query.items()
        }
        operations = self._operations(method, path)
        operation = operations[next((name for name in operations if name in given), "")]
        declared = {each["name"].lower(): each for each in operation["parameters"] if each["in"] == "query"}
        for name, values in given.items():
            _require(name in declared, f"{path} has no parameter {name!r}")
            kind = declared[name]["type"]
            _require(kind == "array" or len(values) == 1, f"{path} takes {name!r} only once")
            for value in values:
                is_typed = re.fullmatch(_PARAMETER_TEXT.get(kind, ".*"), value, re.IGNORECASE | re.DOTALL)
                _require(is_typed, f"{path}: {name}={value!r} is not of the type {kind}")
        for name, parameter in declared.items():
            # Some parameters are marked as required although their description gives a default.
            if parameter.get("required") and "default" not in parameter["description"]:
                _require(name in given, f"{path} requires the parameter {name!r}")
        for selected in given.get("selectedfields", []):
            for field in selected.split(";"):
                self._check_field(self._success_schema(operation), field, path)

    def check_reply(self, method, path, status, body):
        """``body`` is decoded JSON. The file declares few errors, so any error needs only a known shape."""
        if status >= 400:
            is_known = isinstance(body, str) or (isinstance(body, dict) and {"Errors", "Message"} & set(body))
            _require(is_known, f"{path}: the body of a {status} is not an error: {body!r}")
            return
        failures = []
        for operation in self._operations(method, path).values():
            try:
                _require(str(status) in operation["responses"], f"{path} does not answer {status}")
                self._check_value(operation["responses"][str(status)]["schema"], body, path, top=True)
                return
            except AssertionError as failure:
                failures.append(failure)
        raise failures[0]

    def _operations(self, method, path):
        """A route's operations, keyed by the parameter that selects each, as in ``/assetservers#name``."""
        segments = path.strip("/").lower().split("/")
        by_literals = {}
        for route, methods in self._paths.items():
            pattern, _, selector = route.lower().partition("#")
            parts = pattern.strip("/").split("/")
            if len(parts) == len(segments) and all(
                part == segment or part.startswith("{") for part, segment in zip(parts, segments, strict=True)
            ):
                literals = sum(not part.startswith("{") for part in parts)
                by_literals.setdefault(literals, {})[selector] = methods.get(method.lower())
        best = by_literals[max(by_literals)] if by_literals else {}
        operations = {selector: {"parameters": [], **each} for selector, each in best.items() if each}
        _require(operations, f"there is no route {method} {path}")
        return operations

    def _success_schema(self, operation):
        return operation["responses"][min(operation["responses"])]["schema"]

    def _resolve(self, schema):
        return self._definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    def _check_field(self, schema, field, path):
        extra = _WEB_EXCEPTION
        for name in field.lower().split("."):
            schema = self._resolve(schema)
            schema = self._resolve(schema.get("items", schema))
            if schema.get("type") == "object" and "properties" not in schema:
                return
            properties = {key.lower(): each for key, each in (schema.get("properties", {}) | extra).items()}
            _require(name in properties, f"the reply of {path} has no field {field!r}")
            schema, extra = properties[name], {}

    def _check_value(self, schema, value, where, top=False):
        schema = self._resolve(schema)
        # Swagger 2.0 cannot say that a field may be null, and the vendor's own samples are full of nulls.
        if value is None and not top:
            return
        if "properties" in schema or "additionalProperties" in schema:
            _require(isinstance(value, dict), f"{where} is not an object")
            properties = schema.get("properties", {}) | (_WEB_EXCEPTION if top else {})
            for name, each in value.items():
                inner = properties.get(name, schema.get("additionalProperties"))
                _require(inner is not None, f"{where} has no field {name!r}")
                self._check_value(inner, each, f"{where}.{name}")
        elif (kind := schema.get("type")) in _JSON_TYPES:
            is_typed = isinstance(value, _JSON_TYPES[kind]) and isinstance(value, bool) == (kind == "boolean")
            _require(is_typed, f"{where} is not of the type {kind}: {value!r}")
            if pattern := _FORMATS.get(schema.get("format")):
                _require(re.fullmatch(pattern, value), f"{where} is not a {schema['format']}: {value!r}")
            for index, each in enumerate(value if kind == "array" else ()):
                self._check_value(schema["items"], each, f"{where}[{index}]")


def _require(condition, message):
    if not condition:
        raise AssertionError(message)
