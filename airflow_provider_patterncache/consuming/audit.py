"""
Comparing what was delivered with what PI holds now.

PI's count and total clear most of it. What they leave in doubt is read again, and only a difference in the
values themselves becomes a revision. So a server that counts in some other way costs time, never correctness.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from airflow_provider_patterncache.consuming.calls import Calls
from airflow_provider_patterncache.consuming.context import RunContext
from airflow_provider_patterncache.consuming.paced import read_paced
from airflow_provider_patterncache.consuming.tracks import Track
from airflow_provider_patterncache.definitions.reading import Recorded
from airflow_provider_patterncache.matching.match import Attribute
from airflow_provider_patterncache.planning.checks import aged_until, checks_due
from airflow_provider_patterncache.planning.history import StreamHistory
from airflow_provider_patterncache.planning.ledger import Ledger
from airflow_provider_patterncache.planning.pace import Pace
from airflow_provider_patterncache.planning.spans import Span, union, without
from airflow_provider_patterncache.planning.stretches import Stretch, added_up, differences, overlapping, widened
from airflow_provider_patterncache.values.kinds import holds_numbers, is_point
from airflow_provider_patterncache.values.probes import count_events, times_before
from airflow_provider_patterncache.values.reader import Reader
from airflow_provider_patterncache.values.streams import Stream

_PRECISION, _SINGLE_PRECISION = 1e-12, 1e-7
_AS_CHEAP_AS_A_COUNT = 4  # values


@dataclass(eq=False)
class _Audited:
    """One stream of one track."""

    track: Track
    ledger: Ledger
    stream: Stream
    attribute: Attribute
    history: StreamHistory
    reached: int = 0
    """How far its first doubt has been read."""
    found: list[Stretch] = field(default_factory=list)


class Audit:
    def __init__(self, run: RunContext, reader: Reader, calls: Calls) -> None:
        self._reader, self._calls, self._planner = reader, calls, run.planner
        self._look_back = run.look_back or 0
        self._is_recorded = isinstance(reader.way, Recorded)
        # A step is as old as its end.
        self._delay = 0 if self._is_recorded else run.planner.grid.step
        self._now, self._leaves_out = run.until, run.job.leaves_out_dead_streams

    def run(self, streams: Mapping[Track, Sequence[Stream]]) -> None:
        """Do the checks that are due, settle the doubts, and add what differs to each track's revisions."""
        ledgers = {}
        for track, own in streams.items():
            faults = [f"{stream.name} could not be read: {stream.fault}" for stream in own if stream.fault]
            if faults and not self._leaves_out:
                self._calls.fail(track, faults[0])
            elif track.progress.ledger:
                self._planner.revise(track.progress, [], track.frame)
                ledgers[track] = track.progress.ledger
        every = [
            _Audited(track, ledger, stream, stream.attribute, ledger.streams[stream.name])
            for track, ledger in ledgers.items()
            for stream in streams[track]
            if stream.attribute and not stream.fault
        ]
        for dead in (each for each in every if each.history.dead_since is not None):
            dead.history.put_off(span for span, _ in self._due(dead))
        audited = [each for each in every if each.history.dead_since is None]
        self._check(audited)
        self._settle([each for each in audited if each.history.doubts])
        keep_from = aged_until(self._now - self._delay, self._look_back)
        for ledger in ledgers.values():
            ledger.age(self._now, keep_from, join=not self._planner.whole_windows)

    def _check(self, audited: Sequence[_Audited]) -> None:
        to_count = []
        for each in audited:
            for span, is_last in self._due(each):
                if self._is_worth_counting(each, span, is_last=is_last):
                    to_count.append((each, span, is_last))
                else:
                    each.history.doubt(span)
        tallies = count_events(self._reader.requester, [(each.attribute, span) for each, span, _ in to_count])
        self._reader.raise_outage()
        for each, span, is_last in to_count:
            tally = tallies.get((each.attribute.web_id, span))
            precision = _SINGLE_PRECISION if each.attribute.type == "Single" and not is_last else _PRECISION
            if tally is None or not each.history.agrees(span, *tally, precision, is_last=is_last):
                each.history.doubt(span)

    def _is_worth_counting(self, each: _Audited, span: Span, *, is_last: bool) -> bool:
        if not self._is_recorded or each.history.delivered(span).count <= _AS_CHEAP_AS_A_COUNT:
            return False
        # A count cannot see an edited state or text, nor a formula that PI summarises otherwise.
        return not is_last or (holds_numbers(each.attribute) and is_point(each.attribute))

    def _due(self, each: _Audited) -> Iterator[tuple[Span, bool]]:
        ledger, stretches, grid = each.ledger, each.history.stretches, self._planner.grid
        for check in checks_due(ledger.checked_at - self._delay, self._now - self._delay, self._look_back):
            start, end = map(grid.ceil, check.span)
            if self._planner.whole_windows:  # each is as old as its end, or every slice of it would check it all
                spans = [Span(found.start, found.end) for found in stretches if start < found.end <= end]
            else:
                kept = Span(start, end).within(grid.ceil(max(ledger.kept_from, each.history.since)), ledger.until)
                spans = [widened(kept, stretches)] if kept else []
            for part in without(union(spans), *each.track.progress.revisions):
                yield part, check.is_last

    def _settle(self, doubtful: Sequence[_Audited]) -> None:
        for each in doubtful:
            each.history.doubts = self._readable(each)
            each.reached = 0

        def plan() -> dict[_Audited, Span]:
            waiting = (each for each in doubtful if each.history.doubts and each.track.key not in self._calls.stopped)
            return {
                each: Span(max(each.reached, each.history.doubts[0].start), each.history.doubts[0].end)
                for each in waiting
            }

        differing: dict[_Audited, list[Span]] = {}
        whole = self._planner.whole_windows
        try:
            for portions in read_paced(
                self._reader, Pace(self._planner.grid, can_cut=not whole), plan, lambda each: [each.stream]
            ):
                for each, portion in portions.items():
                    if portion.fault:
                        self._give_up(each, portion.fault)
                        continue
                    doubt, delivered = (
                        each.history.doubts[0],
                        overlapping(each.history.stretches, each.history.doubts[0]),
                    )
                    edges = [edge for stretch in delivered for edge in (stretch.start, stretch.end)]
                    each.found += portion.cursors[0][1].stretches(portion.span.end, edges)
                    each.reached = portion.span.end
                    if each.reached == doubt.end:
                        found = [added_up(each.found, doubt)] if whole and delivered else each.found
                        differing.setdefault(each, []).extend(differences(delivered, found))
                        each.history.doubts, each.found = each.history.doubts[1:], []
            self._reach_back(differing)
        finally:
            for each, spans in differing.items():
                self._planner.revise(each.track.progress, spans, each.track.frame)

    def _give_up(self, each: _Audited, fault: str) -> None:
        if self._leaves_out:
            each.ledger.lacks(Span(each.ledger.until, each.ledger.until), [each.stream.name])
            self._calls.fail_at_the_end(each.track, fault)
        else:
            self._calls.fail(each.track, fault)

    def _reach_back(self, differing: Mapping[_Audited, list[Span]]) -> None:
        """Where the oldest step on record differs, so may older ones, back to the value that they start from."""
        if self._is_recorded or self._planner.whole_windows:
            return
        oldest = {}
        for each, spans in differing.items():
            start = min((span.start for span in spans), default=0)
            if start > each.history.since and not overlapping(each.history.stretches, Span(0, start)):
                oldest[each] = start
        before = times_before(self._reader.requester, [(each.attribute, start) for each, start in oldest.items()])
        for (each, start), time in zip(oldest.items(), before, strict=True):
            differing[each].append(Span(max(time, each.history.since), start))

    def _readable(self, each: _Audited) -> list[Span]:
        """Its doubts as spans that can be compared: of whole stretches and steps, and not coming again anyway."""
        stretches, grid = each.history.stretches, self._planner.grid
        if self._planner.whole_windows:
            touched = {
                Span(found.start, found.end) for doubt in each.history.doubts for found in overlapping(stretches, doubt)
            }
            spans = sorted(touched)
        else:
            spans = union(grid.around(widened(grid.around(doubt), stretches)) for doubt in each.history.doubts)
        delivered = [
            span.within(span.start, each.ledger.until) for span in without(spans, *each.track.progress.revisions)
        ]
        return [span for span in delivered if span]
