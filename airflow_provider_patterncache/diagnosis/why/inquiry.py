"""Why one element is or is not matched in AF as it is now."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.definitions.role import Role
from airflow_provider_patterncache.diagnosis.why.dead_ends import passed_over, without_partner
from airflow_provider_patterncache.diagnosis.why.faults import anchors_of, place_fault, selector_faults, where_fault
from airflow_provider_patterncache.diagnosis.why.finding import Fault, Finding
from airflow_provider_patterncache.diagnosis.why.surroundings import Surroundings
from airflow_provider_patterncache.diagnosis.why.trial import Trial, try_in_role
from airflow_provider_patterncache.exceptions import HierarchyChangedError, ResolutionError, TooManyMatchesError
from airflow_provider_patterncache.matching.candidates import distinct
from airflow_provider_patterncache.matching.hierarchy import Hierarchy, Node, Wanted
from airflow_provider_patterncache.matching.streams import Streams
from airflow_provider_patterncache.matching.wording import either, template_in_words

_WEIGHTS = {"path": 8, "template": 4, "name": 2, "category": 1, "place": 1}
"""How strongly passing each test suggests that an element was meant for the role."""


class _Nearness(NamedTuple):
    """The greatest is the nearest."""

    evidence: int
    passes_selectors: bool
    """Never for an ``above`` role, which often has none to pass."""
    could_fill: bool
    is_of_its_kind: bool
    """The element and the role both have a template, or neither has."""


class Inquiry:
    """:raises ResolutionError: the pattern names a template, category or root that AF lacks."""

    def __init__(self, pattern: Pattern, hierarchy: Hierarchy) -> None:
        self._pattern, self._hierarchy = pattern, hierarchy
        self._around = Surroundings(pattern, hierarchy)

    def about(self, node: Node) -> Finding:
        """In a role that the element fills, or else in the one that it comes nearest to."""
        try:
            return self._in_nearest_role(node)
        except (ResolutionError, TooManyMatchesError) as error:
            return Finding(False, None, f"the pattern cannot be resolved, because {error}")

    def _in_nearest_role(self, node: Node) -> Finding:
        nearness = {name: self._nearness(name, node) for name in self._pattern.roles}
        faults: dict[str, Fault] = {}
        for name in sorted(nearness, key=nearness.__getitem__, reverse=True):
            if self._pattern.roles[name].presence == "absent":
                if not self._own_fault(name, node):
                    reason = "it fits a role that must be absent, so it can only rule matches out"
                    faults[name] = Fault(("roles", name, "presence"), reason)
                continue
            outcome = self._in_role(name, node)
            if isinstance(outcome, Trial):
                return self._matched(name, node, outcome)
            faults[name] = outcome
        name, fault = next(iter(faults.items()))
        templated = [role for role in self._pattern.filled_roles.values() if role.templates]
        if fault.setting == ("roles", name, "template") and not nearness[name].evidence and len(templated) > 1:
            needed = either(template for role in templated for template in role.templates)
            reason = f"{template_in_words(node)}, and the pattern's roles need {needed}"
            return Finding(False, None, reason, fault.setting)
        return Finding(False, name, fault.reason, fault.setting)

    def _nearness(self, name: str, node: Node) -> _Nearness:
        role = self._pattern.roles[name]
        failed = {fault.setting[-1] for fault in selector_faults(self._around, name, node)}
        tests = {
            "path": role.path,
            "template": role.templates,
            "name": role.name and role.name.any_of,
            "category": role.category,
            # What is below an element can be long to list, and is not needed for a role that it cannot fill.
            "place": role.anchor and not (role.above and failed) and not place_fault(self._around, name, node),
        }
        could_fill = "path" not in failed and role.presence != "absent"
        evidence = sum(_WEIGHTS[key] for key, given in tests.items() if given and key not in failed)
        is_of_its_kind = bool(role.templates) == bool(node.template)
        return _Nearness(evidence, not failed and not role.above, could_fill, is_of_its_kind)

    def _own_fault(self, name: str, node: Node) -> Fault | None:
        for fault in selector_faults(self._around, name, node):
            return fault
        return place_fault(self._around, name, node) or where_fault(self._around, name, node)

    def _in_role(self, name: str, node: Node) -> Trial | Fault:
        """Its matches in that role, or why it has none."""
        if fault := self._own_fault(name, node):
            return fault
        trial = try_in_role(self._around, name, node)
        role, end = self._pattern.roles[name], trial.dead_end
        if end is None:
            return trial
        if end.role == name:
            return passed_over(self._around, end, node)
        if role.anchor and name not in end.before:
            return self._through_anchor(role, role.anchor, node)
        return without_partner(self._around, end, trial.resolution.pools[end.role])

    def _through_anchor(self, role: Role, anchor_role: str, node: Node) -> Fault:
        """No element that it hangs from is matched. The reason for one of them will do."""
        ids = [anchor.id for anchor in anchors_of(self._around, role, node)[:1]]
        for anchor in distinct(self._hierarchy.elements_with_ids(ids)):  # again, for its categories
            fault = self._in_role(anchor_role, anchor)
            if isinstance(fault, Fault):
                return fault._replace(reason=f"its '{anchor_role}', {anchor.path}, is not matched: {fault.reason}")
        raise HierarchyChangedError(f"what is around {node.path} changed while it was being looked at")

    def _matched(self, name: str, node: Node, trial: Trial) -> Finding:
        self._refuse_duplicate_keys(name, trial)
        size = trial.resolution.size
        count = f"{'at least ' if trial.sampled else ''}{size:,} {'match' if size == 1 else 'matches'}"
        return Finding(True, name, "; ".join([f"it is in {count}", *self._gaps(name, node)]))

    def _refuse_duplicate_keys(self, name: str, trial: Trial) -> None:
        """Outside the key, an element can share a key with a match that it is not in."""
        trial.resolution.refuse_duplicate_keys()
        if name in self._pattern.key_roles:
            return
        for key_role in reversed(self._pattern.key or ()):
            if partner := trial.resolution.columns[key_role][0]:
                try_in_role(self._around, key_role, partner).resolution.refuse_duplicate_keys()
                return

    def _gaps(self, name: str, node: Node) -> Iterator[str]:
        """What a match stores and the element lacks, which can look like a missing match."""
        role = self._pattern.roles[name]
        paths = [path for spec in role.attributes.values() for path in spec.paths]
        found = self._hierarchy.attributes([Wanted([node], path) for path in paths])
        lacking = {path for path, (attribute,) in zip(paths, found, strict=True) if attribute is None}
        for alias, spec in role.attributes.items():
            if lacking.issuperset(spec.paths):
                yield f"it has no attribute {either(spec.paths)}, so '{alias}' is empty"
        if role.streams and not Streams(self._hierarchy, role.streams).of([node])[0]:
            yield "none of its attributes passes 'streams'"
