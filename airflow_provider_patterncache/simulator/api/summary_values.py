"""The JSON form of a summary."""

from collections.abc import Callable
from functools import cache, partial
from operator import attrgetter

from airflow_provider_patterncache.simulator.af.archive import Event, can_be_good
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.messages import Json
from airflow_provider_patterncache.simulator.api.selection import Selection
from airflow_provider_patterncache.simulator.api.summaries import Summary
from airflow_provider_patterncache.simulator.api.values import ValueWriter


def summary_writer(call: Call, selection: Selection) -> Callable[[list[Summary]], list[Json]]:
    writer_for = cache(partial(ValueWriter, call, selection.below("Value")))

    def value(summary: Summary) -> Json:
        writer = writer_for(summary.unit)
        if summary.value is None:
            return writer.error(summary.time, summary.error, good=False)
        return writer.one(Event(summary.time, summary.value, can_be_good(summary.value)))

    build = selection.builder({"Type": attrgetter("type"), **call.unused("WebException")}, Value=value)

    def write(summaries: list[Summary]) -> list[Json]:
        call.work.summaries_sent += len(summaries)
        return list(map(build, summaries))

    return write
