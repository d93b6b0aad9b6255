"""Drop the CSV lines of other items before they are parsed, which is most of reading MIMIC.

Six chart rows in seven are of items that no study uses. A line is dropped here only if it is
plainly a whole row of such an item. Anything doubtful goes on to the parser, which judges it.

Separators and quotes are marked in bitmaps, a bit to a byte, so that all the lines of a block are
examined together in a few dozen array operations.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

_ONE = np.uint64(1)
_EIGHT_ZEROS = np.uint64(0x3030303030303030)  # The text "00000000".
_N_SLOTS = np.uint64(65_521)


class Sieve:
    def __init__(self, separator: str, n_cells: int, position: int, itemids: Sequence[int]) -> None:
        """`position` is the itemid's among a row's `n_cells`."""
        self._separator, self._n_cells, self._position = ord(separator), n_cells, position
        # An itemid's digits, padded with zeros, are one 64-bit word. A false match is harmless.
        words = np.frombuffer(b"".join(b"%08d" % itemid for itemid in itemids), "<u8")
        self._may_be_wanted = np.zeros(_N_SLOTS, bool)
        self._may_be_wanted[words % _N_SLOTS] = True

    def sift(self, block: memoryview) -> pa.Buffer:
        """`block` starts at the start of a row."""
        data = np.frombuffer(block, np.uint8)
        bounds = np.append(0, np.flatnonzero(data == ord("\n")) + 1)
        separators, quotes = _Bitmap(data == self._separator), _Bitmap(data == ord('"'))
        if bounds[-1] != len(data) or len(data) < 8 or (quotes.count_before(bounds) & 1).any():
            return pa.py_buffer(block)  # Its lines are not its rows.

        starts, marks = bounds[:-1], separators.following(bounds[:-1])
        first = np.zeros(len(starts), np.uint8)
        for index in range(self._position):
            if index == self._position - 1:
                first = _lowest_bit(marks) + 1
            marks &= marks - _ONE
        end = _lowest_bit(marks)
        n_digits = end - first
        is_plain = (
            (np.diff(separators.count_before(bounds)) == self._n_cells - 1)
            & (self._position < self._n_cells - 1)
            & (end < _lowest_bit(quotes.following(starts)))
            & (n_digits >= 1)
            & (n_digits <= 8)
            & (starts + end >= 8)
        )
        # The eight bytes that end with the cell, with zeros in place of those before it.
        words = _words(data)[np.clip(starts + end - 8, 0, len(data) - 8)]
        before = (_ONE << (8 * (8 - n_digits)).astype(np.uint64)) - _ONE
        words = words & ~before | _EIGHT_ZEROS & before
        is_other = is_plain & _are_digits(words) & ~self._may_be_wanted[words % _N_SLOTS]

        buffers = [None, pa.py_buffer(bounds), pa.py_buffer(block)]
        kept = pa.Array.from_buffers(pa.large_binary(), len(starts), buffers).filter(~is_other)
        return kept.buffers()[2][: kept.total_values_length]


class _Bitmap:
    def __init__(self, is_set: np.ndarray) -> None:
        packed = np.packbits(is_set, bitorder="little")
        self._bytes = np.append(packed, np.zeros(16 - len(packed) % 8, np.uint8))

    def following(self, positions: np.ndarray) -> np.ndarray:
        """The bits from each position on: at least 57 of them."""
        return _words(self._bytes)[positions >> 3] >> (positions & 7).astype(np.uint64)

    def count_before(self, positions: np.ndarray) -> np.ndarray:
        words, index = self._bytes.view("<u8"), positions >> 6
        through_word = np.cumsum(np.bitwise_count(words), dtype=np.int32)[index]
        return through_word - np.bitwise_count(words[index] >> (positions & 63).astype(np.uint64))


def _words(data: np.ndarray) -> np.ndarray:
    """The eight bytes that start at each byte, without a copy."""
    return np.ndarray(len(data) - 7, "<u8", data, strides=(1,))


def _lowest_bit(words: np.ndarray) -> np.ndarray:
    """Its position, or 64 if none is set."""
    return np.bitwise_count(~words & (words - _ONE))


def _are_digits(words: np.ndarray) -> np.ndarray:
    """Each byte is 0x30 to 0x3F, and stays so when six is added."""
    high = np.uint64(0xF0F0F0F0F0F0F0F0)
    plus_six = words + np.uint64(0x0606060606060606)
    return (words & high == _EIGHT_ZEROS) & (plus_six & high == _EIGHT_ZEROS)
