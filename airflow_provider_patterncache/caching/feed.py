"""The change feed: the net difference between the build that a consumer has and the current one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

from airflow_provider_patterncache.caching.comparison import changes_after
from airflow_provider_patterncache.caching.serving import take_build
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.exceptions import BuildPurgedError, ConfigurationError
from airflow_provider_patterncache.matching.changes import DatedChange
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.store.bookmarks import RETENTION, Bookmark, expired
from airflow_provider_patterncache.store.store import Store

LARGEST_PAGE = 100_000


@dataclass(frozen=True)
class Changes:
    """One page of changes. The same page comes again until it is acknowledged."""

    changes: list[DatedChange]
    columns: tuple[str, ...]
    """Of a change's ``row()``, for the matches before and after."""
    more: bool
    """Whether another page follows."""
    from_scratch: bool
    """Whether this page starts from nothing, so that whatever the consumer holds should be dropped first."""
    _store: Store
    _bookmark: Bookmark
    _is_last: bool
    _is_resync: bool

    def __iter__(self) -> Iterator[DatedChange]:
        return iter(self.changes)

    def __len__(self) -> int:
        return len(self.changes)

    def acknowledge(self) -> None:
        """Move the bookmark past this page. Call it once the page has been applied."""
        self._store.bookmarks.advance(self._bookmark, len(self), finished=self._is_last)
        if self._is_resync and self.more:
            self._store.bookmarks.go_on_with_resync(self._bookmark)


def read_changes(
    resources: Resources, pattern: Pattern, consumer: str, limit: int, *, resync: bool, peek: bool
) -> Changes:
    """:raises BookmarkError: the bookmark has expired."""
    if not 1 <= limit <= LARGEST_PAGE:
        raise ConfigurationError(f"a page holds from 1 to {LARGEST_PAGE:,} changes, not {limit:,}")
    store = resources.store
    with ExitStack() as stack:
        taken = take_build(resources, pattern, "auto" if pattern.settings.mode == "on_demand" else "read")
        assert taken is not None  # neither mode resolves live
        stack.callback(store.leases.release, taken[1])
        bookmark = store.bookmarks.open(
            pattern.name, consumer, resync=resync, peek=peek, dag_id=resources.origin.dag_id
        )
        try:
            base = store.builds.get(bookmark.base_id) if bookmark.base_id else None
            target = store.builds.get(bookmark.target_id or taken[0].id)
            for build in filter(None, (base, target)):
                stack.callback(store.leases.release, store.leases.take(build))
        except BuildPurgedError as error:
            why = f"the matches changed more than {RETENTION.days} days ago"
            raise expired(pattern.name, consumer, why) from error
        page = changes_after(store, base, target, bookmark.done, limit + 1)
    columns = ("change", "replaced_by", *target.layout.columns, *(base.layout.columns if base else ()))
    return Changes(
        changes=page[:limit],
        columns=tuple(dict.fromkeys(columns)),
        more=len(page) > limit or target.edition != taken[0].edition,
        from_scratch=base is None and not bookmark.done,
        _store=store,
        _bookmark=bookmark,
        _is_last=len(page) <= limit,
        _is_resync=resync,
    )
