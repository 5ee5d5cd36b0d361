"""Work in a process of its own, which a test can kill."""

import multiprocessing
import os
import signal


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
