"""Cut a CSV stream at line ends outside quotes, so that its blocks can be parsed side by side."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

import numpy as np

from pipelines.runtime.memory import reuse_blocks
from pipelines.sources.formats.columns import BadRow, Damage

Sift = Callable[[memoryview, bytes], tuple[np.ndarray, np.ndarray]]

_SIFTED_BYTES = 2**20  # The processor's cache holds so much, from unzipping to sifting.
_N_GATHERED = 16  # Of those into one block, since each parse has a fixed cost.


@dataclass(frozen=True)
class Block:
    """Whole rows of a file."""

    data: memoryview
    first_line: int
    newline: bytes
    is_kept: np.ndarray | None = None
    """For each line of the file's, if the sieve has dropped some."""

    def with_gaps(self) -> "Block":
        """An empty line for each that was dropped, which gives the others their true numbers."""
        if self.is_kept is None:
            return self
        lines = iter(bytes(self.data).split(self.newline))
        spaced = [next(lines, b"") if is_kept else b"" for is_kept in self.is_kept]
        data = self.newline.join([*spaced, *lines])
        return Block(memoryview(data), self.first_line, self.newline)


def cut_into_blocks(
    stream: BinaryIO, start: bytes, line: int, separator: bytes, limit: int, sift: Sift | None
) -> Iterator[Block]:
    """`start` has been read already, from `line` on. As a sample, it is left unsifted."""
    reuse_blocks()
    blocks = _cut(stream, start, line, separator, limit, sift)
    yield from islice(blocks, 1)
    yield from _gathered(blocks) if sift else blocks


def _cut(
    stream: BinaryIO, data: bytes, line: int, separator: bytes, limit: int, sift: Sift | None
) -> Iterator[Block]:
    """No read exceeds the `limit` of a line, so a longer line shows at the start of `data`."""
    n_bytes, is_first = min(limit, _SIFTED_BYTES) if sift else limit, True
    while True:
        more = stream.read(n_bytes)
        newline = b"\n" if b"\n" in data else b"\r"
        if (data.find(newline) + 1 or len(data)) > limit:
            raise Damage(
                f"row {line:,} is longer than the limit of {limit // 2**20} MiB. "
                "Check that the file is CSV"
            )
        end = data.rfind(newline) + 1 if more else len(data)
        while (opened := _open_quote(data, end, separator)) >= 0:
            end = data.rfind(newline, 0, opened) + 1
        rows, rest = memoryview(data)[:end], data[end:]
        if rows and sift and not is_first:
            kept, is_kept = sift(rows, newline)
            yield Block(kept.data, line, newline, is_kept)
            line += len(is_kept)
        elif rows:
            yield Block(rows, line, newline)
            line, is_first = line + _count(rows, newline), False
        if rest and (not more or (len(rest) > limit and newline in rest)):
            raise BadRow(
                f"row {line:,} opens a quote that is never closed. If the file is cut off, "
                "download it again. A quote inside a quoted cell must be doubled"
            )
        if not more:
            return
        data = rest + more


def _gathered(sifted: Iterator[Block]) -> Iterator[Block]:
    while group := list(islice(sifted, _N_GATHERED)):
        data = memoryview(b"".join(each.data for each in group))
        is_kept = np.concatenate([each.is_kept for each in group])
        yield Block(data, group[0].first_line, group[0].newline, is_kept)


def _open_quote(data: bytes, end: int, separator: bytes) -> int:
    """Where the quoted cell begins that is still open at `end`, or -1.

    An odd run of quote marks at a cell's start opens or closes one. Anywhere else it closes one or
    is plain text, as in 5' 10", so what came before it does not matter.
    """
    at_starts, start = [], end
    while (last := data.rfind(b'"', 0, start)) >= 0:
        start = last
        while start and data[start - 1] == ord('"'):
            start -= 1
        if (last - start) % 2 == 0:
            if start and data[start - 1] not in separator + b"\r\n":
                break
            at_starts.append(start)
    return at_starts[0] if len(at_starts) % 2 else -1


def _count(data: memoryview, byte: bytes) -> int:
    """Unlike `bytes.count`, NumPy lets the other threads run meanwhile."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(byte)))
