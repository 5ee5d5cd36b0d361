"""Marking a range of time to be delivered again."""

from __future__ import annotations

from collections.abc import Mapping

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.caching.read import lookup
from airflow_provider_patterncache.definitions.frames import TimeFramePattern
from airflow_provider_patterncache.definitions.job import watermark_subject
from airflow_provider_patterncache.definitions.pattern import Definition
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.planning.spans import Span
from airflow_provider_patterncache.resources import Resources
from airflow_provider_patterncache.store.consumer import ConsumerStore


def consumer_state(resources: Resources, pattern: Definition, name: str, frames: Definition | None) -> ConsumerStore:
    of_frames = frames is not None or isinstance(pattern, TimeFramePattern)
    return resources.store.consumer(watermark_subject(pattern, frames), name, of_frames=of_frames)


def require_consumer(resources: Resources, pattern: Definition, name: str, frames: Definition | None) -> ConsumerStore:
    """:raises ConfigurationError: it has never run."""
    subject = watermark_subject(pattern, frames)
    known = resources.store.consumer_names(subject)
    if name not in known:
        raise ConfigurationError(f"'{subject}' has no consumer '{name}'{suggest(name, known)}")
    return consumer_state(resources, pattern, name, frames)


def replay(
    resources: Resources,
    pattern: Definition,
    consumer: str,
    frames: Definition | None,
    span: Span,
    criteria: Mapping[str, object],
) -> int:
    """Returns for how many matches it was marked."""
    state, keys = require_consumer(resources, pattern, consumer, frames), None
    if criteria:
        keys = [match.key for match in lookup(resources, pattern.require_assets(), "auto", criteria)]
        if not keys:
            raise ConfigurationError(
                f"no match of '{pattern.name}' has {', '.join(f'{k}={v}' for k, v in criteria.items())}"
            )
    return state.enrolment.replay(span, keys)
