"""Keeping scheduled runs from trying a refused password until the account is locked."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from airflow_provider_patterncache.basics.wording import timestamp
from airflow_provider_patterncache.caching.origins import is_by_hand
from airflow_provider_patterncache.exceptions import LoginRefusedError, StoreError
from airflow_provider_patterncache.piwebapi.endpoint import Endpoint
from airflow_provider_patterncache.resources import Resources

PAUSE = timedelta(hours=1)
"""Longer than a domain usually counts wrong passwords for."""


@contextmanager
def sparing_the_account(resources: Resources, conn_id: str) -> Iterator[None]:
    """
    Wrap work that logs in. A run that someone starts by hand always tries, and ends the pause if it gets in.

    :raises LoginRefusedError: at once, if this very login was refused a short while ago.
    """
    endpoint = resources.endpoint(conn_id)
    if not endpoint.password.get_secret_value():
        yield
        return
    lock = resources.store.lock(f"login {endpoint.identity}")
    refusal = lock.left_behind()
    if refusal and not is_by_hand(resources.origin) and refusal.note == _mark(endpoint):
        raise LoginRefusedError(
            f"the login was refused earlier. So that the account is not locked, scheduled runs will not try "
            f"connection '{conn_id}' again before {timestamp(refusal.until)}, unless it is edited or works in a run "
            "that you trigger"
        )
    try:
        yield
    except LoginRefusedError as error:
        if error.status != 403:  # with that, the password was right
            with suppress(StoreError):
                lock.leave(_mark(endpoint), PAUSE)
        raise
    if refusal and refusal.note == _mark(endpoint):
        lock.clear()


def _mark(endpoint: Endpoint) -> str:
    """Changes with the connection. It is slow to compute and too short to tell which password made it."""
    settings = endpoint.model_dump_json(include={"url", "login", "auth", "keytab", "token_url", "scope", "delegate"})
    password = endpoint.password.get_secret_value().encode()
    return hashlib.scrypt(password, salt=settings.encode(), n=2**14, r=8, p=1, dklen=2).hex()
