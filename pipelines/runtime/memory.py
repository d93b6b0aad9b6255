"""Give freed memory back to the system, where the other processes of a run can use it."""

import ctypes

import pyarrow as pa


def give_back() -> None:
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # Only glibc has it, or needs it.
        trim(0)
