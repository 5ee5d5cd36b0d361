"""Waiting for a build in the triggerer."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from datetime import timedelta
from typing import Any

from airflow.triggers.base import BaseTrigger, TriggerEvent

from airflow_provider_patterncache.definitions.pattern import Pattern
from airflow_provider_patterncache.exceptions import PatternCacheError
from airflow_provider_patterncache.hooks.patterncache import PatternCacheHook


class CachedMatchesTrigger(BaseTrigger):
    """Fires when the sensor should look again: its build is there, or something is wrong for good."""

    def __init__(self, definition: str, max_age: float | None, min_matches: int, poke_interval: float) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.definition, self.max_age = definition, max_age
        self.min_matches, self.poke_interval = min_matches, poke_interval

    def serialize(self) -> tuple[str, dict[str, Any]]:
        arguments = {name: getattr(self, name) for name in ("definition", "max_age", "min_matches", "poke_interval")}
        return f"{__name__}.CachedMatchesTrigger", arguments

    async def run(self) -> AsyncIterator[TriggerEvent]:
        try:
            while not await asyncio.to_thread(self._is_ready):
                await asyncio.sleep(self.poke_interval)
        except PatternCacheError as error:
            yield TriggerEvent({"error": str(error)})
        else:
            yield TriggerEvent({})

    def _is_ready(self) -> bool:
        from airflow_provider_patterncache.caching.serving import awaited_build

        pattern = Pattern.model_validate_json(self.definition)
        max_age = timedelta(seconds=self.max_age) if self.max_age else None
        try:
            return not isinstance(awaited_build(PatternCacheHook().get_conn(), pattern, max_age, self.min_matches), str)
        except PatternCacheError as error:
            if error.permanent:
                raise
            self.log.warning("still waiting, though %s", error)
            return False
