"""The removal guard. Lost permission looks just like deletion, so a large loss waits for a person to accept it."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from datetime import datetime

from airflow_provider_patterncache.caching.differences import differences
from airflow_provider_patterncache.caching.features import features_of
from airflow_provider_patterncache.caching.losses import Loss, large_losses, same_keys
from airflow_provider_patterncache.caching.origins import is_by_hand
from airflow_provider_patterncache.exceptions import RemovalGuardError
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.store.records import Build
from airflow_provider_patterncache.store.store import Store

log = logging.getLogger(__name__)

_LISTED = 10


def guard(resources: Resources, current: Build, build: Build, accept_removals: bool | str) -> None:
    """
    Let the build follow the current one, with which it has been compared, or refuse it.

    :param accept_removals: The id of the held-back build whose losses are accepted, or true for ``last_shown``.
    :raises RemovalGuardError: it loses too much, and that has not been accepted.
    """
    losses = large_losses(resources, current, build)
    if not losses:
        return
    if not accept_removals:
        raise _held_back(build, losses)
    accepted = _accepted(resources, build, accept_removals)
    if accepted is None:
        raise _held_back(build, losses, "The acceptance is for no build that is held back now.")
    if not same_keys(accepted, build):
        raise _held_back(build, losses, f"The pattern has been edited since the accepted build, {accepted.id}.")
    if more := _beyond(resources.store, accepted, build, losses):
        raise _held_back(build, losses, f"Beyond the accepted build, {accepted.id}, it would {_in_words(more)}.")
    log.info("the removals of build %s are accepted, so this one may %s", accepted.id, _in_words(losses))


def last_shown(resources: Resources, pattern: str, asked_at: datetime) -> Build | None:
    """
    The build that someone means who accepts the removals at that time without naming one.

    That is the last held-back build that was started by hand, or else the one that raised the alarm. Scheduled
    builds go on while a person looks into it, and may have lost more.
    """
    if not is_by_hand(resources.origin):
        return None
    held = [build for build in resources.store.builds.held_back(pattern) if build.built_at <= asked_at]
    shown = held[:1] + [build for build in held if is_by_hand(build.origin)]
    return shown[-1] if shown else None


def _accepted(resources: Resources, build: Build, accept_removals: bool | str) -> Build | None:
    builds = resources.store.builds
    if isinstance(accept_removals, str):
        return next((held for held in builds.held_back(build.pattern) if held.id == accept_removals), None)
    # A run that is cleared asks again, but nobody has looked again.
    return last_shown(resources, build.pattern, builds.run_began_at(build))


def _beyond(store: Store, accepted: Build, build: Build, losses: Sequence[Loss]) -> list[Loss]:
    """Of what was objected to, not one more may go. The rest has its usual allowance."""
    compared, objected = differences(store, accepted, build), {loss.feature for loss in losses}
    further = [Loss.between(feature, accepted, build, compared) for feature in features_of(build.built_from)]
    strictly = [loss for loss in further if loss.feature in objected and loss.lost > 0]
    return strictly or [loss for loss in further if loss.is_too_large]


def _in_words(losses: Sequence[Loss]) -> str:
    return " and ".join(map(str, losses))


def _held_back(build: Build, losses: Sequence[Loss], despite: str = "") -> RemovalGuardError:
    report = build.report
    lines = [
        f"build {build.id} of '{build.pattern}' was not published: it would {_in_words(losses)}, and max_removed "
        f"is {build.built_from.settings.max_removed:g}%. Readers keep the build before. {despite}".rstrip(),
        "Check what the login may read in AF. If this is right, accept the removals on the page or the DAG's "
        f"Trigger form, or run: patterncache build {build.pattern} --accept-build {build.id}",
    ]
    if report.removals:
        lines += ["These would go:", *report.removals[:_LISTED]]
        if report.removed > _LISTED:
            lines.append(f"and {report.removed - _LISTED:,} more")
    return RemovalGuardError("\n  ".join(lines))
