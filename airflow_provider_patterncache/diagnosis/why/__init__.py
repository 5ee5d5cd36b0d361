"""The answer to "why is my asset missing?"."""

from airflow_provider_patterncache.diagnosis.why.answer import Answer, why
from airflow_provider_patterncache.diagnosis.why.subject import AmbiguousNameError

__all__ = ["AmbiguousNameError", "Answer", "why"]
