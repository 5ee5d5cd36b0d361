"""The rules that make windows, with no store and no server."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_provider_patterncache.matching.frame import Frame
from airflow_provider_patterncache.planning.checks import checks_due
from airflow_provider_patterncache.planning.grid import Grid, StepGrid
from airflow_provider_patterncache.planning.pace import Pace
from airflow_provider_patterncache.planning.planner import Planner
from airflow_provider_patterncache.planning.progress import Progress
from airflow_provider_patterncache.planning.spans import DAY, HOUR, SECOND, Span, as_time, nanoseconds, union, without
from airflow_provider_patterncache.planning.stretches import Stretch, added_up, coarsened, differences
from airflow_provider_patterncache.planning.successors import Lineage, lineages

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)

# Berlin, Santiago (at midnight) and Lord Howe (by half an hour) all change their clocks within these twelve days.
SPRING = nanoseconds(datetime(2026, 3, 27, tzinfo=UTC))
ZONES = ("UTC", "Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu")
STEPS = [timedelta(minutes=minutes) for minutes in (10, 60, 120, 480, 1440, 7 * 1440)]

times = st.integers(0, 12 * 24 * 60).map(lambda minute: SPRING + minute * 60 * SECOND + minute % 7 * 1000)
runs = st.lists(times, min_size=1, max_size=8)
step_grids = st.builds(StepGrid, st.sampled_from(STEPS), st.sampled_from(ZONES))
grids = st.just(Grid()) | step_grids
longest = st.none() | st.integers(3, 50).map(lambda hours: hours * HOUR)
small_spans = st.lists(st.builds(Span, st.integers(0, 30), st.integers(0, 30)), max_size=6)


def points(spans):
    return {point for span in spans for point in range(*span)}


def fresh_spans(planner, progress, frame=None):
    while span := planner.fresh(progress, frame):
        planner.delivered(progress, span, frame)
        yield span


def frame_of(start, end):
    return Frame(
        id="f", name="f", template=None, start=as_time(start), end=end and as_time(end), elements=(), web_id="w"
    )


@seeded
@given(small_spans, small_spans)
def test_spans_behave_as_sets(spans, holes):
    joined = union(spans)
    assert points(joined) == points(spans)
    assert all(first.end < second.start for first, second in pairwise(joined))
    assert points(without(joined, *union(holes))) == points(spans) - points(holes)


@seeded
@given(step_grids, times)
def test_steps_tile_time_and_every_moment_is_in_one(grid, moment):
    assert grid.floor(moment) <= moment < grid.after(moment)
    steps = list(grid.steps(grid.around(Span(moment, moment + 2 * DAY))))
    assert steps[0].start == grid.floor(moment)
    assert all(first.end == second.start for first, second in pairwise(steps))
    assert all(grid.floor(step.end - 1) == step.start for step in steps)


@pytest.mark.parametrize(
    ("day", "step", "hours"),
    [
        ("2026-03-29", 24, [23]),
        ("2026-10-25", 24, [25]),
        ("2026-03-29", 8, [7, 8, 8]),
        ("2026-10-25", 8, [9, 8, 8]),
        ("2026-03-29", 1, [1] * 23),
        ("2026-10-25", 1, [1] * 25),
    ],
)
def test_the_steps_of_a_day_on_which_the_clocks_change(day, step, hours):
    midnight = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo("Europe/Berlin"))
    whole = Span(nanoseconds(midnight), nanoseconds(midnight + timedelta(days=1)))
    assert [each.length / HOUR for each in StepGrid(timedelta(hours=step), "Europe/Berlin").steps(whole)] == hours


@seeded
@given(grids, times, runs, longest)
def test_windows_follow_on_in_whole_steps_in_whatever_order_the_runs_come(grid, start, untils, longest):
    progress = Progress(start)
    spans = [span for until in untils for span in fresh_spans(Planner(until, grid, longest), progress)]
    assert union(spans) == union([Span(grid.floor(start), grid.floor(max(untils)))])
    assert all(first.end == second.start for first, second in pairwise(spans))
    assert all(grid.around(span) == span for span in spans)
    assert all(span.length <= longest or span.end == grid.after(span.start) for span in spans if longest)


@seeded
@given(times, st.integers(0, 3 * 24), runs, st.integers(0, 8), longest, st.booleans())
def test_a_frame_gets_its_end_once_whenever_it_is_closed(start, hours, untils, closed_after, longest, whole):
    end, progress, spans, told = start + hours * HOUR, Progress(SPRING), [], []
    for number, until in enumerate([*sorted(untils), *[SPRING + 20 * DAY] * 9]):
        frame = frame_of(start, end if number >= closed_after else None)
        own = list(fresh_spans(Planner(until, Grid(), longest, whole), progress, frame))
        spans += own
        told += [span for span in own if frame.end and span.end == end]
    assert len(told) == 1
    assert without([Span(start, end)], *spans) == ([] if spans else [Span(start, end)])
    assert sum(span.length for span in spans) == sum(span.length for span in union(spans))
    assert not whole or spans == [Span(start, end)]


@seeded
@given(grids, st.lists(st.builds(Span, times, times), max_size=4), longest)
def test_revisions_cover_what_is_owed_once_and_move_no_watermark(grid, owed, longest):
    planner, progress, spans = Planner(SPRING + 30 * DAY, grid, longest), Progress(SPRING, SPRING + 30 * DAY), []
    planner.revise(progress, owed)
    while span := planner.revision(progress):
        planner.revised(progress, span)
        spans.append(span)
    assert without(union(owed), *spans) == []
    assert all(first.end <= second.start for first, second in pairwise(spans))
    assert all(grid.around(span) == span for span in spans)
    assert progress.mark == SPRING + 30 * DAY


@seeded
@given(st.lists(st.integers(1, 40 * 60), min_size=1, max_size=30), st.integers(1, 24 * 30))
def test_each_moment_is_checked_at_most_four_times_and_last_once_the_look_back_is_over(minutes_apart, hours):
    look_back, now, checked = hours * HOUR, SPRING, []
    for pause in [*(minutes * 60 * SECOND for minutes in minutes_apart), look_back + 6 * HOUR]:
        due = checks_due(now, now + pause, look_back)
        now += pause
        checked += [(now, check.is_last) for check in due if check.span.start <= SPRING - 1 + HOUR < check.span.end]
    *earlier, (time, is_last) = checked or [(now, True)]
    assert (is_last, time - SPRING >= look_back) == (True, True)
    assert len(earlier) <= 3
    assert not any(is_last for _, is_last in earlier)


@seeded
@given(st.sets(times, min_size=1, max_size=20), times, st.data())
def test_a_change_is_found_however_far_the_fingerprints_have_been_joined(moments, now, data):
    values = [Stretch(moment, moment + 1000, 1, 1, 1.0, number) for number, moment in enumerate(sorted(moments))]
    kept, whole = coarsened(values, now), Span(SPRING, SPRING + 13 * DAY)
    assert added_up(kept, whole) == added_up(values, whole)
    assert differences(kept, values) == []
    gone = data.draw(st.sampled_from(values))
    (span,) = differences(kept, [value for value in values if value != gone])
    assert span.start <= gone.start < span.end <= span.start + 6 * HOUR


@seeded
@given(grids, st.lists(st.tuples(times, st.integers(1, 99)), min_size=1, max_size=5), st.integers(0, 10**14))
def test_a_paced_read_always_gets_on_and_never_passes_what_is_wanted(grid, starts, stride):
    wanted = {key: grid.around(Span(start, start + hours * HOUR)) for key, (start, hours) in enumerate(starts)}
    asked = Pace(grid, can_cut=True, stride=stride).next(wanted)
    assert asked
    assert all(wanted[key].start == span.start < span.end <= wanted[key].end for key, span in asked.items())


@pytest.mark.parametrize(
    ("departed", "arrived", "expected"),
    [
        ({"a": "sxp"}, {"b": "syp"}, {"b": Lineage({"a"}, True)}),
        ({"a": "xp", "b": "xq"}, {"c": "yp", "d": "yq"}, {"c": Lineage({"a"}, True), "d": Lineage({"b"}, True)}),
        ({"a": "xp"}, {"b": "yp", "c": "zp"}, {"b": Lineage({"a"}, False), "c": Lineage({"a"}, False)}),
        ({"a": "sp"}, {"b": "sq"}, {}),
    ],
    ids=["a new partner", "one for several", "two claim it", "only the site in common"],
)
def test_who_follows_whom(departed, arrived, expected):
    assert lineages(departed, arrived, staying={"s"}) == expected
