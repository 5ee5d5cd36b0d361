"""The ways of reading a stream."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from airflow_provider_patterncache.basics.times import describe_duration, parse_duration
from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.definitions.cache import Zone
from airflow_provider_patterncache.definitions.fields import Duration, Mistakes, Model, one_or_many

_DAY = timedelta(days=1)

Measure = Literal["average", "minimum", "maximum", "range", "stddev", "count", "total"]


def _fits_a_day(step: timedelta) -> timedelta:
    if step.microseconds or (_DAY % step and step % _DAY):
        raise ValueError(
            f"steps start at each midnight, and {describe_duration(step)} does not fit: "
            "give whole seconds that divide a day, such as '10 minutes', or whole days"
        )
    return step


def _time_unit(typed: object) -> timedelta:
    return parse_duration(f"1 {typed}" if isinstance(typed, str) and typed.strip().isalpha() else typed)


Step = Annotated[Duration, AfterValidator(_fits_a_day)]
TimeUnit = Annotated[Duration, BeforeValidator(_time_unit, json_schema_input_type=str)]
Measures = Annotated[
    tuple[Measure, ...],
    BeforeValidator(one_or_many, json_schema_input_type=Measure | list[Measure]),
    AfterValidator(lambda measures: tuple(dict.fromkeys(measures))),
]


class _Way(Model):
    def __init__(self, *in_order: Any, **by_name: Any) -> None:
        names = [name for name in type(self).model_fields if name != "kind"]
        if len(in_order) > len(names):
            raise TypeError(f"{type(self).__name__} takes {', '.join(names)}")
        super().__init__(**dict(zip(names, in_order, strict=False)), **by_name)

    @model_serializer(mode="wrap")
    def _with_kind(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Even where defaults are left out, as only the kind tells which class it is."""
        return {"kind": type(self).model_fields["kind"].default, **serialize(self)}


class Recorded(_Way):
    """Every stored value."""

    kind: Literal["recorded"] = "recorded"
    previous: bool = Field(default=False, description="Add the last value before the window.")


class Interpolated(_Way):
    """PI's value at the start of each step."""

    kind: Literal["interpolated"] = "interpolated"
    step: Step = Field(description="Such as '10 minutes' or '1 day'.")
    timezone: Zone = Field(default="UTC", description="The steps start at midnight in this zone.")


class Summary(_Way):
    """PI's own summaries of each step, or with no ``step`` of the whole window or event frame."""

    kind: Literal["summary"] = "summary"
    of: Measures = Field(min_length=1, description="What to work out. 'percent_good' always comes too.")
    step: Step | None = Field(default=None, description="Such as '10 minutes' or '1 day'.")
    timezone: Zone = Field(default="UTC", description="The steps start at midnight in this zone.")
    weighting: Literal["time", "event"] = Field(
        default="time", description="Whether a value counts for as long as it held, or once."
    )
    per: TimeUnit | None = Field(
        default=None, description="For a total: the rate's time unit, such as 'hour'. By default its unit says."
    )

    @model_validator(mode="after")
    def _per_is_used(self) -> Self:
        if self.per and ("total" not in self.of or self.weighting != "time"):
            raise Mistakes({("per",): "'per' is only for a time-weighted 'total'; remove it"})
        return self

    @property
    def measures(self) -> tuple[str, ...]:
        return (*self.of, "percent_good")


class TimeInState(_Way):
    """The seconds spent in each state, per step, or with no ``step`` in the whole window or event frame."""

    kind: Literal["time_in_state"] = "time_in_state"
    step: Step | None = Field(default=None, description="Such as '1 hour' or '1 day'.")
    timezone: Zone = Field(default="UTC", description="The steps start at midnight in this zone.")


Way = Recorded | Interpolated | Summary | TimeInState
_KINDS: dict[str, type[Way]] = {
    "recorded": Recorded,
    "interpolated": Interpolated,
    "summary": Summary,
    "time_in_state": TimeInState,
}


def as_way(typed: object) -> Way:
    """From one of the classes, a mapping with ``kind``, or just the kind."""
    if isinstance(typed, Way):
        return typed
    settings = dict(typed) if isinstance(typed, Mapping) else {"kind": typed}
    if "kind" not in settings and settings.keys() - {"previous"}:
        raise ValueError(f"'kind' is missing{suggest('', _KINDS)}")
    kind = str(settings.get("kind", "recorded"))
    if kind not in _KINDS:
        raise Mistakes({("kind",): f"unknown kind '{kind}'{suggest(kind, _KINDS)}"})
    return _KINDS[kind].model_validate(settings)


Read = Annotated[Way, BeforeValidator(as_way, json_schema_input_type=Way | str)]


def has_no_step(way: Way) -> bool:
    """Whether it gives one result for a whole window, however long that is."""
    return not isinstance(way, Recorded) and way.step is None
