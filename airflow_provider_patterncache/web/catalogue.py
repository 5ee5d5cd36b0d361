"""The caches and patterns that one viewer may see."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Annotated

from fastapi import Depends, HTTPException

from airflow_provider_patterncache.caching.state import Status
from airflow_provider_patterncache.caching.status import statuses
from airflow_provider_patterncache.caching.usage import LiveUse, live_uses
from airflow_provider_patterncache.consuming.state import ConsumerStatus
from airflow_provider_patterncache.consuming.status import consumer_statuses
from airflow_provider_patterncache.definitions.loading import Patterns
from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.environment.dags import cache_dags, dag_facts
from airflow_provider_patterncache.environment.resources import AirflowResources
from airflow_provider_patterncache.environment.settings import configured_patterns
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.store.bookmarks import Subscription
from airflow_provider_patterncache.store.roster import Consumer
from airflow_provider_patterncache.web.access import CurrentViewer


class Catalogue:
    def __init__(self, viewer: CurrentViewer) -> None:
        self.viewer = viewer
        self.resources = AirflowResources()

    @cached_property
    def _defined(self) -> Patterns | None:
        return _definitions()

    @cached_property
    def _all(self) -> list[Status]:
        return statuses(self.resources, self._defined, cache_dags)

    @cached_property
    def caches(self) -> list[Status]:
        return list(filter(self.viewer.may_see, self._all))

    def cache(self, name: str) -> Status:
        for cache in self.caches:
            if cache.name == name:
                return cache
        # The same answer either way, so that it does not tell which names exist.
        raise HTTPException(403, "There is no such cache, or you may not read its DAG.")

    def consumers(self, wanted: Callable[[Consumer], bool] = lambda _: True) -> list[ConsumerStatus]:
        def is_shown(consumer: Consumer) -> bool:
            return wanted(consumer) and self._may_see_reader(consumer.pattern, consumer.dag_id)

        return consumer_statuses(self.resources.store, self._defined, dag_facts, wanted=is_shown)

    def consumer(self, subject: str, name: str) -> ConsumerStatus:
        for status in self.consumers(lambda each: (each.subject, each.name) == (subject, name)):
            return status
        raise HTTPException(403, "There is no such consumer, or you may not read its DAG.")

    @cached_property
    def bookmarks(self) -> list[Subscription]:
        found = self.resources.store.bookmarks.subscriptions()
        return [each for each in found if self._may_see_reader(each.pattern, each.dag_id)]

    def _may_see_reader(self, pattern: str, dag_id: str | None) -> bool:
        """By the right to its DAG or, if it has none, to that of its cache."""
        if dag_id is None:
            dag_id = next((cache.declared.dag_id for cache in self._all if cache.name == pattern), None)
        return self.viewer.may_read(dag_id)

    @cached_property
    def live(self) -> list[LiveUse]:
        return live_uses(self.resources, self.viewer.may_read)

    @cached_property
    def uncached(self) -> dict[str, Pattern]:
        """Those that the viewer's DAGs resolve live, and those that are defined but as yet unused."""
        defined: Mapping[str, object] = (self._defined or {}) if self.viewer.may_read(None) else {}
        found = {use.pattern.name: use.pattern for use in self.live}
        found |= {name: pattern for name, pattern in defined.items() if isinstance(pattern, Pattern)}
        cached = {cache.name for cache in self._all}
        return {name: found[name] for name in sorted(found) if name not in cached}


CurrentCatalogue = Annotated[Catalogue, Depends()]


def _definitions() -> Patterns | None:
    """An API server often has no DAG files, and then the DAGs' own copies of the definitions serve."""
    try:
        return configured_patterns()
    except ConfigurationError:
        return None
