"""The "Schedule Pattern" form: its fields in, a ``cache`` block out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

import yaml
from cron_descriptor import FormatException
from pydantic import ValidationError

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.basics.times import describe_duration
from airflow_provider_patterncache.definitions.cache import Cache
from airflow_provider_patterncache.definitions.loading import explain

_FIELDS = ("mode", "every", "cron", "timezone", "starts", "chunk_size")


class Proposal(NamedTuple):
    fields: dict[str, str]
    mistakes: list[str]
    cadence: str = ""
    times: tuple[datetime, ...] = ()
    block: str = ""


def propose(existing: Cache | None, typed: Mapping[str, str]) -> Proposal:
    """The form as it opens or as it was sent. An existing block's other settings are kept."""
    before = (existing or Cache.model_validate({"every": "6 hours"})).model_dump(mode="json", exclude_defaults=True)
    given = typed if "mode" in typed else {"mode": "continuous", **before}
    fields = {name: str(given.get(name, "")).strip() for name in _FIELDS}
    fields["repeat"] = typed.get("repeat") or ("cron" if fields["cron"] else "every")
    unused = {"every", "cron"} - ({fields["repeat"]} if fields["mode"] == "continuous" else set())
    unused |= {"starts", "timezone"} if fields["mode"] == "on_demand" else set()
    chosen = {name: fields[name] for name in _FIELDS if fields[name] and name not in unused}
    try:
        cache = Cache.model_validate({name: value for name, value in before.items() if name not in _FIELDS} | chosen)
    except ValidationError as error:
        return Proposal(fields, [": ".join([*map(str, at), message]) for at, message in explain(error)])
    try:
        cadence, times = cache.cadence, _next_times(cache)
    except FormatException:
        return Proposal(fields, [f"cron: '{cache.cron}' does not give fixed times; write it like '0 3 * * 1-5'"])
    except (OverflowError, ValueError):
        return Proposal(fields, ["these builds would fall past the year 9999; correct the start or the interval"])
    if mistake := _expires_between_builds(cache, times):
        return Proposal(fields, [mistake])
    block = yaml.safe_dump({"cache": cache.model_dump(mode="json", exclude_defaults=True)}, sort_keys=False)
    return Proposal(fields, [], cadence, times, "".join(f"    {line}\n" for line in block.splitlines()))


def _next_times(cache: Cache) -> tuple[datetime, ...]:
    now, times = clock.now(), list[datetime]()
    previous = now if cache.cron else None  # a cron cache's first build, at once, is not one of its times
    while len(times) < 5 and (due := cache.build_after(previous, now)):
        previous = due.astimezone(UTC)  # Airflow's intervals do not follow the wall clock
        times.append(due.astimezone(ZoneInfo(cache.timezone)))
    return tuple(times)


def _expires_between_builds(cache: Cache, times: Sequence[datetime]) -> str | None:
    """The form has no field for ``max_ttl``, so it could be kept unnoticed."""
    gap = max((later.astimezone(UTC) - earlier for earlier, later in pairwise(times)), default=None)
    if not (cache.max_ttl and gap) or gap <= cache.max_ttl:
        return None
    return (
        f"this cache has 'max_ttl: {describe_duration(cache.max_ttl)}', so it would expire in the "
        f"{describe_duration(gap)} between builds; build it more often, or first raise max_ttl in its file"
    )
