"""What a unit's abbreviation tells of a rate."""

from __future__ import annotations

import re

_TIME_UNITS = {
    1: r".*/ ?(s|sec|second)|cfs",
    60: r".*/ ?(min|minute)|gpm|lpm|s?cfm|rpm",
    3600: r".*/ ?(h|hr|hour)|gph|s?cfh|mph|[kmg]?(w|va|var)(/m2)?",  # power adds up to watt hours
    86_400: r".*/ ?(d|day)|gpd|mgd|mld|bpd|m{0,2}scfd",
}


def seconds_per(unit: str) -> float | None:
    """The time unit of a rate, such as 3600 for ``m3/h`` or ``kW``, or ``None`` if its abbreviation does not tell."""
    for seconds, spellings in _TIME_UNITS.items():
        if re.fullmatch(spellings, unit.strip(), re.IGNORECASE):
            return float(seconds)
    return None
