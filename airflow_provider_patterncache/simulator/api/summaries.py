"""The summaries that a request asks of each stream."""

from bisect import bisect_left, bisect_right
from itertools import pairwise
from typing import NamedTuple

from airflow_provider_patterncache.simulator.af import times
from airflow_provider_patterncache.simulator.af.archive import Event, time_of
from airflow_provider_patterncache.simulator.af.attributes import PI_POINT, Source, State
from airflow_provider_patterncache.simulator.af.objects import InstanceAttribute
from airflow_provider_patterncache.simulator.af.streams import is_broken
from airflow_provider_patterncache.simulator.api import grid, readings
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.curves import Curve, is_number
from airflow_provider_patterncache.simulator.api.messages import ApiError
from airflow_provider_patterncache.simulator.api.statistics import ByEvent, ByTime, Statistics
from airflow_provider_patterncache.simulator.api.values import POINT_IS_GONE

_ALL = ("Total", "Average", "Minimum", "Maximum", "Range", "StdDev", "PopulationStdDev", "Count", "PercentGood")
_BASES = (
    "TimeWeighted",
    "TimeWeightedContinuous",
    "TimeWeightedDiscrete",
    "EventWeighted",
    "EventWeightedExcludeMostRecentEvent",
    "EventWeightedExcludeEarliestEvent",
    "EventWeightedIncludeBothEnds",
)
_NON_NUMERIC_TYPES = {"Boolean", "DateTime", "EnumerationValue", "String"}
_RATE_PERIODS = {"s": times.SECOND, "min": times.MINUTE, "h": times.HOUR, "d": times.DAY}
_CALC_FAILED = State("Calc Failed", 249, system=True)

_NO_GOOD_DATA = "[-11059] No Good Data For Calculation"
_TOO_FEW_VALUES = "[-11057] Not Enough Values For Calculation"
_NOT_NUMERIC = "Cannot do summary calculation on non-numeric data."
_NOT_SUPPORTED = "The data reference does not support summaries."
_NO_UNIT = "No unit of measure fits the total."

Interval = tuple[int, int]


class Summary(NamedTuple):
    """One result. It has a ``value`` or an ``error``."""

    type: str
    time: int
    value: float | State | None = None
    unit: str = ""
    error: str = ""


