"""A first definition, written from what is in a database."""

from __future__ import annotations

from collections import Counter

from slugify import slugify

from airflow_provider_patterncache.definitions.role import is_free_name
from airflow_provider_patterncache.exceptions import ResolutionError
from airflow_provider_patterncache.matching.hierarchy import Hierarchy, Listed, Node, Search
from airflow_provider_patterncache.matching.relations import Ancestry
from airflow_provider_patterncache.matching.selection import order
from airflow_provider_patterncache.matching.streams import streams_among

LOADER = '''"""An Airflow DAG for each cache in the patterns folder."""

from pathlib import Path

from airflow_provider_patterncache import build_cache_dags, load_patterns

patterns = load_patterns(Path(__file__).parent / "patterns")
globals().update(build_cache_dags(patterns))
'''

_STARTER = """\
# yaml-language-server: $schema={schema}
patterns:
  {name}:
    database: {database}
    conn_id: {conn_id}
    # root: {root}  # search only at or below this element
    roles:
{parent}      {role}:  # {count:,} elements have this template
        template: {template}
{relation}        # name: '*'  # * and ? are wildcards
{attributes}    # Leave 'cache' out to resolve live on every use.
    cache:
      every: 6 hours
"""
_TEMPLATES_TRIED = 20
_ATTRIBUTES_USED = 3
_ATTRIBUTES_SHOWN = 20


def starter_definition(hierarchy: Hierarchy, database: str, conn_id: str, schema: str) -> tuple[str, str]:
    """The name and text of a pattern for a common template, under the template commonest above it."""
    templated = _templated(hierarchy)
    template, attributes = _commonest_with_streams(hierarchy, templated)
    members = [node for node in templated if node.template == template]
    others = [node for node in templated if node.template != template]
    ancestry = Ancestry(hierarchy, others, members, direct=False, primary=False)
    above = Counter(str(up.template) for node in members[:1000] for up in ancestry.nearest(node, lambda _: True))
    taken: set[str] = set()
    role = _identifier(template, "asset", taken)
    parent = relation = ""
    name = role
    for parent_template, _ in above.most_common(1):
        parent_role = _identifier(parent_template, "parent", taken)
        name, relation = f"{parent_role}_{role}"[:100], f"        under: {parent_role}\n"
        parent = f"      {parent_role}:\n        template: {_quoted(parent_template)}\n"
    return name, _STARTER.format(
        schema=schema,
        name=name,
        database=_quoted(database),
        conn_id=_quoted(conn_id),
        root=_quoted(members[0].path.split("\\")[4]),
        parent=parent,
        role=role,
        count=len(members),
        template=_quoted(template),
        relation=relation,
        attributes=_attributes(attributes),
    )


def _templated(hierarchy: Hierarchy) -> list[Node]:
    elements = hierarchy.search(Search())
    if not elements:
        raise ResolutionError(f"{hierarchy.path} has no elements, or none that may be read")
    if templated := [node for node in elements if node.template]:
        return sorted(templated, key=order)
    example = min(elements, key=order).name
    raise ResolutionError(
        f"none of the {len(elements):,} elements in {hierarchy.path} has a template, and a starter is made from one; "
        f"write a role that selects by name, such as {{name: {_quoted(example)}}}"
    )


def _commonest_with_streams(hierarchy: Hierarchy, templated: list[Node]) -> tuple[str, list[Listed]]:
    """A template, with the attributes of its first element. If none has streams, just the commonest."""
    templates = [name for name, _ in Counter(str(node.template) for node in templated).most_common(_TEMPLATES_TRIED)]
    firsts = {node.template: node for node in reversed(templated)}
    choices = list(zip(templates, hierarchy.list_attributes([firsts[name] for name in templates]), strict=True))
    return next((choice for choice in choices if streams_among(choice[1])), choices[0])


def _attributes(attributes: list[Listed]) -> str:
    """PI points first, then other streams. A constant has no history to read, so its value is stored instead."""
    streams = sorted(streams_among(attributes), key=lambda each: (each.source != "PI Point", "|" in each.path))
    constants = sorted((each for each in attributes if not (each.source or each.hidden)), key=lambda each: each.path)
    shown = [*streams, *constants][:_ATTRIBUTES_SHOWN]
    if not shown:
        return ""
    used = [each for each in shown if each.source == shown[0].source][:_ATTRIBUTES_USED]
    lines = [f"# where: {{{_quoted(shown[0].path)}: {{exists: true}}}}"]
    if streams:
        lines.append(f"# streams: {{source: {_quoted(streams[0].source)}}}  # all of them, with no need for aliases")
    lines.append("attributes:  # alias: attribute")
    taken: set[str] = set()
    for each in shown:
        spec = _quoted(each.path) if each.source else f"{{path: {_quoted(each.path)}, value: true}}"
        lines.append(f"  {'' if each in used else '# '}{_identifier(each.path, 'attribute', taken)}: {spec}")
    return "".join(f"        {line}\n" for line in lines)


def _identifier(text: str, otherwise: str, taken: set[str]) -> str:
    """A free role name or alias, in Latin letters."""
    words = slugify(text, separator="_", max_length=40, entities=False, decimal=False, hexadecimal=False)
    stem = name = words.lstrip("0123456789_") or otherwise
    number = 1
    while name in taken or not is_free_name(name):
        number += 1
        name = f"{stem}_{number}"
    taken.add(name)
    return name


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
