"""Load a plant from an AF XML export."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from os import PathLike
from pathlib import Path
from xml.etree.ElementTree import Element as Node

from defusedxml import DefusedXmlException, ElementTree

from airflow_provider_patterncache.simulator.af.attributes import (
    NO_DATA,
    Attributes,
    Point,
    Source,
    State,
    Static,
    Value,
)
from airflow_provider_patterncache.simulator.af.names import check_name, fold
from airflow_provider_patterncache.simulator.af.objects import Element, EventFrame
from airflow_provider_patterncache.simulator.af.plant import Plant
from airflow_provider_patterncache.simulator.af.times import EPOCH
from airflow_provider_patterncache.simulator.af.units import UnitTable

_INTEGERS = {"Byte", "SByte", "Int16", "Int32", "Int64", "UInt16", "UInt32", "UInt64"}
_FLOATS = {"Single", "Double"}
_TYPICAL_READING = 50.0


class ExportError(ValueError):
    """The file cannot be read as an AF XML export."""


def load_export(path: str | PathLike[str], server: str | None = None, database: str | None = None) -> Plant:
    """Build a plant from an export. Floating-point streams get computed values, as exports hold none.

    :param server: replaces the file's server name; ``AF01`` if neither gives one.
    :param database: replaces the file's database name.
    :raises ExportError: the file is unreadable, declares entities, or does not describe a valid database.
    """
    try:
        root = ElementTree.parse(path).getroot()
        if root is None or root.tag != "AF":
            raise ValueError("the root node is not <AF>")
        content = next(root.iterfind("AFDatabase"), root)
        # An export made for reuse has a placeholder such as %Server% for a name.
        named_server = "" if "%" in root.get("PISystem", "") else root.get("PISystem")
        plant = Plant(
            server or named_server or "AF01",
            database or content.findtext("Name") or root.get("Database") or Path(path).stem,
        )
        if (units := root.find("UOMDatabase")) is not None:
            plant.units = _unit_table(units, plant.server.path)
        _Loader(plant, content).load()
    except DefusedXmlException as error:
        raise ExportError(f"{path}: XML entities are refused") from error
    except ElementTree.ParseError as error:
        raise ExportError(f"{path}: not well-formed XML: {error}") from error
    except OSError as error:
        raise ExportError(f"{path}: {error.strerror}") from error
    except RecursionError as error:
        raise ExportError(f"{path}: nested too deeply") from error
    except (LookupError, ValueError) as error:
        raise ExportError(f"{path}: {error.args[0]}") from error
    return plant


class _Loader:
    def __init__(self, plant: Plant, content: Node) -> None:
        self._plant = plant
        self._content = content
        self._unloaded_templates = {fold(_name(node)): node for node in content.iterfind("AFElementTemplate")}
        self._references: list[tuple[Element, Node]] = []
        self._weak_types = {"Weak Reference"} | {
            _name(node) for node in content.iterfind("AFReferenceType") if node.findtext("Strength") == "Weak"
        }
        self._enumerations = {
            f"EnumerationSets[{_name(node)}]": {
                _name(state): int(state.findtext("Value", "0")) for state in node.iterfind("AFEnumerationValue")
            }
            for node in content.iterfind("AFEnumerationSet")
        }

    def load(self) -> None:
        for node in self._content.iterfind("AFElementCategory"):
            self._plant.add_category(_name(node))
        while self._unloaded_templates:
            self._add_template(self._unloaded_templates.popitem()[1])
        self._add_children(self._content, self._plant.hierarchy.root, "")
        # Last, because a reference may point forward in the file.
        for parent, node in self._references:
            self._plant.add_reference(parent, self._target(node), node.get("ReferenceType") in self._weak_types)
        self._add_event_frames(self._content, None)

    def _add_template(self, node: Node) -> None:
        base = node.findtext("BaseTemplate") or None
        if base and fold(base) in self._unloaded_templates:
            self._add_template(self._unloaded_templates.pop(fold(base)))
        self._plant.add_template(
            _name(node),
            base,
            _categories(node),
            "EventFrame" if node.findtext("InstanceType") == "EventFrame" else "Element",
            dict(self._attributes(node, "AFAttributeTemplate", self._attributes_of(base))),
        )

    def _add_children(self, parent_node: Node, parent: Element, prefix: str) -> None:
        self._references.extend((parent, node) for node in parent_node.iterfind("AFElementRef"))
        for node in parent_node.iterfind("AFElement"):
            path = prefix + check_name(_name(node))
            template = node.findtext("Template") or None
            element = self._plant.add_element(
                path,
                template,
                _categories(node),
                dict(self._attributes(node, "AFAttribute", self._attributes_of(template))),
                node.findtext("Description", ""),
                node.findtext("id"),
            )
            self._add_children(node, element, path + "\\")

    def _add_event_frames(self, parent_node: Node, parent: EventFrame | None) -> None:
        for node in parent_node.iterfind("AFEventFrame"):
            if not (start := node.findtext("StartTime")):
                raise ValueError(f"the event frame {_name(node)!r} has no <StartTime>")
            template = node.findtext("Template") or None
            frame = self._plant.add_event_frame(
                _name(node),
                start,
                node.findtext("EndTime") or None,
                template,
                _categories(node),
                [self._target(reference) for reference in node.iterfind("AFElementRef")],
                parent,
                dict(self._attributes(node, "AFAttribute", self._attributes_of(template), captured=True)),
            )
            self._add_event_frames(node, frame)

    def _target(self, reference: Node) -> Element:
        if not reference.text:
            raise ValueError("an <AFElementRef> has no path")
        return self._plant.element(reference.text)

    def _attributes_of(self, template: str | None) -> Attributes:
        found = self._plant.templates.get(fold(template or ""))
        return found.attributes if found else {}

    def _attributes(
        self, owner: Node, tag: str, inherited: Attributes, prefix: str = "", captured: bool = False
    ) -> Iterator[tuple[str, Static | Point]]:
        for node in owner.iterfind(tag):
            path = prefix + _name(node)
            base = inherited.get(fold(path))
            yield path, self._source(node, base.source if base else None, captured)
            yield from self._attributes(node, tag, inherited, path + "|", captured)

    def _source(self, node: Node, base: Source | None, captured: bool) -> Static | Point:
        """A node lists only what differs from ``base``; an empty ``DataReference`` makes it static.

        :param captured: the node's value stands in for its data reference, as on an event frame.
        """
        kind = node.findtext("Type") or (base.type if base else "Double")
        plug_in = node.findtext("DataReference", base.plug_in if base else "")
        source: Static | Point
        value = node.find("Value")
        unit = node.findtext("DefaultUOM") or (base.unit if base else "")
        if plug_in and captured and value is not None:
            source = Static(self._value(value.get("type", kind), value.text or ""), plug_in=plug_in)
            unit = node.findtext("UOM") or unit
        elif plug_in:
            around = _TYPICAL_READING if kind in _FLOATS else None
            source = Point(type=kind.removeprefix("AF"), plug_in=plug_in, around=around)
        elif value is not None:
            source = Static(self._value(value.get("type", kind), value.text or ""))
        else:
            source = Static(base.value if isinstance(base, Static) else self._value(kind, ""))
        categories = tuple(each.text for each in node.iterfind("AFAttributeCategoryRef") if each.text)
        return replace(
            source,
            unit=unit,
            categories=categories or (base.categories if base else ()),
            hidden=_flag(node, "IsHidden", bool(base and base.hidden)),
            excluded=_flag(node, "IsExcluded", bool(base and base.excluded)),
        )

    def _value(self, kind: str, text: str) -> Value:
        """Empty text gives a value of the same kind, because a ``Static`` takes its type from its value."""
        if kind in _FLOATS:
            return float(text or 0)
        if kind in _INTEGERS:
            return int(text or 0)
        if kind == "Boolean":
            return text.lower() == "true"
        if kind == "DateTime":
            return datetime.fromisoformat(text) if text else EPOCH
        if kind.endswith("EnumerationValue"):
            return self._state(text) if text else NO_DATA
        return text

    def _state(self, text: str) -> State:
        """Read ``<set GUID>?1?On`` or ``EnumerationSets[Mode]\\On``."""
        if len(parts := text.split("?", 2)) == 3:
            return State(parts[2], int(parts[1]))
        enumeration, _, name = text.partition("\\")
        if name not in self._enumerations.get(enumeration, {}):
            raise ValueError(f"the enumeration value {text} is not defined")
        return State(name, self._enumerations[enumeration][name])


def _unit_table(section: Node, server_path: str) -> UnitTable:
    """A unit whose chain of references leaves the file is left out."""
    table = UnitTable(server_path)
    waiting = section.findall("UOM")
    # In rounds, because a unit may refer to one further on.
    while ready := [node for node in waiting if not node.findtext("RefUOM") or table.find(node.findtext("RefUOM", ""))]:
        for node in ready:
            waiting.remove(node)
            table.add(
                _name(node),
                node.findtext("Abbreviation") or _name(node),
                node.findtext("Class", ""),
                node.findtext("RefUOM", ""),
                float(node.findtext("RefFactor") or 1),
                float(node.findtext("RefOffset") or 0),
            )
    return table


def _name(node: Node) -> str:
    if not (name := node.findtext("Name")):
        raise ValueError(f"an <{node.tag}> has no <Name>")
    return name


def _categories(node: Node) -> list[str]:
    return [reference.text or "" for reference in node.iterfind("AFElementCategoryRef")]


def _flag(node: Node, tag: str, inherited: bool) -> bool:
    text = node.findtext(tag)
    return text.lower() == "true" if text else inherited
