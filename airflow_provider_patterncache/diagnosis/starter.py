"""A first definition, written from what is in a database."""

from __future__ import annotations

import re
from collections import Counter

from airflow_provider_patterncache.definitions.role import is_free_name
from airflow_provider_patterncache.exceptions import ResolutionError
from airflow_provider_patterncache.matching.hierarchy import Hierarchy, Node, Search
from airflow_provider_patterncache.matching.relations import Ancestry
from airflow_provider_patterncache.matching.selection import order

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


def starter_definition(hierarchy: Hierarchy, conn_id: str, schema: str) -> tuple[str, str]:
    """The name and text of a pattern for the commonest template, under the template commonest above it."""
    templated = sorted((node for node in hierarchy.search(Search()) if node.template), key=order)
    if not templated:
        raise ResolutionError(f"this login sees no element with a template in {hierarchy.path}")
    ((template, count),) = Counter(str(node.template) for node in templated).most_common(1)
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
        database=_quoted(hierarchy.path),
        conn_id=_quoted(conn_id),
        root=_quoted(members[0].path.split("\\")[4]),
        parent=parent,
        role=role,
        count=count,
        template=_quoted(template),
        relation=relation,
        attributes=_attributes(hierarchy, members[0]),
    )


def _attributes(hierarchy: Hierarchy, example: Node) -> str:
    paths = [listed.path for listed in hierarchy.list_attributes([example])[0]]
    if not paths:
        return ""
    taken: set[str] = set()
    lines = [f"# where: {{{_quoted(paths[0])}: {{exists: true}}}}", "attributes:  # alias: attribute"]
    for place, path in enumerate(paths[:20]):
        lines.append(f"  {'' if place < 3 else '# '}{_identifier(path, 'attribute', taken)}: {_quoted(path)}")
    return "".join(f"        {line}\n" for line in lines)


def _identifier(text: str, otherwise: str, taken: set[str]) -> str:
    stem = name = "_".join(re.findall(r"[a-z0-9]+", text.lower())).lstrip("0123456789_")[:40].rstrip("_") or otherwise
    number = 1
    while name in taken or not is_free_name(name):
        name = f"{stem}_{(number := number + 1)}"
    taken.add(name)
    return name


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
