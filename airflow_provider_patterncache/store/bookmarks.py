"""Each consumer's place in a cache's change feed."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.exceptions import BookmarkError
from airflow_provider_patterncache.store.records import Build
from airflow_provider_patterncache.store.sql import Sql
from airflow_provider_patterncache.store.tables import bookmarks, builds, caches

RETENTION = timedelta(days=7)
"""How long a bookmark keeps a build after the matches have changed."""
IDLE_LIMIT = timedelta(days=30)
_HISTORY = "history in "
"""How the name of a history's bookmark begins. Its ``seen_at`` is the time of the build that the table has."""


class Bookmark(NamedTuple):
    """The consumer has build ``base_id``, and the first ``done`` changes from there to ``target_id``."""

    pattern: str
    consumer: str
    base_id: str | None
    target_id: str | None
    done: int
    turn: int
    """Counts its moves, so that a page is acknowledged only from where it was read."""


class Subscription(NamedTuple):
    """A bookmark as an operator sees it."""

    pattern: str
    consumer: str
    dag_id: str | None
    seen_at: datetime
    has_changes: bool
    """That it has not acknowledged."""
    expires_at: datetime
    """Unless it is used, and has caught up, by then."""


class Bookmarks:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql
        self._resyncs: dict[tuple[str, str], int] = {}
        """The turn at which this process left each resync that has more pages. A crash forgets them."""

    def open(self, pattern: str, consumer: str, *, resync: bool, peek: bool, dag_id: str | None = None) -> Bookmark:
        """
        The consumer's bookmark, aimed at a build. It stays aimed there until those changes are acknowledged:
        a consumer that applied a page and then crashed must hear of a later build's undoing it.

        A resync starts from nothing, unless this process has just acknowledged an earlier page of one.

        :raises BookmarkError: the subscription has expired.
        """
        now = clock.now()
        left_at = None if peek else self._resyncs.pop((pattern, consumer), None)
        with self._sql.write_cache(pattern) as connection:
            row = connection.execute(sa.select(bookmarks).filter_by(pattern=pattern, consumer=consumer)).first()
            current = connection.scalar(sa.select(caches.c.build_id).filter_by(pattern=pattern))
            if row is None or (resync and row.turn != left_at):
                bookmark = Bookmark(pattern, consumer, None, current, 0, row.turn + 1 if row else 0)
            elif now - row.seen_at > IDLE_LIMIT:
                raise expired(pattern, consumer, f"it was not used for {IDLE_LIMIT.days} days")
            else:
                bookmark = Bookmark(pattern, consumer, row.base_id, row.target_id or current, row.done, row.turn)
            if not peek:
                self._put(connection, bookmark, now, dag_id)
        return bookmark

    def advance(self, bookmark: Bookmark, count: int, *, finished: bool) -> None:
        """:raises BookmarkError: it has moved since it was opened."""
        if bookmark.target_id == bookmark.base_id:
            return
        place = (
            {"base_id": bookmarks.c.target_id, "target_id": None, "done": 0}
            if finished
            else {"done": bookmark.done + count}
        )
        own = sa.update(bookmarks).filter_by(pattern=bookmark.pattern, consumer=bookmark.consumer)
        move = own.filter_by(turn=bookmark.turn).values(turn=bookmark.turn + 1, seen_at=clock.now(), **place)
        with self._sql.write_cache(bookmark.pattern) as connection:
            if not connection.execute(move).rowcount:
                raise BookmarkError(
                    f"the bookmark of '{bookmark.consumer}' on '{bookmark.pattern}' moved after this page was "
                    "read; give each reader its own consumer name"
                )

    def go_on_with_resync(self, bookmark: Bookmark) -> None:
        """Call it after ``advance``, so that a loop which asks for a resync on every page still ends."""
        self._resyncs[bookmark.pattern, bookmark.consumer] = bookmark.turn + 1

    def keep_builds_after(self, pattern: str, history: str, build: Build | None, time: datetime) -> None:
        """Note how far a history has come, so that purge keeps the later builds for it."""
        bookmark = Bookmark(pattern, _HISTORY + history, build.id if build else None, None, 0, 0)
        with self._sql.write_cache(pattern) as connection:
            self._put(connection, bookmark, time)

    def subscriptions(self) -> list[Subscription]:
        """Those of the change feed, by pattern and consumer."""
        base, target, current = builds.alias(), builds.alias(), builds.alias()
        own = (bookmarks.c[name] for name in ("pattern", "consumer", "dag_id", "seen_at"))
        has_changes = bookmarks.c.target_id.is_not(None) | base.c.edition.is_distinct_from(current.c.edition)
        superseded_at = sa.func.coalesce(base.c.superseded_at, target.c.superseded_at)
        wanted = (
            sa.select(*own, has_changes.label("is_behind"), superseded_at.label("superseded_at"))
            .join(caches, caches.c.pattern == bookmarks.c.pattern)
            .outerjoin(current, current.c.id == caches.c.build_id)
            .outerjoin(base, base.c.id == bookmarks.c.base_id)
            .outerjoin(target, target.c.id == bookmarks.c.target_id)
            .where(~bookmarks.c.consumer.startswith(_HISTORY))
            .order_by(bookmarks.c.pattern, bookmarks.c.consumer)
        )
        found = []
        with self._sql.read() as connection:
            for row in connection.execute(wanted):
                expires_at = row.seen_at + IDLE_LIMIT
                if row.superseded_at:
                    expires_at = min(expires_at, row.superseded_at + RETENTION)
                found.append(
                    Subscription(row.pattern, row.consumer, row.dag_id, row.seen_at, row.is_behind, expires_at)
                )
        return found

    def _put(self, connection: sa.Connection, bookmark: Bookmark, seen_at: datetime, dag_id: str | None = None) -> None:
        values = {**bookmark._asdict(), "seen_at": seen_at, **({"dag_id": dag_id} if dag_id else {})}
        if bookmark.target_id == bookmark.base_id:  # nothing to acknowledge
            values["target_id"] = None
        put = self._sql.insert(bookmarks).values(values)
        connection.execute(put.on_conflict_do_update(index_elements=bookmarks.primary_key, set_=values))


def awaited_by_history(pattern: str, now: datetime) -> sa.ColumnElement[bool]:
    """Of a build: whether it changed the matches after a history's last export, and no longer ago than the limit."""
    history = (bookmarks.c.pattern == pattern) & bookmarks.c.consumer.startswith(_HISTORY)
    behind = sa.exists().where(history, bookmarks.c.seen_at < builds.c.finished_at)
    return behind & (builds.c.edition.is_not_distinct_from(builds.c.id)) & (builds.c.finished_at > now - IDLE_LIMIT)


def expired(pattern: str, consumer: str, why: str) -> BookmarkError:
    return BookmarkError(
        f"the bookmark of '{consumer}' on '{pattern}' has expired: {why}. For a full resync, in which every "
        "match is 'added', pass resync=True or --resync, and drop what you hold"
    )
