"""Read a query string as PI Web API does: names and enumerations ignore case."""

import re
from collections.abc import Callable
from fnmatch import translate

from airflow_provider_patterncache.simulator.af import times
from airflow_provider_patterncache.simulator.api.messages import ApiError

_RELATIVE_TIME = re.compile(r"\*(?:([+-]\d{1,9}(?:\.\d+)?)([smhd]))?")
_UNITS = {"s": times.SECOND, "m": times.MINUTE, "h": times.HOUR, "d": times.DAY}


class Parameters:
    def __init__(self, query: dict[str, list[str]]) -> None:
        self._values: dict[str, list[str]] = {}
        for name, values in query.items():
            self._values.setdefault(name.lower(), []).extend(values)

    def all(self, name: str) -> list[str]:
        return self._values.get(name.lower(), [])

    def text(self, name: str, default: str = "") -> str:
        return next(iter(self.all(name)), "") or default

    def required(self, name: str) -> str:
        if not (text := self.text(name)):
            raise ApiError(400, f"The parameter '{name}' is required.")
        return text

    def choice(self, name: str, *options: str) -> str:
        """One of ``options`` as spelt there. The first is the default."""
        return self._option(name, self.text(name, options[0]), options)

    def choices(self, name: str, *options: str, separator: str = ",") -> list[str]:
        """Like ``choice``, for a parameter that is repeated or holds a list."""
        texts = [part.strip() for text in self.all(name) for part in text.split(separator) if part]
        return [self._option(name, text, options) for text in texts or options[:1]]

    def flag(self, name: str) -> bool:
        return self.choice(name, "false", "true") == "true"

    def number(self, name: str, default: int, least: int) -> int:
        text = self.text(name, str(default))
        if not re.fullmatch(r"[0-9]{1,10}", text) or int(text) < least:
            raise self.invalid(name, text)
        return int(text)

    def time(self, name: str, text: str, now: int) -> int:
        """An ISO time with a zone, ``*`` for now, or an offset from now such as ``*-8h``."""
        if relative := _RELATIVE_TIME.fullmatch(text):
            return now + (int(float(relative[1]) * _UNITS[relative[2]]) if relative[1] else 0)
        try:
            return times.to_ticks(text)
        except ValueError:
            raise self.invalid(name, text) from None

    def wildcard(self, name: str, fold: Callable[[str], str]) -> Callable[[str], object] | None:
        """A test for a filter such as ``Pump*``, or ``None`` if the filter lets everything through."""
        text = self.text(name, "*")
        if text == "*":
            return None
        # fnmatch has no escape character; it takes a one-member set instead.
        unescaped = re.sub(r"\\(.)", lambda found: f"[{found[1]}]" if found[1] in "*?[" else found[1], text)
        pattern = re.compile(translate(fold(unescaped)))
        return lambda candidate: pattern.match(fold(candidate))

    def refuse(self, *names: str) -> None:
        """Fail on parameters that the real server honours, since ignoring them would give a wrong answer."""
        for name in names:
            if self.text(name):
                raise ApiError(400, f"The simulator does not support the parameter '{name}'.")

    def _option(self, name: str, text: str, options: tuple[str, ...]) -> str:
        for option in options:
            if option.lower() == text.lower():
                return option
        raise self.invalid(name, text)

    def invalid(self, name: str, text: str) -> ApiError:
        return ApiError(400, f"The value '{text}' is not valid for the parameter '{name}'.")
