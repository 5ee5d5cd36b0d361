"""A consumer's function, called with the arguments that its signature asks for."""

from __future__ import annotations

import inspect
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Mapping
from typing import Any

from airflow_provider_patterncache.basics.wording import suggest
from airflow_provider_patterncache.exceptions import ConfigurationError
from airflow_provider_patterncache.planning.window import Window
from airflow_provider_patterncache.values.values import Values

_OFFERED: dict[str, dict[str, Callable[[list[Window], Values | None], object]]] = {
    "match": {
        "match": lambda windows, values: windows[0].match,
        "frame": lambda windows, values: windows[0].frame,
        "window": lambda windows, values: windows[0],
        "values": lambda windows, values: values,
    },
    "chunk": {
        "matches": lambda windows, values: [window.match for window in windows],
        "windows": lambda windows, values: list(windows),
        "values": lambda windows, values: values,
    },
}


class LazyFunctionError(ConfigurationError):
    """Ends the run, where the function's own errors fail only their match."""


class ConsumerFunction:
    """
    ``extras`` are further arguments, of which it gets those that it names.

    :param fails_as_a_whole: An error ends the task, as it would be the same for every match.
    :raises ConfigurationError: it needs an argument that nothing supplies.
    """

    def __init__(
        self, function: Callable[..., object], per: str, extras: Mapping[str, Any], *, fails_as_a_whole: bool = False
    ) -> None:
        self._function, self.fails_as_a_whole = function, fails_as_a_whole
        parameters, offered = inspect.signature(function).parameters, _OFFERED[per]
        for name, parameter in parameters.items():
            variadic = parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
            if not variadic and parameter.default is parameter.empty and name not in (*offered, *extras):
                raise ConfigurationError(f"nothing is passed for '{name}' with per='{per}'{suggest(name, offered)}")
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        self._wanted = [(name, offered[name]) for name in offered if name in parameters]
        self._extras = {name: extras[name] for name in extras if takes_any or name in parameters}
        self.wants_values = "values" in parameters

    def __call__(self, windows: list[Window], values: Values | None) -> None:
        arguments = self._extras.copy()
        for name, argument in self._wanted:
            arguments[name] = argument(windows, values)
        result = self._function(**arguments)
        if result is not None and isinstance(result, Coroutine | Generator | AsyncGenerator):
            getattr(result, "close", list)()  # none of its work has been done
            raise LazyFunctionError("the function must do its work when called: no 'async def' and no 'yield'")
