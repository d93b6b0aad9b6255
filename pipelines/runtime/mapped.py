"""Arrays that stay in a file. A process holds only the part that it is working on."""

import mmap
import tempfile
import threading
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np
from numpy.typing import DTypeLike

LARGE = 2**26
"""In bytes. A smaller array is simply held in memory."""
_ROWS_AT_ONCE = 2**15
_MAPS, _LOCK = WeakSet[mmap.mmap](), threading.Lock()


def filled(
    shape: tuple[int, ...], value: float, dtype: DTypeLike, folder: Path | None
) -> np.ndarray:
    """As `np.full`. A large one is in a file in `folder`, which has no name and goes with it."""
    if folder is None or np.prod(shape) * np.dtype(dtype).itemsize < LARGE:
        return np.full(shape, value, dtype)
    with tempfile.TemporaryFile(dir=folder) as file:
        # Written out, since a full disk would kill a process that wrote through the map.
        for rows in row_slices(shape[0]):
            file.write(np.full((rows.stop - rows.start, *shape[1:]), value, dtype).data)
        file.flush()
        return _noted(np.memmap(file, dtype, "r+", shape=shape))


def write_array(array: np.ndarray, path: Path) -> None:
    """As `np.save`."""
    write_rows(len(array), (array[rows] for rows in row_slices(len(array))), path)


def write_rows(n_rows: int, parts: Iterator[np.ndarray], path: Path) -> None:
    """Save the array that these parts make, one after the other."""
    first = next(parts)
    header = {"descr": first.dtype.str, "fortran_order": False, "shape": (n_rows, *first.shape[1:])}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for part in chain([first], parts):
            file.write(np.ascontiguousarray(part, first.dtype).data)


def read_array(path: Path | str) -> np.ndarray:
    """A large one cannot be changed."""
    return _noted(np.load(path, "r")) if Path(path).stat().st_size >= LARGE else np.load(path)


def rows_from(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """As `table[rows]`."""
    if not isinstance(table, np.memmap):
        return table[rows]
    found, flat = np.empty((rows.size, *table.shape[1:]), table.dtype), rows.ravel()
    for some in row_slices(rows.size):
        found[some] = table[flat[some]]
    return found.reshape(*rows.shape, *table.shape[1:])


def row_slices(n_rows: int) -> Iterator[slice]:
    """For a pass over a table. What each slice has read of a file is let go before the next."""
    for first in range(0, n_rows, _ROWS_AT_ONCE):
        yield slice(first, min(first + _ROWS_AT_ONCE, n_rows))
        release_pages()


def release_pages() -> None:
    """They stay in the system's cache while there is room, so reading them again is cheap."""
    with _LOCK:
        maps = list(_MAPS)
    for each in maps:
        each.madvise(mmap.MADV_DONTNEED)


def by_name(array: np.memmap) -> tuple[Any, ...]:
    """Pickle a file's array as its path, so that a worker gets no copy of it."""
    if isinstance(array.base, mmap.mmap) and array.mode == "r":
        return read_array, (str(array.filename),)
    return np.asarray(array).__reduce__()  # type: ignore[return-value]


def _noted(array: np.memmap) -> np.memmap:
    assert isinstance(array.base, mmap.mmap)
    with _LOCK:
        _MAPS.add(array.base)
    return array
