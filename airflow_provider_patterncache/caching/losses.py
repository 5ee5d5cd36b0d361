"""What a build has lost beyond ``max_removed``, since the current build or since the recent high."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from airflow_provider_patterncache.basics.wording import timestamp
from airflow_provider_patterncache.caching import live
from airflow_provider_patterncache.caching.features import MATCHES, Feature, count_filled, features_of
from airflow_provider_patterncache.exceptions import ResolutionError, TooManyMatchesError
from airflow_provider_patterncache.resources import Resources, open_database
from airflow_provider_patterncache.store.records import Build, Report

log = logging.getLogger(__name__)

_FEWEST = 3
_RECENT = timedelta(days=30)
"""Counted back from the current build and not from now, so that waiting does not get a build through."""


class Loss(NamedTuple):
    feature: Feature
    lost: int
    since: Build
    build: Build

    @classmethod
    def between(cls, feature: Feature, since: Build, build: Build, compared: Report | None = None) -> Loss:
        """By the counts or, given the two builds' differences, match by match, so that gains do not hide it."""
        lost = feature.count(since) - feature.count(build)
        if compared:
            lost = max(lost, compared.removed if feature == MATCHES else compared.emptied.get(feature.name, 0))
        return cls(feature, lost, since, build)

    @property
    def is_too_large(self) -> bool:
        allowed = self.build.built_from.settings.max_removed
        return self.lost >= _FEWEST and self.lost * 100 > self.feature.count(self.since) * allowed

    def __str__(self) -> str:
        had = self.feature.count(self.since)
        when = f"at {timestamp(self.since.built_at)}"
        if self.feature == MATCHES:
            return f"remove {self.lost:,} of {had:,} matches that it had {when}"
        return f"empty {self.feature.in_words} in {self.lost:,} of {had:,} matches that had it {when}"


def large_losses(resources: Resources, current: Build, build: Build) -> list[Loss]:
    """Of the matches or else of their other features. ``build`` has been compared with ``current``."""
    recent = resources.store.builds.published(build.pattern, since=current.built_at - _RECENT)
    edits, found = _Edits(resources), []
    for feature in features_of(build.built_from):
        suspects = (
            Loss.between(feature, current, build, build.report),
            Loss.between(feature, _high(feature, recent), build),
        )
        if loss := next((each for each in suspects if each.is_too_large and not edits.explain(each)), None):
            if feature == MATCHES:
                return [loss]
            found.append(loss)
    return found


def _high(feature: Feature, published: Sequence[Build]) -> Build:
    """A build that was published despite a large loss was accepted or edited, so the count starts again there."""
    high = published[0]
    for build in published[1:]:
        loss = Loss.between(feature, high, build)
        if loss.lost <= 0 or loss.is_too_large:
            high = build
    return high


def same_keys(first: Build, second: Build) -> bool:
    """Whether the same state of AF would give both definitions the same keys."""
    one, other = first.built_from, second.built_from
    return (one.selection, one.key_roles) == (other.selection, other.key_roles)


class _Edits:
    """Tells an edit that narrows a pattern from a loss in AF, by what the definition before it matches now."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._counts: dict[str, Counter[str] | None] = {}

    def explain(self, loss: Loss) -> bool:
        feature, _, since, build = loss
        fingerprint = since.built_from.fingerprint
        if fingerprint == build.built_from.fingerprint or (feature == MATCHES and same_keys(since, build)):
            return False
        if fingerprint not in self._counts:
            try:
                self._counts[fingerprint] = self._count_now(since, build)
            except TooManyMatchesError:
                return True
        counts = self._counts[fingerprint]
        left = feature.count(build) if counts is None else counts[feature.name]
        return not loss._replace(lost=feature.count(since) - left).is_too_large

    def _count_now(self, since: Build, build: Build) -> Counter[str] | None:
        """With the new build's connection, since that login may be what sees less."""
        log.info("the pattern was edited; resolving it as it was in build %s, to see what AF has lost", since.id)
        before = since.built_from.model_copy(update={"conn_id": build.built_from.conn_id})
        with open_database(self._resources, before, fresh=False) as database:
            try:
                resolution = live.search(before, database)
            except ResolutionError as error:
                log.info("only the counts are compared, because it no longer resolves: %s", error)
                return None
            counts, layout = Counter({MATCHES.name: resolution.size}), since.layout
            for chunk in live.finish(before, database, resolution.drafts()):
                counts.update(count_filled(chunk, layout))
        return counts
