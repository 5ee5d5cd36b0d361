"""The resolver, run for only those matches in which one element fills one role."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from airflow_provider_patterncache.diagnosis.why.surroundings import Surroundings
from airflow_provider_patterncache.matching.candidates import Filled, distinct
from airflow_provider_patterncache.matching.conditions import comparable
from airflow_provider_patterncache.matching.hierarchy import Node, Wanted
from airflow_provider_patterncache.matching.resolve import Resolution

_MOST_NAMES_SEARCHED = 10


class DeadEnd(NamedTuple):
    """The role that left no match."""

    role: str
    before: Filled
    """The partial matches that reached it."""
    candidates: Sequence[Node]
    """Those of the first of them."""


class Trial(NamedTuple):
    resolution: Resolution
    dead_end: DeadEnd | None
    sampled: bool
    """Whether the element may be in more matches than these."""


def try_in_role(around: Surroundings, name: str, node: Node) -> Trial:
    """
    The element must pass the role's template, name and category.

    One match proves that it is matched, so a sample of its partners goes first. Only all of them prove that it is not.
    """
    trial = _resolve(around, name, node, sample=True)
    return _resolve(around, name, node, sample=False) if trial.dead_end and trial.sampled else trial


def _resolve(around: Surroundings, name: str, node: Node, *, sample: bool) -> Trial:
    cuts = around.cuts
    pinned = _pinned(around, name, node, sample)
    resolution = Resolution(around.pattern, around.hierarchy)
    for each, role in around.pattern.roles.items():
        before = dict(resolution.columns)
        # Whether an element is the nearest, or the only one, depends on its rivals.
        if each in pinned and not (role.above or role.one or role.path):
            candidates = resolution.extend(each, pinned[each])
        else:
            # With fewer candidates, a required role only loses matches. Any other could gain false ones.
            may_sample = sample and role.presence == "required" and not role.one
            candidates = resolution.extend(each, _within_reach(around, each, before, may_sample))
        if each in pinned:
            resolution.keep(each, pinned[each])
        if not resolution.size:
            return Trial(resolution, DeadEnd(each, before, candidates), around.cuts > cuts)
    return Trial(resolution, None, around.cuts > cuts)


def _pinned(around: Surroundings, name: str, node: Node, sample: bool) -> dict[str, list[Node]]:
    """The element, then all that could fill the role that it hangs from, and so on back to one with no relation."""
    pinned = {name: [node]}
    role = around.pattern.roles[name]
    while role.anchor:
        pinned[role.anchor] = around.anchors(role, pinned[name], sample=sample)
        name, role = role.anchor, around.pattern.roles[role.anchor]
    return pinned


def _within_reach(around: Surroundings, name: str, before: Filled, sample: bool) -> list[Node] | None:
    """What could fill the role in these partial matches. ``None`` leaves the resolver to list it as a build does."""
    role = around.pattern.roles[name]
    if role.path:
        return None
    if role.above:
        return around.above(name, distinct(before[role.above]), role)
    if role.anchor:
        return around.below(name, distinct(before[role.anchor]), role, sample=sample)
    if None in role.joins and (names := _joined_names(around, before, *role.joins[None])) is not None:
        return around.named(name, names)
    return around.sample_of_all(name) if sample else None


def _joined_names(around: Surroundings, before: Filled, other: str, path: str) -> set[str] | None:
    """The names that a join asks for, if a search can find them. The number 1 equals '1', '01' and many more."""
    nodes = distinct(before[other])
    if len(nodes) > _MOST_NAMES_SEARCHED:
        return None
    (found,) = around.hierarchy.attributes([Wanted(nodes, path, value=True)])
    values = list(filter(None, map(comparable, found)))
    if any(kind != "text" for kind, _ in values):
        return None
    return {text for _, text in values if text.strip()}
