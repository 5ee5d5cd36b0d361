"""Waiting for a cache, and handing its build to later tasks."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseSensorOperator, PokeReturnValue, conf
from airflow.sdk.exceptions import AirflowFailException, AirflowSensorTimeout, AirflowSkipException

from airflow_provider_patterncache.basics import clock
from airflow_provider_patterncache.basics.times import parse_duration
from airflow_provider_patterncache.environment.settings import find_pattern, map_limit
from airflow_provider_patterncache.exceptions import ConfigurationError, PatternCacheError, TooManyMatchesError
from airflow_provider_patterncache.hooks.patterncache import PatternCacheHook, PatternLike
from airflow_provider_patterncache.operators.base import airflow_errors

if TYPE_CHECKING:
    from airflow.sdk import Context


class CachedMatchesSensor(BaseSensorOperator):
    """
    Waits for a build of the current definition, and returns a reference that pins it for 24 hours.

    ``PatternCacheHook.matches(reference)`` then reads that very build.

    :param pattern: A pattern, or its name in ``[patterncache] definitions`` (templated).
    :param max_age: Wait for a build no older than this, such as ``"2 hours"`` (templated).
    :param min_matches: Wait for a build with at least this many matches.
    :param return_rows: Return the flat rows instead, ready for ``.expand()``.
    :param max_rows: The most rows to put in XCom. By default ``[core] max_map_length``.
    :param deferrable: Wait in the triggerer. By default ``[operators] default_deferrable``.
    """

    template_fields: Sequence[str] = ("pattern", "max_age")

    def __init__(
        self,
        *,
        pattern: PatternLike,
        max_age: timedelta | str | None = None,
        min_matches: int = 0,
        return_rows: bool = False,
        max_rows: int | None = None,
        deferrable: bool = conf.getboolean("operators", "default_deferrable", fallback=False),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.pattern, self.max_age, self.min_matches = pattern, max_age, min_matches
        self.return_rows, self.max_rows = return_rows, max_rows
        self.deferrable = deferrable

    def poke(self, context: Context) -> PokeReturnValue:
        from airflow_provider_patterncache.caching.serving import pin_awaited

        hook = PatternCacheHook()
        with airflow_errors():
            pattern = find_pattern(self.pattern)
            build = pin_awaited(hook.get_conn(), pattern, self._max_age(), self.min_matches)
            if isinstance(build, str):
                self.log.info("waiting for pattern [%s]: %s", pattern.name, build)
                return PokeReturnValue(False)
            if not self.return_rows:
                return PokeReturnValue(True, build.reference)
            if build.matches > (limit := self.max_rows or map_limit()):
                raise TooManyMatchesError(
                    f"'{pattern.name}' has {build.matches:,} matches, and XCom takes {limit:,} rows here. Read them "
                    "from the store instead: drop return_rows and pass this task's output to "
                    "PatternCacheHook().matches(), or use for_each_match"
                )
            return PokeReturnValue(True, list(hook.matches(build.reference).rows()))

    def execute(self, context: Context) -> Any:
        if not self.deferrable:
            return super().execute(context)
        return self.look(context, (clock.now() + timedelta(seconds=self.timeout)).isoformat())

    def look(self, context: Context, deadline: str, event: dict[str, str] | None = None) -> Any:
        """Poke once, and defer if that is not enough. The trigger resumes here."""
        try:
            return self._poke_or_defer(context, deadline, event)
        except Exception as error:
            # As BaseSensorOperator does while it polls.
            if self.never_fail or (self.soft_fail and isinstance(error, AirflowFailException | AirflowSensorTimeout)):
                raise AirflowSkipException(str(error)) from error
            raise

    def _poke_or_defer(self, context: Context, deadline: str, event: dict[str, str] | None) -> Any:
        from airflow_provider_patterncache.triggers.cached_matches import CachedMatchesTrigger

        if event and "error" in event:
            raise AirflowFailException(event["error"])
        try:
            if found := self.poke(context):
                return found.xcom_value
        except PatternCacheError as error:
            if not self.silent_fail:
                raise
            self.log.warning("still waiting, though %s", error)
        if (left := datetime.fromisoformat(deadline) - clock.now()) <= timedelta(0):
            raise AirflowSensorTimeout(f"no such build came within {self.timeout:g} seconds")
        max_age = self._max_age()
        definition, seconds = find_pattern(self.pattern).to_json(), max_age.total_seconds() if max_age else None
        trigger = CachedMatchesTrigger(definition, seconds, self.min_matches, self.poke_interval)
        return self.defer(trigger=trigger, method_name="look", kwargs={"deadline": deadline}, timeout=left)

    def _max_age(self) -> timedelta | None:
        try:
            return None if self.max_age is None else parse_duration(self.max_age)
        except ValueError as error:
            raise ConfigurationError(f"max_age: {error}") from None
