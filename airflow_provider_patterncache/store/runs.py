"""One consumer's latest runs, and the troubles that they found."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import msgspec
import sqlalchemy as sa

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.store.consumer_rows import ConsumerRows
from airflow_provider_patterncache.store.consumer_tables import consumers, runs, troubles
from airflow_provider_patterncache.store.records import Origin
from airflow_provider_patterncache.store.run_records import Plan, Run, SliceReport, Trouble

HISTORY = 100
_WORK = ("windows", "value_count", "revisions")
"""These add up over a task's tries, where the rest is that of its last."""
_STANDING = ("behind", "failing", "silent")

_Slices = dict[int, SliceReport | None]
"""By each one's first match. ``None`` until it has reported."""


class Runs:
    def __init__(self, rows: ConsumerRows) -> None:
        self._rows = rows

    def begin(self, origin: Origin, due_at: datetime, plan: Plan | None, *, is_backfill: bool) -> int:
        """Returns the run's number. With no ``plan``, that of the run before stays."""
        rows = self._rows
        own = sa.select(runs.c.number).where(rows.own(runs))
        with rows.writing() as connection:
            later = own.where(~runs.c.is_of_past, runs.c.due_at > due_at)
            new = sa.insert(runs).values(
                consumer_id=rows.id,
                dag_id=origin.dag_id,
                run_id=origin.run_id,
                due_at=due_at,
                is_of_past=is_backfill or connection.scalar(later.limit(1)) is not None,
                started_at=clock.now(),
                slices="{}",
            )
            number: int = connection.execute(new.returning(runs.c.number)).scalar_one()
            if plan:
                seconds = plan.max_lag and round(plan.max_lag.total_seconds())
                self._update(connection, cadence=plan.cadence, max_lag_seconds=seconds, target=plan.target)
            if too_old := connection.scalar(own.order_by(runs.c.number.desc()).offset(HISTORY).limit(1)):
                spent = sa.delete(runs).where(rows.own(runs), runs.c.number <= too_old)
                connection.execute(spent.where(runs.c.number != self._consumer(connection).last_run))
        return number

    def expect(self, number: int, slices: Iterable[int], matches: int) -> None:
        """The run is finished once each of these has reported."""
        with self._rows.writing() as connection:
            connection.execute(sa.update(runs).filter_by(number=number).values(slices=_json(dict.fromkeys(slices))))
            self._update(connection, matches=matches)

    def fail(self, number: int, origin: Origin, cause: str, error: str) -> Run | None:
        """It ended before it had any slices, so it leaves every match behind."""
        with self._rows.writing() as connection:
            report = SliceReport(origin, behind=self._consumer(connection).matches or 0, cause=cause, error=error)
            return self._enter(connection, number, {0: report})

    def report(self, number: int, start: int, report: SliceReport, found: Sequence[Trouble]) -> Run | None:
        """Enter what a slice came to. Returns the run if it is finished and tells how the consumer now stands."""
        with self._rows.writing() as connection:
            row = connection.execute(sa.select(runs).where(self._rows.own(runs)).filter_by(number=number)).first()
            if row is None:  # a task of a run too old to be on record was cleared
                return None
            slices = msgspec.json.decode(row.slices, type=_Slices)
            if before := slices.get(start):
                work = {name: getattr(before, name) + getattr(report, name) for name in _WORK}
                report = msgspec.structs.replace(report, **work)
            if self._is_news(connection, row):
                self._note_troubles(connection, number, start, found, is_all=report.read_until is not None)
            return self._enter(connection, number, {**slices, start: report})

    def history(self, limit: int = 20) -> list[Run]:
        """Newest first."""
        wanted = sa.select(runs).where(self._rows.own(runs)).order_by(runs.c.number.desc()).limit(limit)
        with self._rows.sql.read() as connection:
            return list(map(Run.of, connection.execute(wanted).mappings()))

    def read_until(self) -> datetime | None:
        """By the slowest match, as a run last found."""
        with self._rows.sql.read() as connection:
            microseconds = self._consumer(connection).read_until
        return None if microseconds is None else clock.from_microseconds(microseconds)

    def failing(self, limit: int | None = None) -> list[Trouble]:
        return self._troubles(troubles.c.cause.is_not(None), limit)

    def silent(self, limit: int | None = None) -> list[Trouble]:
        return self._troubles(troubles.c.cause.is_(None), limit)

    def _troubles(self, kind: sa.ColumnElement[bool], limit: int | None) -> list[Trouble]:
        """The latest to begin come first."""
        wanted = sa.select(*(troubles.c[name] for name in Trouble._fields)).where(self._rows.own(troubles), kind)
        in_order = wanted.order_by(troubles.c.since.desc().nulls_last(), troubles.c.place, troubles.c.key)
        with self._rows.sql.read() as connection:
            return [Trouble(*row) for row in connection.execute(in_order.limit(limit))]

    def _enter(self, connection: sa.Connection, number: int, slices: _Slices) -> Run | None:
        reports = [report for report in slices.values() if report]
        failed = next((report for report in reports if report.cause), None)
        change = sa.update(runs).filter_by(number=number)
        change = change.values(
            slices=_json(slices),
            finished_at=clock.now() if len(reports) == len(slices) else None,
            cause=failed and failed.cause,
            error=failed and failed.error,
            failed_task=failed and _json(failed.origin),
            **{name: sum(getattr(report, name) for report in reports) for name in (*_WORK, *_STANDING)},
        )
        row = connection.execute(change.returning(runs)).first()
        if not (row and row.finished_at and self._is_news(connection, row)):
            return None
        reached = [report.read_until for report in reports if report.read_until]
        if len(reached) == len(reports):
            self._update(connection, last_run=number, read_until=clock.to_microseconds(min(reached)))
            connection.execute(sa.delete(troubles).where(self._rows.own(troubles), troubles.c.run < number))
        else:  # it saw only some of the matches, so what was known of the others stays
            self._update(connection, last_run=number)
        return Run.of(row._mapping)

    def _note_troubles(
        self, connection: sa.Connection, number: int, start: int, found: Sequence[Trouble], *, is_all: bool
    ) -> None:
        rows = self._rows
        failing = sa.select(troubles.c.key, troubles.c.since).where(rows.own(troubles), troubles.c.cause.is_not(None))
        since = {row.key: row.since for row in connection.execute(failing)} if found else {}
        if is_all:
            connection.execute(sa.delete(troubles).where(rows.own(troubles)).filter_by(run=number, slice=start))
        seen = {"run": number, "slice": start}
        noted = [each._asdict() | seen | {"since": since.get(each.key, each.since)} for each in found]
        rows.put(connection, troubles, noted)

    def _is_news(self, connection: sa.Connection, run: Any) -> bool:
        return not run.is_of_past and run.number >= (self._consumer(connection).last_run or 0)

    def _consumer(self, connection: sa.Connection) -> Any:
        wanted = sa.select(consumers.c.last_run, consumers.c.matches, consumers.c.read_until).where(
            self._rows.is_consumer
        )
        return connection.execute(wanted).one()

    def _update(self, connection: sa.Connection, **values: Any) -> None:
        connection.execute(sa.update(consumers).where(self._rows.is_consumer).values(values))


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
