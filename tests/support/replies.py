"""Replies that the simulator has no switch for."""

import json
from contextlib import contextmanager
from unittest.mock import patch

from airflow_provider_patterncache.piwebapi.transport import Transport


@contextmanager
def editing_replies(edit):
    """Has a function replace any object in the server's replies. It returns something false to leave one alone."""
    send = Transport.send

    def edited(*arguments, **settings):
        answer = send(*arguments, **settings)
        body = json.loads(answer.body, object_hook=lambda found: edit(found) or found)
        return answer._replace(body=json.dumps(body).encode())

    with patch.object(Transport, "send", edited):
        yield
