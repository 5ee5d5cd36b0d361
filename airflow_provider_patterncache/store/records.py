"""The record of one build."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from functools import lru_cache
from typing import TypedDict

from msgspec import Struct, field

from airflow_provider_patterncache.basics.wording import timestamp
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.exceptions import Cause
from airflow_provider_patterncache.matching.columns import Columns, Types
from airflow_provider_patterncache.matching.match import Layout

STUCK_AFTER = timedelta(minutes=10)
ABANDONED_AFTER = timedelta(hours=1)


class Outcome(StrEnum):
    RUNNING = "running"
    PUBLISHED = "published"
    FAILED = "failed"
    HELD_BACK = "held back"
    OVERTAKEN = "overtaken"
    STAGED = "staged"
    """Resolved live for the mapped tasks of one run, and never published."""


class Phase(StrEnum):
    SEARCH = "search"
    WRITE = "write"
    CUTOVER = "cutover"


class Origin(Struct, frozen=True):
    """The task that works on a build. Empty outside Airflow."""

    dag_id: str | None = None
    run_id: str | None = None
    task_id: str | None = None
    map_index: int = -1


class Report(Struct):
    """What a build cost and what it found."""

    seconds: dict[Phase, float] = field(default_factory=dict)
    """By phase. Mapped tasks add theirs together."""
    requests: int = 0
    bytes: int = 0
    peak_memory: int = 0
    """Bytes, of the largest process that took part."""
    elements: dict[str, int] = field(default_factory=dict)
    """Distinct elements by role."""
    types: Types | None = None
    """AF's type of each attribute, by ``pump__flow``. ``None`` if the build did not record them."""
    filled: dict[str, int] = field(default_factory=dict)
    """Matches that have each role (``pump``), attribute (``pump__flow``) and value (``pump__limit__value``)."""
    missing: dict[str, int] = field(default_factory=dict)
    """Matches whose element lacks an attribute, by ``pump__flow``."""
    emptied: dict[str, int] = field(default_factory=dict)
    """Matches that kept their key, but lost one of the things in ``filled``."""
    digest: str = ""
    """Of all its chunks, which tells an identical build even after this one has been evicted."""
    added: int = 0
    removed: int = 0
    changed: int = 0
    removals: list[str] = field(default_factory=list)
    """The first few removed matches, in words."""
    replacements: list[str] = field(default_factory=list)
    """The first few removed matches whose paths a new match has taken."""
    stranded: int = 0
    """Watermarks of removed matches."""


class Reference(TypedDict):
    """Names one build in XCom. ``PatternCacheHook.matches`` takes it in place of a pattern."""

    pattern: str
    build_id: str
    matches: int
    built_at: str


@dataclass(frozen=True)
class Build:
    """One resolution of a pattern, with the definition that it was made from."""

    id: str
    number: int
    """Higher for a build that started later."""
    pattern: str
    definition: str
    endpoint: str | None
    """The identity of the host and login that it was resolved with."""
    outcome: Outcome
    phase: Phase
    origin: Origin
    started_at: datetime
    progress_at: datetime
    finished_at: datetime | None
    matches: int
    chunks: int
    edition: str | None
    """The id of the build that first had these very rows."""
    stored: bool
    """False once purged."""
    cause: Cause | None
    error: str | None
    report: Report

    @property
    def built_from(self) -> Pattern:
        return parse_pattern(self.definition)

    @property
    def layout(self) -> Layout:
        return Layout.of(self.built_from)

    @property
    def columns(self) -> Columns:
        """The typed columns. If the report has no types they are all text, and ``Matches.columns`` finds them."""
        return Columns(self.built_from, self.report.types)

    @property
    def chunk_size(self) -> int:
        return self.built_from.settings.chunk_size

    @property
    def changed(self) -> bool:
        """Whether any flat row differs from the build before."""
        return self.edition == self.id

    @property
    def built_at(self) -> datetime:
        return self.finished_at or self.progress_at

    @property
    def reference(self) -> Reference:
        built_at = timestamp(self.built_at)
        return Reference(pattern=self.pattern, build_id=self.id, matches=self.matches, built_at=built_at)

    def condition(self, now: datetime) -> str:
        """The outcome, except that a running build which makes no progress is stuck, then abandoned."""
        idle = now - self.progress_at
        if self.outcome is Outcome.RUNNING and idle > STUCK_AFTER:
            return "abandoned" if idle > ABANDONED_AFTER else "stuck"
        return self.outcome


@lru_cache(maxsize=4096)
def parse_pattern(definition: str) -> Pattern:
    return Pattern.model_validate_json(definition)
