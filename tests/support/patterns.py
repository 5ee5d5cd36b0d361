"""Patterns and elements that many tests use, over the generated plant."""

from datetime import UTC, datetime

from airflow_provider_patterncache import Pattern

DATABASE = r"\\AF01\Water"
HALL = r"North\Site 001\Pump Hall"
MONDAY = datetime(2026, 6, 1, tzinfo=UTC)
CACHED = {"every": "6 hours", "chunk_size": 6}


def pump(number):
    """The path of a pump at the first site."""
    return rf"{HALL}\Pump {number:04}"


def pattern(roles, **settings):
    return Pattern(**{"name": "test", "database": DATABASE, "roles": roles, **settings})


def pumps(cache=CACHED, settings=None, **role):
    """Every pump: 20 matches."""
    return pattern({"pump": {"template": "Pump", **role}}, **{"name": "pumps", "cache": cache, **(settings or {})})


def pump_weather(cache=CACHED, **settings):
    """Each site's station with each of its pumps: 20 matches."""
    stored = {"flow": "Flow", "limit": {"path": "Flow|High", "value": True}}
    roles = {
        "site": {"template": "Site"},
        "station": {"child_of": "site", "template": "Weather Station", "attributes": {"temp": "Temperature"}},
        "pump": {"under": "site", "template": "Pump", "attributes": stored},
    }
    return pattern(roles, **{"name": "pump_weather", "cache": cache, **settings})


def names(matches, *roles):
    """Each match as its elements' names; with one role, as that name."""
    found = [tuple(match[role] and match[role].name for role in roles or match) for match in matches]
    return [row[0] if len(row) == 1 else row for row in found]
