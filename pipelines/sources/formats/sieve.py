"""Drop the CSV lines of other items before they are parsed, which is most of reading MIMIC.

Five chart rows in six are of items that no study uses. A line is dropped here only if it is
plainly a whole row of such an item. Anything doubtful goes on to the parser, which judges it.
"""

from collections.abc import Sequence

import numba
import numpy as np

from pipelines.sources.formats.byte_vectors import WIDTH, copy, count_bits, find

_N_SLOTS = 2**20
_MAX_DIGITS = 18
_QUOTE, _ZERO = ord('"'), ord("0")


class Sieve:
    def __init__(self, separator: str, n_cells: int, position: int, itemids: Sequence[int]) -> None:
        """`position` is the itemid's among a row's `n_cells`."""
        self._layout = ord(separator), n_cells, position
        self._may_be_wanted = np.zeros(_N_SLOTS, bool)  # A false match is harmless.
        self.n_dropped = np.zeros(_N_SLOTS, np.int64)
        """The lines of each itemid."""
        self._may_be_wanted[np.array(itemids) % _N_SLOTS] = True

    def sift(self, block: memoryview, newline: bytes) -> tuple[np.ndarray, np.ndarray]:
        """What is left of a block that starts at the start of a row, and which lines those are."""
        data = np.frombuffer(block, np.uint8)
        kept, is_kept = np.empty_like(data), np.empty(len(data), np.bool_)
        n_bytes, n_lines = _sift(
            data, kept, is_kept, ord(newline), *self._layout, self._may_be_wanted, self.n_dropped
        )
        return kept[:n_bytes], is_kept[:n_lines].copy()


@numba.njit(nogil=True)
def _sift(
    data: np.ndarray,
    kept: np.ndarray,
    is_kept: np.ndarray,
    newline: int,
    separator: int,
    n_cells: int,
    position: int,
    may_be_wanted: np.ndarray,
    n_dropped: np.ndarray,
) -> tuple[int, int]:
    start = copied_to = n_bytes = n_lines = 0
    while True:
        end, n_separators, n_quotes = _scan_line(data, start, newline, separator)
        if end < 0 or n_quotes % 2:  # After an odd quote, a line may be the inside of a cell.
            break
        is_whole = n_separators == n_cells - 1 > position
        itemid = _number_in(data, start, separator, position) if is_whole else -1
        is_kept[n_lines] = is_needed = not 0 <= itemid < _N_SLOTS or may_be_wanted[itemid]
        if not is_needed:
            n_dropped[itemid] += 1
            if copied_to < start:
                copy(kept.ctypes.data + n_bytes, data.ctypes.data + copied_to, start - copied_to)
            n_bytes, copied_to = n_bytes + start - copied_to, end
        start, n_lines = end, n_lines + 1
    for byte in data[start:]:
        is_kept[n_lines] = True
        n_lines += byte == newline
    copy(kept.ctypes.data + n_bytes, data.ctypes.data + copied_to, len(data) - copied_to)
    return n_bytes + len(data) - copied_to, n_lines


@numba.njit(inline="always")
def _scan_line(data: np.ndarray, start: int, newline: int, separator: int) -> tuple[int, int, int]:
    """Where the next line starts, or -1 near the block's end, and this one's marks."""
    n_separators = n_quotes = 0
    for at in range(start, len(data) - WIDTH + 1, WIDTH):
        ends = find(data, at, newline)
        own = _below_lowest(ends)
        n_separators += count_bits(find(data, at, separator) & own)
        n_quotes += count_bits(find(data, at, _QUOTE) & own)
        if ends:
            return at + count_bits(own) + 1, n_separators, n_quotes
    return -1, 0, 0


@numba.njit(inline="always")
def _number_in(data: np.ndarray, start: int, separator: int, position: int) -> int:
    """A line's cell, or -1 unless it is digits alone, near the start and with no quote before."""
    separators = find(data, start, separator) & _below_lowest(find(data, start, _QUOTE))
    first = 0
    for _ in range(position):
        first = count_bits(_below_lowest(separators)) + 1
        separators &= separators - 1
    end = count_bits(_below_lowest(separators))
    if not separators or not 0 < end - first <= _MAX_DIGITS:
        return -1
    number = 0
    for at in range(np.uintp(start + first), np.uintp(start + end)):
        if not _ZERO <= data[at] <= _ZERO + 9:
            return -1
        number = 10 * number + data[at] - _ZERO
    return number


@numba.njit(inline="always")
def _below_lowest(bits: int) -> int:
    """The bits below the lowest that is set, or all if none is."""
    return ~bits & (bits - 1)
