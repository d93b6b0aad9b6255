"""Spread jobs over the cores, one thread a process, and follow their progress."""

import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, wait
from contextlib import contextmanager
from multiprocessing import resource_tracker
from multiprocessing.util import Finalize
from pathlib import Path
from typing import TypeVar

import loky
import numpy as np

from pipelines.runtime.mapped import by_name
from pipelines.runtime.memory import give_back
from pipelines.runtime.progress import Progress, portion

T = TypeVar("T")

# Small models run many times slower when threads compete for a busy machine.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Batches of many shapes would otherwise leave gigabytes in PyTorch's caches and glibc's heaps.
_FRUGAL = {
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_THRESHOLD_": "4000000",
    "LRU_CACHE_CAPACITY": "8",
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "8",
}


def run_jobs(jobs: Sequence[Callable[[Progress], T]], progress: Progress) -> list[T]:
    """Each job is called with its own progress. Workers stay warm for the next call."""
    workers = loky.get_reusable_executor(
        loky.cpu_count(),
        timeout=30,
        job_reducers={np.memmap: by_name},
        env=_ONE_THREAD | _FRUGAL,
        initializer=_serve,
        initargs=(os.getpid(),),
    )
    # A process that Dagster started waits for its children as it exits, and so for their timeout.
    Finalize(workers, workers.shutdown, exitpriority=100)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder) / "fractions"
        fractions = np.memmap(path, np.float64, "w+", shape=len(jobs))
        try:
            with _interrupts_held():
                futures = [workers.submit(_run, job, path, index) for index, job in enumerate(jobs)]
            while wait(futures, timeout=0.2, return_when=FIRST_EXCEPTION).not_done:
                progress(float(fractions.mean()))
                for future in futures:
                    if future.done():
                        future.result()  # Raises what the job raised.
            return [future.result() for future in futures]
        except BaseException:
            workers.shutdown(kill_workers=True)
            raise


def run_in_turn(jobs: Sequence[Callable[[Progress], T]], progress: Progress) -> list[T]:
    """The same in this process, for jobs that cannot leave it."""
    return [job(portion(progress, index, 1, len(jobs))) for index, job in enumerate(jobs)]


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A worker that this thread starts meanwhile never hears Ctrl-C, even while it loads."""
    resource_tracker.ensure_running()  # Starting it would let the signal through again.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _run(job: Callable[[Progress], T], path: Path, index: int) -> T:
    fraction = np.memmap(path, np.float64, "r+")[index : index + 1]
    result = job(fraction.fill)
    fraction.fill(1.0)
    give_back()
    return result


def _serve(parent: int) -> None:
    """End with the parent, even if it is killed outright."""

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
