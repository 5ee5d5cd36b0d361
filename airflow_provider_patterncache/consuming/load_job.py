"""A load as a consumer's job."""

from __future__ import annotations

from collections.abc import Callable

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.definitions.consumer import ConsumerSettings
from airflow_provider_patterncache.definitions.frames import TimeFramePattern
from airflow_provider_patterncache.definitions.job import Job
from airflow_provider_patterncache.definitions.load import Load
from airflow_provider_patterncache.definitions.pattern import DAG_PREFIX, Definition
from airflow_provider_patterncache.exceptions import ConfigurationError, UnknownNameError

OWNER = "a load"


class LoadJob(Job):
    load: Load

    @classmethod
    def named(cls, definition: Definition, name: str, find: Callable[[str], Definition]) -> LoadJob:
        """:param find: Gives the definition with a name, for the load's ``frames``."""
        if name not in definition.loads:
            raise UnknownNameError(f"pattern '{definition.name}' has no load '{name}'{suggest(name, definition.loads)}")
        load = definition.loads[name]
        settings = {setting: getattr(load, setting) for setting in ConsumerSettings.model_fields}
        frames = _frames(definition, load.frames, find) if load.frames else None
        return cls.of(definition, **settings, frames=frames, consumer=name, per="chunk", load=load)

    @property
    def follows_frames(self) -> bool:
        """Its rows are frames, so they must change and go with them."""
        return self.pattern is None or self.takes_whole_frames

    @property
    def leaves_out_dead_streams(self) -> bool:
        return self.look_back is not None  # or they could never be filled in


def load_dag_id(definition: Definition, load: str) -> str:
    return f"{DAG_PREFIX}{definition.name}__{load}"


def _frames(definition: Definition, name: str, find: Callable[[str], Definition]) -> TimeFramePattern:
    try:  # where both are on several databases, each plant's matches go with its own frames
        frames = find(f"{name}__{definition.label}" if definition.label else name)
    except UnknownNameError:
        frames = find(name)
    if not isinstance(frames, TimeFramePattern):
        raise ConfigurationError(f"'{name}' selects assets, where a load's 'frames' needs a time frame pattern")
    return frames
