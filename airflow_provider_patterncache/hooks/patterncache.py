"""The hook for building and reading caches."""

# DAG files import this module, and parsing one should load neither the store nor the client.
# So the methods import what they use.

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseHook

from airflow_provider_patterncache.consuming.load_job import LoadJob
from airflow_provider_patterncache.definitions.frames import TimeFramePattern
from airflow_provider_patterncache.definitions.job import checked_way
from airflow_provider_patterncache.definitions.pattern import Definition
from airflow_provider_patterncache.definitions.reading import Way
from airflow_provider_patterncache.environment.settings import (
    find_definition,
    find_definition_or_id,
    find_job,
    find_pattern,
    find_pattern_or_id,
)
from airflow_provider_patterncache.exceptions import ConfigurationError

if TYPE_CHECKING:
    from airflow_provider_patterncache.caching.feed import Changes
    from airflow_provider_patterncache.caching.read import Matches
    from airflow_provider_patterncache.caching.serving import Mode
    from airflow_provider_patterncache.consuming.consume import Counts
    from airflow_provider_patterncache.matching.frame import Frame
    from airflow_provider_patterncache.matching.match import Match
    from airflow_provider_patterncache.planning.window import Window
    from airflow_provider_patterncache.resources import Resources
    from airflow_provider_patterncache.store.records import Build
    from airflow_provider_patterncache.store.watermarks import Watermarks
    from airflow_provider_patterncache.values.values import Values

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

    def build(self, pattern: PatternLike, *, accept_removals: bool | str = False) -> Build:
        """
        Search AF, store the matches and publish them. If it fails, readers keep the build before.

        :param accept_removals: The id of a held-back build whose losses are accepted, or true for the one last shown.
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
        from airflow_provider_patterncache.consuming.replay import consumer_state

        of_frames = find_definition(frames) if frames else None
        return consumer_state(self.get_conn(), find_definition(pattern), consumer, of_frames).watermarks

    def values(
        self,
        pattern: PatternLike,
        windows: Iterable[Window],
        attributes: Sequence[str] | None = None,
        *,
        allow_missing: bool = False,
        read: Way | Mapping[str, Any] | None = None,
    ) -> Values:
        """
        All the values of each window's match. Check the result's ``errors`` before advancing watermarks.

        :param attributes: Like ``["pump__flow"]``. By default, all that do not say ``value: true``.
        :param allow_missing: Do not count an attribute that an element lacks among the errors.
        :param read: ``Recorded()``, the default, ``Interpolated(...)``, ``Summary(...)`` or ``TimeInState(...)``.
        """
        from airflow_provider_patterncache.resources import open_client
        from airflow_provider_patterncache.values.reader import read_windows

        with open_client(self.get_conn(), find_pattern(pattern)) as client:
            return read_windows(client, windows, attributes, checked_way(read or {}), allow_missing=allow_missing)

    def frames(self, pattern: PatternLike, start: datetime, end: datetime) -> list[Frame]:
        """The event frames of a time frame pattern that overlap that time, by their start."""
        from airflow_provider_patterncache.consuming.frame_search import list_frames
        from airflow_provider_patterncache.planning.spans import span_between

        found = find_definition(pattern)
        if not isinstance(found, TimeFramePattern):
            raise ConfigurationError(f"'{found.name}' selects assets, not event frames; use matches()")
        return list_frames(self.get_conn(), found, span_between(start, end))

    def for_each(self, pattern: PatternLike, function: Callable[..., object], **settings: Any) -> Counts:
        """``for_each_match`` in this process, with the same settings, up to now less the lag."""
        from airflow_provider_patterncache.consuming.consume import consume
        from airflow_provider_patterncache.consuming.function import ConsumerFunction
        from airflow_provider_patterncache.consuming.pin import pin
        from airflow_provider_patterncache.environment.runs import occasion_of, owner_of

        resources, job = self.get_conn(), find_job(pattern, settings)
        call = ConsumerFunction(function, job.per, {})
        (run_slice,) = pin(resources, job, occasion_of(None), 1, owner_of(resources.origin))
        return consume(resources, job, run_slice, call)

    def load(self, pattern: PatternLike, load: str, *, frames: PatternLike | None = None) -> Counts:
        """
        Run one of the pattern's ``loads`` once, in this process.

        :param frames: The time frame pattern that the load names, if it is not in ``[patterncache] definitions``.
        """
        from airflow_provider_patterncache.environment.loads import load_whole

        job = LoadJob.named(find_definition(pattern), load, lambda name: find_definition(frames or name))
        return load_whole(self.get_conn(), job)

    def replay(
        self,
        pattern: PatternLike,
        consumer: str,
        start: datetime,
        end: datetime,
        *,
        frames: PatternLike | None = None,
        **criteria: object,
    ) -> int:
        """
        Have a consumer or a load get that range again on its next run, as revisions. Returns for how many matches.

        :param frames: For a consumer of the pattern's pairs with these event frames.
        :param criteria: Only for the matches that ``lookup`` gives for these.
        """
        from airflow_provider_patterncache.consuming.replay import replay
        from airflow_provider_patterncache.planning.spans import span_between

        found = find_definition(pattern)
        if frames is None and consumer in found.loads and found.loads[consumer].frames:
            frames = LoadJob.named(found, consumer, find_definition).frames
        return replay(
            self.get_conn(),
            found,
            consumer,
            find_definition(frames) if frames else None,
            span_between(start, end),
            criteria,
        )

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
        delta: str | None = None,
        history: bool = False,
        mode: Mode = "auto",
        start: datetime | timedelta | str | None = None,
        end: datetime | timedelta | str | None = None,
    ) -> int:
        """
        Write the flat rows, all or nothing, and return how many.

        :param path: A ``.csv``, ``.jsonl`` or ``.parquet`` file; ``format`` overrides its ending.
        :param table: Or a table, as ``name`` or ``schema.name``, on the server of ``conn_id``.
        :param delta: Or a Delta table. For object storage, here or in ``path``, ``conn_id`` has the credentials.
        :param history: Keep every version of each row, with ``valid_from`` and ``valid_to``.
        :param start: For a time frame pattern: the frames that overlap the time from then to ``end``. Each is a
            time or how long ago. By default, the last 7 days.
        """
        from airflow_provider_patterncache.environment.export import Export, export

        wanted = Export(path, format, conn_id, table, delta, history, start, end)
        return export(self.get_conn(), find_definition_or_id(pattern), mode, wanted)
