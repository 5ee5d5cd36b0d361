"""What a held-back build would take away, by where it is in the hierarchy."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from airflow_provider_patterncache.caching.differences import Taken

MOST_LISTED = 2000


@dataclass
class Place:
    count: int = 0
    listed: list[Taken] = field(default_factory=list)


def by_place(everything: Iterable[Taken]) -> list[tuple[str, Place]]:
    """The places that lose most come first. All is counted, and the first ``MOST_LISTED`` are kept."""
    places: dict[str, Place] = defaultdict(Place)
    for number, taken in enumerate(everything):
        place = places[taken.place]
        place.count += 1
        if number < MOST_LISTED:
            place.listed.append(taken)
    return sorted(places.items(), key=lambda pair: (-pair[1].count, pair[0].lower()))
