"""What all of this provider's tasks do alike."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseOperator, conf
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException, AirflowTaskTimeout

from airflow_provider_patterncache.exceptions import BuildOvertakenError, PatternCacheError
from airflow_provider_patterncache.hooks.patterncache import PatternCacheHook

if TYPE_CHECKING:
    from airflow.sdk import Context

    from airflow_provider_patterncache.resources import Resources


class TaskStopped(BaseException):
    """Airflow asked the task to stop. Not an ``Exception``, so that nothing takes it for one match's failure."""


@contextmanager
def airflow_errors() -> Iterator[None]:
    """Errors that a retry cannot mend fail the task at once, so a refused login is not tried again."""
    try:
        yield
    except BuildOvertakenError as error:
        raise AirflowSkipException(str(error)) from error
    except PatternCacheError as error:
        if error.permanent:
            raise AirflowFailException(str(error)) from error
        raise


class PatternCacheOperator(BaseOperator):
    ui_color = "#dbeafe"

    def execute(self, context: Context) -> Any:
        self._show_links(context.get("ti"))
        with airflow_errors():
            return self.work(PatternCacheHook().get_conn(), context)

    def work(self, resources: Resources, context: Context) -> Any:
        raise NotImplementedError

    def on_kill(self) -> None:
        # Unwinding records the cause, and writes the watermarks of what is done. A timeout has unwound already.
        if not isinstance(sys.exception(), AirflowTaskTimeout):
            raise TaskStopped("Airflow asked the task to stop")

    def _show_links(self, task: Any) -> None:
        """Airflow itself stores them only once the task has ended, and reads them past any other XCom backend."""
        if task and str(conf.get("core", "xcom_backend")).endswith(".BaseXCom"):
            for link in self.operator_extra_links:
                task.xcom_push(link.xcom_key, link.get_link(self, ti_key=task))
