"""Work that waits on the network, a few pieces at a time."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def ordered_map(work: Callable[[T], R], items: Iterable[T], width: int) -> Generator[R, None, None]:
    """Like ``Executor.map``, but never more than ``width`` items ahead, so ``items`` may be endless."""
    items = iter(items)
    pool = ThreadPoolExecutor(width, thread_name_prefix="patterncache")
    try:
        pending = deque(pool.submit(work, item) for item in islice(items, width))
        while pending:
            result = pending.popleft().result()
            pending.extend(pool.submit(work, item) for item in islice(items, 1))
            yield result
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
