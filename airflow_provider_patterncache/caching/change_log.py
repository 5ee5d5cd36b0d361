"""What each build added, removed and changed. It is written down, since the build before is purged at the cutover."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from airflow_provider_patterncache.matching.changes import Change, ChangeKind
from airflow_provider_patterncache.matching.columns import Column
from airflow_provider_patterncache.matching.match import Match
from airflow_provider_patterncache.store.parts import Kind
from airflow_provider_patterncache.store.records import Build
from airflow_provider_patterncache.store.store import Store

KINDS: tuple[ChangeKind, ...] = ("added", "removed", "changed")
"""Each is stored at its position here."""
MOST_LOGGED = 5000
"""Of each kind, for each build."""


class Cell(NamedTuple):
    column: str
    old: Any
    new: Any


class Entry(NamedTuple):
    key: str
    paths: dict[str, str]
    """By role."""
    cells: list[Cell]
    """Those that differ or, of an added or removed match, its stored values."""
    replaced_by: str | None


class ChangeLog:
    """Is shown each change while two builds are compared, and then writes them down."""

    def __init__(self, store: Store, old: Build, new: Build) -> None:
        self._store, self._old, self._new = store, old, new
        self._changes: dict[ChangeKind, list[Change]] = {kind: [] for kind in KINDS}

    def note(self, change: Change) -> None:
        if len(noted := self._changes[change.kind]) < MOST_LOGGED:
            noted.append(change)

    def write(self) -> None:
        if not any(self._changes.values()):
            return
        before = {match.key: match for match in self._before_the_change()}
        entries = ([_entry(change, before.get(change.match.key)) for change in self._changes[kind]] for kind in KINDS)
        self._store.parts.put(self._new, Kind.CHANGE_LOG, enumerate(map(msgspec.msgpack.encode, entries)))

    def _before_the_change(self) -> Iterator[Match]:
        wanted = {change.match.key for change in self._changes["changed"]}
        parts, layout = self._store.parts, self._old.layout
        kept = set(parts.digests(self._new).values()) if layout.columns == self._new.layout.columns else set()
        positions = sorted(position for position, digest in parts.digests(self._old).items() if digest not in kept)
        for chunk in parts.chunks(self._old, positions if wanted else []):
            if found := wanted.intersection(chunk.keys):
                yield from (match for match in chunk.matches(layout) if match.key in found)
                wanted -= found
            if not wanted:
                return


def logged(store: Store, build: Build, kind: ChangeKind) -> list[Entry]:
    """There are none for a first build, for one whose predecessor was gone, and once the log has been purged."""
    position = KINDS.index(kind)
    if position not in store.parts.digests(build, Kind.CHANGE_LOG):
        return []
    return msgspec.msgpack.decode(next(store.parts.read(build, Kind.CHANGE_LOG, [position])), type=list[Entry])


def _entry(change: Change, before: Match | None) -> Entry:
    match, row = change.match, change.match.row()
    if before:
        old = before.row()
        cells = [Cell(column, old.get(column), row.get(column)) for column in old | row]
    else:
        values = {column: value for column, value in row.items() if column != "key" and Column.parse(column).is_value}
        is_added = change.kind == "added"
        cells = [Cell(name, None, value) if is_added else Cell(name, value, None) for name, value in values.items()]
    differing = [cell for cell in cells if repr(cell.old) != repr(cell.new)]  # 1 equals True, and NaN nothing
    paths = {role: element.path for role, element in match.items() if element}
    return Entry(match.key, paths, differing, change.replaced_by)
