"""Work on several batches at once. NumPy, Arrow and LightGBM let other threads run meanwhile."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
N_THREADS = min(4, os.cpu_count() or 1)


def in_threads(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `map`. Unlike an executor's, it holds only a few items and results at a time."""
    with ThreadPoolExecutor(N_THREADS) as threads:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(threads.submit(function, item))
            if len(pending) > N_THREADS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
