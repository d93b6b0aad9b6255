"""Give freed memory back to the system, or keep it at hand."""

import ctypes
import gc
import resource
import sys
from functools import cache

import pyarrow as pa

from pipelines.runtime.mapped import release_pages

_LARGE = 1.5e9 if sys.platform == "darwin" else 1.5e6  # Bytes there, and kilobytes on Linux.


def give_back() -> None:
    """So that the next step, or another process of the run, can use it."""
    # Dagster leaves a step's value in a cycle. Only a large one repays a collection's time.
    if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > _LARGE:
        gc.collect()
    release_unused()


def release_unused() -> None:
    release_pages()
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # Only glibc has it, or needs it.
        trim(0)


@cache
def reuse_blocks() -> None:
    """Once glibc has freed a block of this size, it keeps smaller ones for the next to use.

    Otherwise the system would clear fresh pages for each block of a file, in a fifth of the time
    that reading it takes.
    """
    bytes(31 * 2**20)
