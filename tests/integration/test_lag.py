"""How far behind each consumer is."""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from airflow_provider_patterncache import TimeFramePattern
from airflow_provider_patterncache.consuming.lag import lags
from airflow_provider_patterncache.store.consumer_tables import IN_WRITTEN_ORDER, watermarks
from tests.support.patterns import DATABASE, pumps

NOON = datetime(2020, 6, 1, 12, tzinfo=UTC)


def test_only_present_matches_count_as_behind(both_stores, hook, store):
    hook.build(pumps())
    keys = [match.key for match in hook.matches(pumps())]
    late = {keys[0]: NOON - timedelta(hours=1), keys[1]: NOON - timedelta(hours=2), "gone": NOON - timedelta(days=9)}
    hook.watermarks(pumps(), "lake").advance(dict.fromkeys(keys, NOON) | late)
    hook.watermarks(pumps(), "prompt").advance(dict.fromkeys(keys, NOON))
    found = lags(hook.get_conn(), {"pumps": store.builds.current("pumps").build})
    assert [(lag.consumer.name, lag.consumer.watermarks, lag.behind, lag.oldest) for lag in found] == [
        ("lake", 21, 2, NOON - timedelta(hours=2)),
        ("prompt", 20, 0, NOON),
    ]


def test_finished_frames_do_not_count_as_behind(both_stores, hook):
    runs = TimeFramePattern(name="runs", database=DATABASE, frames={"template": "Pump Run"})
    assert hook.for_each(runs, lambda: None, consumer="report", start="1d").windows == 18
    (lag,) = lags(hook.get_conn(), {"runs": None})
    assert (lag.consumer.watermarks, lag.behind) == (1, 0)


def test_the_migration_indexes_the_very_condition_that_lag_asks_for(store):
    wanted = sa.select(watermarks.c.mark).where(sa.text("consumer_id = 1"), IN_WRITTEN_ORDER)
    with store.sql.read() as connection:
        plan = connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {wanted}").one()
    assert "patterncache_watermarks_in_order" in plan.detail
