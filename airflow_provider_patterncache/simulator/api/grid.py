"""Evenly spaced times: by UTC up to hours, and by a zone's wall clock from days on."""

import re
from calendar import monthrange
from dataclasses import dataclass
from datetime import timedelta
from zoneinfo import ZoneInfo

from airflow_provider_patterncache.simulator.af import times
from airflow_provider_patterncache.simulator.api.call import Call
from airflow_provider_patterncache.simulator.api.messages import ApiError

# Not UTC, so that a client that forgets to send timeZone gets other days than it meant.
SERVER_ZONE = "America/Los_Angeles"

_SPAN = re.compile(r"([+-]?)(\d{1,9}(?:\.\d+)?) ?([a-z]+)")
_ABBREVIATIONS = {
    "millisecond": "ms",
    "second": "s",
    "minute": "m",
    "hour": "h",
    "day": "d",
    "week": "w",
    "month": "mo",
    "year": "y",
}
_TICKS = {"ms": times.SECOND // 1000, "s": times.SECOND, "m": times.MINUTE, "h": times.HOUR}
_DAYS = {"d": 1, "w": 7}
_MONTHS = {"mo": 1, "y": 12}


@dataclass(frozen=True)
class Span:
    """The length of a step, in one of three measures. A ``negative`` one grows its grid from the later bound."""

    zone: ZoneInfo
    negative: bool
    ticks: int = 0
    days: int = 0
    months: int = 0

    def after(self, origin: int, steps: int) -> int:
        if self.ticks or not steps:
            return origin + steps * self.ticks
        seconds, fraction = divmod(origin, times.SECOND)
        try:
            local = (times.EPOCH + timedelta(seconds=seconds)).astimezone(self.zone)
            year, month = divmod(local.year * 12 + local.month - 1 + steps * self.months, 12)
            local = local.replace(year, month + 1, min(local.day, monthrange(year, month + 1)[1]))
            return times.to_ticks(local + timedelta(days=steps * self.days)) + fraction
        except (OverflowError, ValueError):
            raise ApiError(400, "The intervals reach beyond the times that can be represented.") from None

    def steps_until(self, origin: int, moment: int) -> int:
        """The number of the last step that is not after ``moment``."""
        # From an estimate, since days and months vary in length.
        steps = (moment - origin) // (self.ticks or self.days * times.DAY or self.months * 730 * times.HOUR)
        while self.after(origin, steps) > moment:
            steps -= 1
        while self.after(origin, steps + 1) <= moment:
            steps += 1
        return steps

    def steps_within(self, origin: int, first: int, last: int) -> range:
        return range(self.steps_until(origin, first - 1) + 1, self.steps_until(origin, last) + 1)


def zone_of(call: Call) -> ZoneInfo:
    name = call.parameters.text("timeZone", SERVER_ZONE)
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise call.parameters.invalid("timeZone", name) from None


def span_of(call: Call, name: str, default: str = "") -> Span:
    text = call.parameters.text(name, default)
    if found := _SPAN.fullmatch(text.lower()):
        zone, negative, number = zone_of(call), found[1] == "-", float(found[2])
        unit = _ABBREVIATIONS.get(found[3].removesuffix("s"), found[3])
        if ticks := round(number * _TICKS.get(unit, 0)):
            return Span(zone, negative, ticks=ticks)
        if number and number.is_integer() and unit in _DAYS | _MONTHS:
            whole = int(number)
            return Span(zone, negative, days=whole * _DAYS.get(unit, 0), months=whole * _MONTHS.get(unit, 0))
    raise call.parameters.invalid(name, text)
