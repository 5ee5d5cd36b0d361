"""One run's hold on some of a consumer's keys: their progress, loaded together and saved together."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from typing import Any

import msgspec
import sqlalchemy as sa

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.planning.ledger import Ledger
from airflow_provider_patterncache.planning.progress import Progress
from airflow_provider_patterncache.planning.spans import MICROSECOND, Span
from airflow_provider_patterncache.planning.stretches import Stretch
from airflow_provider_patterncache.store.consumer_rows import ConsumerRows, loaded_time, stored_time
from airflow_provider_patterncache.store.consumer_tables import consumers, ledgers, old_stretches, revisions
from airflow_provider_patterncache.store.tables import locks

_OldStretches = dict[str, tuple[int, list[Stretch]]]
"""By stream: when its history was opened, and all its stretches but the last."""
_decode_ledger = msgspec.msgpack.Decoder(Ledger).decode
_decode_old = msgspec.msgpack.Decoder(_OldStretches).decode


class Claim:
    """
    Takes those of the keys that no living run has. ``progress`` has them.

    :param holder: Of a lock. The claim lapses with it.
    :param afresh: The first start of a key whose watermark was reset.
    :param with_ledgers: Load and save the ledgers.
    :param with_past: With all their stretches. Otherwise they have the latest, and can only be added to.
    """

    def __init__(
        self, rows: ConsumerRows, keys: Iterable[str], holder: str, afresh: int, *, with_ledgers: bool, with_past: bool
    ) -> None:
        self._rows, self._holder, self._table = rows, holder, rows.by_window
        self._with_ledgers, self._with_past = with_ledgers, with_past
        self._had_revisions: set[str] = set()
        self._noting, self._saving = threading.Lock(), threading.Lock()
        self._unsaved = _Unsaved()
        with rows.writing() as connection:
            connection.execute(sa.delete(locks).where(locks.c.expires_at < clock.now()))
            self.progress = self._take(connection, keys, afresh)
            self._take_revisions(connection)
        if with_ledgers:
            self._load_ledgers()

    def note(self, key: str) -> None:
        """Copy the key's progress as it is now, for the next ``save``."""
        progress = self.progress[key]
        with self._noting:
            unsaved = self._unsaved
            if progress.mark is not None:
                unsaved.marks[key] = progress.mark // MICROSECOND
            if progress.told_end is not None:
                unsaved.told_ends[key] = progress.told_end // MICROSECOND
            if progress.revisions or key in self._had_revisions:
                self._had_revisions.add(key)
                unsaved.revisions[key] = list(progress.revisions)
            if self._with_ledgers and progress.ledger:
                self._note_ledger(key, progress.ledger)

    def save(self) -> None:
        """Write what was noted, in one transaction, for the keys that are still held. Any thread may call it."""
        with self._saving:
            with self._noting:
                unsaved, self._unsaved = self._unsaved, _Unsaved()
            if unsaved.marks or unsaved.revisions or unsaved.ledgers:
                try:
                    self._write(unsaved)
                except BaseException:
                    with self._noting:
                        self._unsaved = unsaved.updated_by(self._unsaved)
                    raise

    def _take(self, connection: sa.Connection, keys: Iterable[str], afresh: int) -> dict[str, Progress]:
        table, rows = self._table, self._rows
        usual = connection.scalar(sa.select(consumers.c.first_start).where(rows.is_consumer))
        given = rows.sql.pairs(dict.fromkeys(keys, afresh // MICROSECOND if usual is None else usual))
        new = sa.select(rows.id, given.c.key, given.c.value, sa.literal(self._holder)).where(sa.true())
        put = rows.sql.insert(table).from_select(["consumer_id", "key", "first_start", "claimed_by"], new)
        first_start = sa.func.coalesce(table.c.first_start, table.c.mark, afresh // MICROSECOND)
        take = put.on_conflict_do_update(
            index_elements=table.primary_key,
            set_={"claimed_by": self._holder, "first_start": first_start},
            where=table.c.claimed_by.is_(None) | table.c.claimed_by.not_in(sa.select(locks.c.holder)),
        )
        told_end = table.c.told_end if rows.of_frames else sa.null()
        taken = connection.execute(take.returning(table.c.key, table.c.first_start, table.c.mark, told_end)).all()
        return {
            key: Progress(first * MICROSECOND, loaded_time(mark), loaded_time(told)) for key, first, mark, told in taken
        }

    def _take_revisions(self, connection: sa.Connection) -> None:
        if not connection.scalar(sa.select(sa.exists().where(self._rows.own(revisions)))):
            return
        take = sa.update(revisions).where(self._rows.own(revisions, self.progress)).values(claimed_by=self._holder)
        for key, start, stop in connection.execute(
            take.returning(revisions.c.key, revisions.c.start, revisions.c.stop)
        ):
            self.progress[key].revisions.append(Span(start * MICROSECOND, stop * MICROSECOND))
            self._had_revisions.add(key)

    def _load_ledgers(self) -> None:
        def stored(table: sa.Table) -> Any:
            with self._rows.sql.read() as connection:
                wanted = sa.select(table.c.key, table.c.data).where(self._rows.own(table, self.progress))
                return connection.execute(wanted.execution_options(large_bytes=True)).all()

        for key, data in stored(ledgers):
            self.progress[key].ledger = _decode_ledger(data)
        for key, data in stored(old_stretches) if self._with_past else ():
            ledger = self.progress[key].ledger
            for name, (opened_at, stretches) in _decode_old(data).items():
                history = ledger.streams.get(name) if ledger else None
                if history and history.opened_at == opened_at:
                    history.stretches = stretches + history.stretches

    def _note_ledger(self, key: str, ledger: Ledger) -> None:
        due_at = stored_time(ledger.due_at)
        if self._with_past:
            old = {name: (each.opened_at, each.stretches[:-1]) for name, each in ledger.streams.items()}
            self._unsaved.old_stretches[key] = {"key": key, "data": msgspec.msgpack.encode(old)}
            latest = {
                name: msgspec.structs.replace(each, stretches=each.stretches[-1:])
                for name, each in ledger.streams.items()
            }
            ledger = msgspec.structs.replace(ledger, streams=latest)
        self._unsaved.ledgers[key] = {"key": key, "data": msgspec.msgpack.encode(ledger), "due_at": due_at}

    def _write(self, unsaved: _Unsaved) -> None:
        rows, table = self._rows, self._table
        with rows.writing() as connection:
            rows.advance(connection, table, unsaved.marks, self._holder)
            if not (others := {*unsaved.told_ends, *unsaved.revisions, *unsaved.ledgers}):
                return
            claimants = sa.select(table.c.key, table.c.claimed_by).where(rows.own(table, others))
            held = {key for key, claimant in connection.execute(claimants) if claimant == self._holder}
            rows.put(
                connection,
                table,
                [{"key": key, "told_end": end} for key, end in unsaved.told_ends.items() if key in held],
            )
            for other, noted in ((ledgers, unsaved.ledgers), (old_stretches, unsaved.old_stretches)):
                rows.put(connection, other, [row for key, row in noted.items() if key in held])
            if revised := held.intersection(unsaved.revisions):
                connection.execute(
                    sa.delete(revisions).where(rows.own(revisions, revised)).filter_by(claimed_by=self._holder)
                )
                owed = [
                    {"key": key, "start": stored_time(start), "stop": stored_time(end), "claimed_by": self._holder}
                    for key in revised
                    for start, end in unsaved.revisions[key]
                ]
                rows.put(connection, revisions, owed)


class _Unsaved(msgspec.Struct):
    marks: dict[str, int] = {}
    told_ends: dict[str, int] = {}
    revisions: dict[str, list[Span]] = {}
    ledgers: dict[str, dict[str, Any]] = {}
    old_stretches: dict[str, dict[str, Any]] = {}

    def updated_by(self, later: _Unsaved) -> _Unsaved:
        pairs = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(later), strict=True)
        return _Unsaved(*(old | new for old, new in pairs))
