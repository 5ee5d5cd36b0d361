"""Everything a route needs to answer one request."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from airflow_provider_patterncache.simulator.af import times
from airflow_provider_patterncache.simulator.af.plant import Plant
from airflow_provider_patterncache.simulator.api import webids
from airflow_provider_patterncache.simulator.api.lookup import Lookup
from airflow_provider_patterncache.simulator.api.messages import ApiError, Json, Reply, Request
from airflow_provider_patterncache.simulator.api.parameters import Parameters
from airflow_provider_patterncache.simulator.api.selection import Fields, Selection
from airflow_provider_patterncache.simulator.api.work import Work
from airflow_provider_patterncache.simulator.behaviour import Behaviour

_T = TypeVar("_T")


class Call:
    def __init__(
        self,
        request: Request,
        plant: Plant,
        behaviour: Behaviour,
        base_url: str,
        fail_one_item: bool,
        now: int,
        work: Work,
    ) -> None:
        self.request = request
        self.plant = plant
        self.behaviour = behaviour
        self.base_url = base_url
        self.now = now
        self.work = work
        self.parameters = Parameters(request.query)
        self.lookup = Lookup(plant, behaviour)
        selected = self.parameters.text("selectedFields")
        self.selection = Selection.parse(selected, behaviour.selection_hides_errors)
        self.form = webids.FORMS[self.parameters.choice("webIdType", *webids.FORMS)]
        self.link_form = "F" if behaviour.full_ids_in_links else self.form
        associations = self.parameters.choices("associations", "None", "Paths", "DataReference", separator=";")
        self.wants_paths = "Paths" in associations
        self.wants_data_reference = "DataReference" in associations
        self._omits_empty_items = behaviour.omit_empty_items and bool(selected)
        self.empty_text = None if behaviour.null_for_empty else ""
        self._fail_one_item = fail_one_item

    def time_text(self, ticks: int) -> str:
        return times.to_text(ticks, self.behaviour.seven_digit_times)

    def time(self, name: str, default: str) -> int:
        return self.parameters.time(name, self.parameters.text(name, default), self.now)

    def without_empty_items(self, body: Json) -> Json:
        if self._omits_empty_items and body.get("Items") == []:
            del body["Items"]
        return body

    def unused(self, *names: str) -> Fields[Any]:
        """Fields with nothing to say, which some servers write as ``null``."""
        return dict.fromkeys(names, lambda _: None) if self.behaviour.null_unused_fields else {}

    def check_cap(self, name: str, count: int) -> int:
        if count > (cap := self.behaviour.max_items):
            raise ApiError(400, f"Parameter '{name}' is greater than the maximum allowed ({cap}).")
        return count

    def check_stream_cap(self, name: str, count: int) -> None:
        """Check a number of results for each stream."""
        streams = len(set(self.parameters.all("webId"))) if self.behaviour.cap_counts_all_streams else 1
        self.check_cap(f"{name} * streams" if streams > 1 else name, count * max(1, streams))

    def max_count(self) -> int:
        default = min(1000, self.behaviour.max_items)
        return self.check_cap("maxCount", self.parameters.number("maxCount", default, least=1))

    def failing_index(self, count: int) -> int | None:
        """Which of ``count`` items an injected fault spoils."""
        return count // 2 if self._fail_one_item else None

    def one(self, fields: Fields[_T], item: _T) -> Reply:
        return Reply(self.selection.builder(fields)(item), items=1)

    def many(self, fields: Fields[_T], items: Sequence[_T], links: Callable[[], Json] = dict) -> Reply:
        build = self.selection.below("Items").builder(fields)
        return self.collection([build(item) for item in items], links)

    def collection(self, items: list[Json], links: Callable[[], Json] = dict) -> Reply:
        """Wrap items that the selection has already been applied to."""
        build = self.selection.builder({"Links": lambda _: links()}, Items=lambda _: items)
        return Reply(self.without_empty_items(build(None)), items=len(items))
