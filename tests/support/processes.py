"""Work in a process of its own, which a test can kill."""

import multiprocessing
import os
import signal
import threading

import sqlalchemy as sa


def in_process(work):
    """A fork, so that it starts at once and has the test's settings."""
    process = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    process.start()
    return process


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def run_until_killed(work):
    process = in_process(work)
    process.join(60)
    assert process.exitcode == -signal.SIGKILL


def after_each_statement(store, function):
    """Call it with the text of each SQL statement that this process runs, before that is committed."""
    sa.event.listen(store.sql.engine, "after_cursor_execute", lambda _, __, text, *___: function(text))


def lock_tried(store):
    """An event that is set once this process has tried to take a lock."""
    tried = threading.Event()
    after_each_statement(store, lambda text: text.startswith("INSERT INTO patterncache_locks") and tried.set())
    return tried
