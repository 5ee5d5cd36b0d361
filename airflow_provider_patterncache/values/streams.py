"""Which of a match's attributes are read, and whether they can be read in the way that is wanted."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from airflow_provider_patterncache.basics.rates import seconds_per
from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.definitions.reading import Summary, TimeInState, Way
from airflow_provider_patterncache.exceptions import ConfigurationError, UnknownNameError
from airflow_provider_patterncache.matching.columns import (
    ColumnType,
    Types,
    listed_stream_name,
    merge_types,
    stream_name,
)
from airflow_provider_patterncache.matching.match import Attribute, Layout, Match
from airflow_provider_patterncache.values.kinds import holds_numbers

_IF_THAT_IS_RIGHT = "if that is as it should be, set allow_missing"


class Stream(NamedTuple):
    """One attribute of one match. With no ``attribute`` there is nothing to read, and with a ``fault`` it fails."""

    name: str
    role: str
    element_id: str = ""
    attribute: Attribute | None = None
    fault: str | None = None


class StreamChoice:
    """
    :param named: Such as ``pump__flow`` or ``pump|Flow``. By default all that do not say ``value: true``.
    :raises ConfigurationError: that leaves nothing to read.
    :raises UnknownNameError: a name is not in the pattern.
    """

    def __init__(self, layout: Layout, named: Sequence[str] | None, way: Way, *, allow_missing: bool) -> None:
        self._way, self._allow_missing = way, allow_missing
        known = {
            stream_name(role, alias): (role, alias) for role, aliases in layout.aliases.items() for alias in aliases
        }
        self._listed: dict[str, set[str] | None] = {}
        """By role: the paths to take of its ``streams``, in lower case, or ``None`` for all."""
        self.aliases: dict[str, tuple[str, str]] = {}
        if named is None:
            self.aliases = {
                name: (role, alias) for name, (role, alias) in known.items() if not layout.aliases[role][alias]
            }
            self._listed = dict.fromkeys(layout.stream_roles)
        for name in named or ():
            role, bar, path = name.partition("|")
            if bar and role in layout.stream_roles:
                self._listed[role] = {*(self._listed.get(role) or ()), path.lower()}
            elif name in known:
                self.aliases[name] = known[name]
            else:
                raise UnknownNameError(f"unknown attribute '{name}'{suggest(name, known)}")
        if named is not None and not named:
            raise ConfigurationError("'attributes' is empty, so there is nothing to read; name some, or leave it out")
        if not (self.aliases or self._listed):
            raise ConfigurationError("there are no values to read: give a role 'attributes', without 'value: true'")

    def of(self, match: Match) -> list[Stream]:
        streams = []
        for name, (role, alias) in self.aliases.items():
            element = match[role]
            if element is None:
                streams.append(Stream(name, role))
            else:
                streams.append(self._stream(name, role, element.id, element.attributes[alias]))
        for role, paths in self._listed.items():
            element = match[role]
            for path, attribute in element.streams.items() if element else ():
                if element and attribute.plug_in != "" and (paths is None or path.lower() in paths):
                    streams.append(self._stream(listed_stream_name(role, path), role, element.id, attribute))
        return streams

    def types(self, matches: Iterable[Match]) -> dict[str, ColumnType | None]:
        """The type of each stream, by name. ``None`` for an alias that none of the matches has."""
        found: Types = {}
        for match in matches:
            merge_types(
                found, ((each.name, ColumnType.of(each.attribute.type)) for each in self.of(match) if each.attribute)
            )
        return {**dict.fromkeys(self.aliases), **dict(sorted(found.items()))}

    def _stream(self, name: str, role: str, element_id: str, attribute: Attribute | None) -> Stream:
        if attribute and attribute.plug_in != "":
            return Stream(name, role, element_id, attribute, _unsupported(attribute, self._way))
        if self._allow_missing:
            return Stream(name, role, element_id)
        if attribute:
            fault = f"it is a constant in AF, not a stream (give it 'value: true'; {_IF_THAT_IS_RIGHT})"
        else:
            fault = f"its element has no such attribute ({_IF_THAT_IS_RIGHT})"
        return Stream(name, role, element_id, None, fault)


def _unsupported(attribute: Attribute, way: Way) -> str | None:
    if isinstance(way, TimeInState) and ColumnType.of(attribute.type) is ColumnType.FLOAT:
        return f"it holds measurements ({attribute.type}), not states; choose others with 'attributes'"
    if not isinstance(way, Summary):
        return None
    if not holds_numbers(attribute) and way.of != ("count",):
        return (
            f"it holds states or text ({attribute.type}), of which PI can only give a 'count'; read it as "
            "time in state, or choose others with 'attributes'"
        )
    if "total" in way.of and attribute.offset:
        return f"a total has no meaning in {attribute.unit}, which is converted with an offset"
    if "total" in way.of and way.weighting == "time" and not (way.per or seconds_per(attribute.unit or "")):
        unit = f"its unit, {attribute.unit}, does not tell it" if attribute.unit else "it has no unit"
        return f"a total needs the rate's time unit, and {unit}; give it, as in per='hour'"
    return None
