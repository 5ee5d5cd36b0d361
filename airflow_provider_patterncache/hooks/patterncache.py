"""The hook for building and reading caches."""

# DAG files import this module, and parsing one should load neither the store nor the client.
# So the methods import what they use.

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseHook

from airflow_provider_patterncache.definitions.job import watermark_subject
from airflow_provider_patterncache.definitions.pattern import Definition
from airflow_provider_patterncache.environment.settings import (
    find_definition,
    find_job,
    find_pattern,
    find_pattern_or_id,
)

if TYPE_CHECKING:
    from airflow_provider_patterncache.caching.feed import Changes
    from airflow_provider_patterncache.caching.read import Matches
    from airflow_provider_patterncache.caching.serving import Mode
    from airflow_provider_patterncache.consuming.consume import Tally
    from airflow_provider_patterncache.matching.match import Match
    from airflow_provider_patterncache.planning.window import Values, Window
    from airflow_provider_patterncache.resources import Resources
    from airflow_provider_patterncache.store.records import Build
    from airflow_provider_patterncache.store.watermarks import Watermarks

PatternLike = Definition | str
"""A pattern, or its name in ``[patterncache] definitions``."""
PatternOrReference = PatternLike | Mapping[str, Any]
"""That, or the reference to one build that ``CachedMatchesSensor`` returns."""


class PatternCacheHook(BaseHook):
    """Builds caches and reads their matches. Every error is a ``PatternCacheError``."""

    hook_name = "Asset Pattern Cache"

    def get_conn(self) -> Resources:
        """The store and the PI Web API connections, as they are configured now."""
        from airflow_provider_patterncache.environment.resources import AirflowResources

        return AirflowResources()

    def build(self, pattern: PatternLike, *, accept_removals: bool = False) -> Build:
        """
        Search AF, store the matches and publish them. If it fails, readers keep the build before.

        :param accept_removals: Publish even if the removal guard objects.
        """
        from airflow_provider_patterncache.caching.building import build_whole

        return build_whole(self.get_conn(), find_pattern(pattern), accept_removals=accept_removals)

    def matches(self, pattern: PatternOrReference, mode: Mode = "auto") -> Matches:
        """
        Stream one whole list of matches, in the same order whether cached or live.

        :param mode: ``auto`` reads the cache if it can be served, and otherwise resolves live. ``read``
            raises ``NoBuildError`` instead. ``live`` always asks AF.
        """
        from airflow_provider_patterncache.caching.read import read

        return read(self.get_conn(), find_pattern_or_id(pattern), mode)

    def lookup(self, pattern: PatternOrReference, mode: Mode = "auto", **criteria: object) -> list[Match]:
        """
        The matches with that element in a role (``pump=<GUID or path>``) or with that stored value
        (``pump__serial="A17"``). Cached, it reads only the chunks that hold them.
        """
        from airflow_provider_patterncache.caching.read import lookup

        return lookup(self.get_conn(), find_pattern_or_id(pattern), mode, criteria)

    def watermarks(self, pattern: PatternLike, consumer: str, *, frames: PatternLike | None = None) -> Watermarks:
        """How far that consumer has read each match or, given ``frames`` too, each pair of the two."""
        subject = watermark_subject(find_definition(pattern), find_definition(frames) if frames else None)
        return self.get_conn().store.watermarks(subject, consumer)

    def values(
        self,
        pattern: PatternLike,
        windows: Sequence[Window],
        attributes: Sequence[str] | None = None,
        *,
        allow_missing: bool = False,
    ) -> Values:
        """
        The recorded values of each window's match. Check the result's ``errors`` before advancing watermarks.

        :param attributes: Like ``["pump__flow"]``. By default, all that do not say ``value: true``.
        :param allow_missing: Do not count an attribute that an element lacks among the errors.
        """
        from airflow_provider_patterncache.resources import open_client
        from airflow_provider_patterncache.values.fetch import read_values

        with open_client(self.get_conn(), find_pattern(pattern)) as client:
            return read_values(client, windows, attributes, allow_missing=allow_missing)

    def for_each(self, pattern: PatternLike, function: Callable[..., object], **settings: Any) -> Tally:
        """``for_each_match`` in this process, with the same settings, up to now less the lag."""
        from airflow_provider_patterncache.basics import clock
        from airflow_provider_patterncache.consuming.consume import consume_whole

        return consume_whole(self.get_conn(), find_job(pattern, settings), clock.now(), function, {})

    def changes(
        self, pattern: PatternLike, consumer: str, *, limit: int = 100_000, resync: bool = False, peek: bool = False
    ) -> Changes:
        """
        One page of the net changes since that consumer's bookmark. ``acknowledge()`` on it moves the bookmark.

        :param resync: Start again from nothing, so that every match is ``added``.
        :param peek: Only look: record nothing, not even the subscription.
        :raises BookmarkError: the bookmark has expired.
        """
        from airflow_provider_patterncache.caching.feed import read_changes

        return read_changes(self.get_conn(), find_pattern(pattern), consumer, limit, resync=resync, peek=peek)

    def export(
        self,
        pattern: PatternOrReference,
        *,
        path: str | None = None,
        format: str | None = None,
        conn_id: str | None = None,
        table: str | None = None,
        mode: Mode = "auto",
    ) -> int:
        """
        Write the flat rows, all or nothing, and return how many.

        :param path: A ``.csv``, ``.jsonl`` or ``.parquet`` file; ``format`` overrides its ending.
        :param table: Or a table, as ``name`` or ``schema.name``, in the database of ``conn_id``.
        """
        from airflow_provider_patterncache.environment.export import export

        return export(self.get_conn(), find_pattern_or_id(pattern), mode, path, format, conn_id, table)
