"""The schedule form gives Airflow's own times, or says why there are none."""

import pendulum
import pytest
from airflow.timetables.base import TimeRestriction
from airflow.timetables.trigger import DeltaTriggerTimetable

from airflow_provider_patterncache import Cache
from airflow_provider_patterncache.web.schedule import propose


def test_an_interval_across_a_change_of_the_clocks():
    typed = {"mode": "continuous", "every": "1 day", "starts": "2099-03-27 06:00", "timezone": "Europe/Berlin"}
    start = pendulum.datetime(2099, 3, 27, 6, tz="Europe/Berlin").in_tz("UTC")
    timetable, run, expected = DeltaTriggerTimetable(Cache(**typed).every), None, []
    for _ in range(5):
        run = timetable.next_dagrun_info(
            last_automated_data_interval=run and run.data_interval, restriction=TimeRestriction(start, None, False)
        )
        expected.append(run.run_after)
    times = propose(None, typed).times
    assert (list(times), {time.hour for time in times}) == (expected, {6, 7})


@pytest.mark.parametrize(
    ("existing", "typed", "said"),
    [
        (None, {"cron": "R 3 * * *"}, "cron"),
        (None, {"every": "1 day", "starts": "9999-12-31 06:00"}, "9999"),
        (Cache(mode="on_demand", max_ttl="5 hours"), {"every": "12 hours"}, "max_ttl: 5 hours"),
    ],
)
def test_a_schedule_that_would_not_work_gets_a_message_and_no_block(existing, typed, said):
    proposal = propose(existing, {"mode": "continuous", **typed})
    assert (said in proposal.mistakes[0], proposal.block) == (True, "")
