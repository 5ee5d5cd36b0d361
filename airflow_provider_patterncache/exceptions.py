"""Every error that the provider raises on purpose."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import ClassVar, NamedTuple


class Cause(StrEnum):
    """Why a build failed. The values are stored with the build."""

    UNREACHABLE = "endpoint unreachable"
    LOGIN_REFUSED = "login refused"
    MISCONFIGURED = "misconfigured"
    UNRESOLVABLE = "pattern no longer resolves"
    UNSETTLED = "hierarchy kept changing"
    VISIBILITY_LOST = "visibility lost"
    OVER_CAPACITY = "over capacity"
    STORE = "store full or unreachable"
    ABANDONED = "abandoned"
    UNEXPECTED = "unexpected error"


class RunCause(StrEnum):
    """Why a consumer's run or one of its matches failed, where no ``Cause`` says it. The values are stored."""

    STREAM = "stream unreadable"
    FUNCTION = "function failed"
    BUSY = "held by another run"
    TABLE = "table not written"
    NO_BUILD = "no build to read"


class PatternCacheError(Exception):
    """The root of the provider's errors."""

    cause: ClassVar[Cause] = Cause.UNEXPECTED
    permanent: ClassVar[bool] = True
    """Whether trying again, with nothing else changed, would fail the same way."""


class Problem(NamedTuple):
    """One mistake in a definitions file."""

    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class DefinitionError(PatternCacheError, ValueError):
    """A definitions file has mistakes."""

    cause = Cause.MISCONFIGURED
    words: frozenset[str] | None = None
    """Those in a file that is broken as a whole. The names of its patterns are among them."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class ConfigurationError(PatternCacheError, ValueError):
    """A connection, a setting or an argument cannot be used."""

    cause = Cause.MISCONFIGURED


class NoConnectionError(ConfigurationError):
    """Airflow gave no such connection. It says the same when its API server or secrets backend is down."""

    permanent = False


class UnknownNameError(PatternCacheError, KeyError):
    """No pattern or role has that name."""

    cause = Cause.MISCONFIGURED

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would quote the message


class RequestError(PatternCacheError):
    """PI Web API refused a request. ``status`` is the HTTP status, where there was one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class LoginRefusedError(RequestError):
    """PI Web API answered 401 or 403."""

    cause = Cause.LOGIN_REFUSED


class EndpointError(RequestError):
    """The address is not a PI Web API that can be used: a bad certificate or a redirect."""

    cause = Cause.UNREACHABLE


class UnavailableError(RequestError):
    """A request failed in a way that may pass: no answer, 429, 5xx or a broken reply."""

    cause = Cause.UNREACHABLE
    permanent = False

    def __init__(self, message: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(message, status)
        self.retry_after = retry_after


class HierarchyChangedError(PatternCacheError):
    """AF changed while it was being read."""

    cause = Cause.UNSETTLED
    permanent = False


class ResolutionError(PatternCacheError):
    """The pattern does not fit what is in AF."""

    cause = Cause.UNRESOLVABLE


class NoMatchesError(ResolutionError):
    """Nothing matched, and the pattern does not say ``allow_empty``."""

    cause = Cause.VISIBILITY_LOST


class TooManyMatchesError(PatternCacheError):
    """There are more matches than a stated limit allows."""

    cause = Cause.OVER_CAPACITY


class RemovalGuardError(PatternCacheError):
    """A build would remove too much, and was held back."""

    cause = Cause.VISIBILITY_LOST


class BuildOvertakenError(PatternCacheError):
    """A build that started later has been published, so this one never will be."""


class NoBuildError(PatternCacheError):
    """There is no build that may be served."""


class BuildPurgedError(NoBuildError):
    """The build's matches are no longer in the store."""


class BookmarkError(PatternCacheError):
    """A consumer's place in the change feed has expired, or was moved by someone else."""


class MatchesFailedError(PatternCacheError):
    """Some matches were not processed, and keep their watermarks. ``failures`` has the reasons by key."""

    permanent = False

    def __init__(
        self, failures: Mapping[str, str], outcome: str = "failed and will be tried again from the same time"
    ) -> None:
        self.failures, self._outcome = dict(failures), outcome
        super().__init__(self.failures)

    def __str__(self) -> str:
        lines = [f"{key}: {reason}" for key, reason in list(self.failures.items())[:20]]
        if more := len(self.failures) - len(lines):
            lines.append(f"and {more:,} more")
        return "\n  ".join([f"{len(self.failures):,} {self._outcome}:", *lines])


class ExportError(PatternCacheError):
    """The destination could not be written. What was there before is still there."""

    permanent = False


class StoreError(PatternCacheError):
    """The store is full, locked or out of reach."""

    cause = Cause.STORE
    permanent = False


class LockLostError(StoreError):
    """A lock could not be renewed in time, so another process may hold it now."""


class StoreVersionError(StoreError):
    """The store's format is not the one that this release uses."""

    permanent = True


class DamagedBuildError(StoreError):
    """Part of a build is missing or fails its checksum."""

    permanent = True