class Summariser:
    def __init__(self, call: Call) -> None:
        parameters = call.parameters
        parameters.refuse("filterExpression")
        self._call = call
        self._behaviour = call.behaviour
        self._basis = parameters.choice("calculationBasis", *_BASES)
        self._by_event = self._basis.startswith("Event")
        self._time_type = parameters.choice("timeType", "Auto", "EarliestTime", "MostRecentTime")
        self._for_non_numeric = ("Count", "PercentGood") if call.behaviour.percent_good_non_numeric else ("Count",)
        groups = {"All": _ALL, "AllForNonNumeric": self._for_non_numeric}
        asked = parameters.choices("summaryType", *_ALL, "TotalWithUOM", *groups)
        self._types = list(dict.fromkeys(kind for name in asked for kind in groups.get(name, [name])))
        start, end = call.time("startTime", "*-1d"), call.time("endTime", "*")
        self._descending = end < start
        self._intervals = self._cut(min(start, end), max(start, end))

    def summarise(self, item: InstanceAttribute) -> list[Summary]:
        if not self._intervals:
            return []
        source = item.attribute.source
        if is_broken(self._call.plant.archive, item):
            rows = self._all_failed(POINT_IS_GONE)
        elif source.plug_in not in ("", PI_POINT) and not self._behaviour.formula_summaries:
            rows = self._all_failed(self._unsupported(_NOT_SUPPORTED))
        else:
            events, statistics = self._scan_events(item) if self._by_event else self._scan_curve(item)
            numeric = _is_numeric(source, events)
            rows = [
                [self._summary(kind, interval, each, source.unit, numeric) for kind in self._types]
                for interval, each in zip(self._intervals, statistics, strict=True)
            ]
        if self._descending:
            rows.reverse()
        groups = rows if self._behaviour.summary_order == "by_time" else zip(*rows, strict=True)
        return [summary for group in groups for summary in group]

    def _cut(self, first: int, last: int) -> list[Interval]:
        """The intervals, oldest first."""
        call = self._call
        if not call.parameters.text("summaryDuration"):
            grid.zone_of(call)
            self._check_cap(1)
            return [(first, last)]
        span = grid.span_of(call, "summaryDuration")
        origin = last if span.negative else first
        steps = span.steps_within(origin, first, last)
        self._check_cap(len(steps) - 1)
        bounds = [span.after(origin, step) for step in steps]
        if (rule := self._behaviour.partial_interval) != "dropped":
            if bounds[0] > first:
                bounds.insert(0, first if rule == "shortened" else span.after(origin, steps.start - 1))
            if bounds[-1] < last:
                bounds.append(last if rule == "shortened" else span.after(origin, steps.stop))
        return list(pairwise(bounds))

    def _check_cap(self, intervals: int) -> None:
        types = len(self._types) if self._behaviour.cap_counts_summary_types else 1
        self._call.check_stream_cap("intervals", intervals * types)

    def _scan_events(self, item: InstanceAttribute) -> tuple[list[Event], list[Statistics]]:
        stream = readings.stream_of(self._call, item)
        if self._behaviour.summaries_skip_snapshot:
            stream = readings.WithoutSnapshot(stream)
        after_start, before_end = self._ticks_left_out()
        first, last = self._intervals[0][0] + after_start, self._intervals[-1][1] - before_end
        events = self._call.work.scan(stream.events(first, last), stream.cost)
        statistics: list[Statistics] = []
        for start, end in self._intervals:
            low = bisect_left(events, start + after_start, key=time_of)
            high = bisect_right(events, end - before_end, key=time_of)
            statistics.append(ByEvent(events[low:high], self._behaviour.count_includes_bad))
        return events, statistics

    def _ticks_left_out(self) -> tuple[int, int]:
        """1 for each end of an interval, the earlier and the later, whose events do not count."""
        basis, is_single = self._basis, len(self._intervals) == 1
        if basis.endswith("BothEnds"):
            return 0, 0
        if is_single and (basis == "EventWeighted" or not self._behaviour.exclude_in_one_interval):
            return 0, 0
        if basis == "EventWeighted":
            return (1, 0) if self._descending else (0, 1)
        return (1, 0) if basis.endswith("EarliestEvent") else (0, 1)

    def _scan_curve(self, item: InstanceAttribute) -> tuple[list[Event], list[Statistics]]:
        source = item.attribute.source
        stepped = self._basis == "TimeWeightedDiscrete"
        if self._basis == "TimeWeighted":
            stepped = source.step
        stream = readings.stream_of(self._call, item)
        curve = Curve(self._call, stream, self._intervals[0][0], self._intervals[-1][1], stepped)
        return curve.events, [ByTime(list(curve.pieces(start, end)), end - start) for start, end in self._intervals]

    def _summary(self, kind: str, interval: Interval, statistics: Statistics, unit: str, numeric: bool) -> Summary:
        time = self._stamp(interval)
        if not numeric and kind not in self._for_non_numeric:
            return Summary(kind, time, error=self._unsupported(_NOT_NUMERIC))
        if kind == "Count" and (statistics.count() or self._behaviour.empty_interval == "zero"):
            return Summary(kind, time, statistics.count(), "" if self._by_event else "s")
        if kind == "PercentGood" and (percent := statistics.percent_good()) is not None:
            return Summary(kind, time, percent, "%")
        if not statistics.has_good_data:
            return self._lacking(kind, time, _NO_GOOD_DATA)
        match kind:
            case "Average":
                return Summary(kind, time, statistics.average(), unit)
            case "Minimum" | "Maximum":
                when, value = statistics.minimum() if kind == "Minimum" else statistics.maximum()
                return Summary(kind, when if self._time_type == "Auto" else time, value, unit)
            case "Range":
                return Summary(kind, time, statistics.maximum()[1] - statistics.minimum()[1], unit)
            case "Total" | "TotalWithUOM" if self._by_event:
                return Summary(kind, time, statistics.total(), unit)
            case "Total":
                return Summary(kind, time, statistics.total())
            case "TotalWithUOM":
                return _total_with_unit(time, statistics.total(), unit)
        deviation = statistics.deviation(of_sample=kind == "StdDev")
        return self._lacking(kind, time, _TOO_FEW_VALUES) if deviation is None else Summary(kind, time, deviation, unit)

    def _stamp(self, interval: Interval) -> int:
        return interval[1] if self._time_type == "MostRecentTime" else interval[0]

    def _lacking(self, kind: str, time: int, error: str) -> Summary:
        if self._behaviour.empty_interval == "state":
            return Summary(kind, time, _CALC_FAILED)
        return Summary(kind, time, error=error)

    def _all_failed(self, error: str) -> list[list[Summary]]:
        return [[Summary(kind, self._stamp(each), error=error) for kind in self._types] for each in self._intervals]

    def _unsupported(self, error: str) -> str:
        if self._behaviour.unsupported_summary == "conflict":
            raise ApiError(409, error)
        return error


def _is_numeric(source: Source, events: list[Event]) -> bool:
    """The values count too, since a test may record states or text in a plain ``Point()``."""
    return source.type not in _NON_NUMERIC_TYPES and all(is_number(event.value) for event in events if event.good)


def _total_with_unit(time: int, per_day: float, rate: str) -> Summary:
    amount, _, period = rate.rpartition("/")
    if rate in ("W", "kW", "MW", "GW"):
        amount, period = f"{rate}h", "h"
    if not amount or period not in _RATE_PERIODS:
        return Summary("TotalWithUOM", time, error=_NO_UNIT)
    return Summary("TotalWithUOM", time, per_day * times.DAY / _RATE_PERIODS[period], amount)
