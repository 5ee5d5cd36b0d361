"""``why``, ``diff`` and ``explain``."""

from __future__ import annotations

import logging
from argparse import Namespace
from collections import Counter
from pathlib import Path

from airflow_provider_patterncache.cli import inputs
from airflow_provider_patterncache.cli.output import Output
from airflow_provider_patterncache.definitions.loading import Patterns, read_patterns
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.diagnosis import diff as diffing
from airflow_provider_patterncache.diagnosis import explain as explaining
from airflow_provider_patterncache.diagnosis import why as inquiring
from airflow_provider_patterncache.exceptions import NoBuildError, ResolutionError

log = logging.getLogger(__name__)


def why(args: Namespace, output: Output) -> None:
    pattern = inputs.named_pattern(args)
    with inputs.resources_for(args.from_xml, pattern.database, pattern.conn_id) as resources:
        current = resources.store.builds.current(pattern.name) if pattern.cache and not args.from_xml else None
        try:
            answer = inquiring.why(resources, pattern, args.element, current.build if current else None)
        except inquiring.AmbiguousNameError as error:
            output.rows(["element"], ([path] for path in error.choices))
            raise ResolutionError(f"{error.summary}; ask again by path") from error
    if output.for_people:
        output.text(f"{answer.element} {'is' if answer.matched else 'is not'} matched: {answer.reason}")
    else:
        output.rows(answer._fields, [answer])


def diff(args: Namespace, output: Output) -> int:
    pattern = inputs.named_pattern(args)
    base = _as_it_was(pattern, read_patterns(Path(args.base))) if args.base else None
    with inputs.resources_for(args.from_xml, pattern.database, pattern.conn_id, (base or pattern).conn_id) as resources:
        build = None if args.base else diffing.stored_build(resources, pattern)
        if args.fail_on and not (args.base or build):
            raise NoBuildError(f"'{pattern.name}' has no build to compare with, so --fail-on needs --base")
        found = diffing.diff(resources, pattern, base or build, by_path=bool(args.from_xml and build))
    if found.changes or not output.for_people:
        rows = ((kind, match.key, str(match), replaced_by) for kind, match, _, replaced_by in found.changes)
        output.rows(("change", "key", "match", "replaced_by"), rows)
    kinds = Counter(change.kind for change in found.changes)
    (output.text if output.for_people else log.info)(
        f"{kinds['added']} added, {kinds['removed']} removed, {kinds['changed']} changed; "
        f"{found.afresh} watermarks would start afresh, and {found.stranded} would be stranded"
    )
    refused = [f"{kinds[kind]:,} would be {kind}" for kind in dict.fromkeys(args.fail_on or ()) if kinds[kind]]
    if refused:
        log.error("error: of the matches of '%s', %s (--fail-on)", pattern.name, " and ".join(refused))
    return 1 if refused else 0


def _as_it_was(pattern: Pattern, base: Patterns) -> Pattern | None:
    """``None`` for a pattern that is new, which is not certain while the base has mistakes."""
    if pattern.name not in base and not base.errors:
        return None
    return base[pattern.name].require_assets()


def explain(args: Namespace, output: Output) -> None:
    output.rows(explaining.Request._fields, explaining.explain(inputs.resources(), inputs.named_pattern(args)))
