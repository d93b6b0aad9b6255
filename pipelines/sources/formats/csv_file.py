"""Stream a CSV file, gzipped or not, through every core, and refuse it if it is damaged."""

import codecs
import csv
import itertools
import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv
from isal import igzip, isal_zlib

from pipelines.config.names import plain_name
from pipelines.runtime.memory import reuse_blocks
from pipelines.runtime.progress import Progress
from pipelines.sources.formats.columns import BadRow, Damage, find_columns, typed_rows
from pipelines.sources.formats.spelling import Spelling
from pipelines.sources.formats.table import Table

MAX_LINE_BYTES = 8 * 2**20
"""Also the size of a read, so a longer line always shows at the start or the end of one."""

SIFT_FROM_BYTES = 32 * 2**20
"""Of a file as it is stored. A smaller one is parsed before the sieve would have compiled."""

_SEPARATORS = ",;\t|"
_MAX_TITLE_LINES = 20
_N_PARSERS = min(os.cpu_count() or 1, 4)  # One thread unzips as fast as four can parse.


@dataclass(frozen=True)
class Header:
    separator: str
    headings: list[str]
    line_number: int
    n_bytes: int
    """Where the rows begin."""


@dataclass(frozen=True)
class Block:
    """Whole rows of a file."""

    data: memoryview
    first_line: int
    sifted: pa.Buffer | None = None
    """Without the rows that are plainly of other items."""


Sift = Callable[[memoryview, bytes], tuple[pa.Buffer, int]]


def read_headings(path: Path, table: Table) -> list[str]:
    with unzipping(path, table.encoding) as (stream, _):
        return find_header(stream.read(MAX_LINE_BYTES), table).headings


def read_rows(
    path: Path, table: Table, spelling: Spelling, progress: Progress
) -> Iterator[pa.Table]:
    """Yield the table's rows, typed, in the file's order."""
    with unzipping(path, table.encoding) as (stream, share_read):
        try:
            is_large = path.stat().st_size >= SIFT_FROM_BYTES
            for rows in _read_stream(stream, table, spelling, is_large):
                yield rows
                progress(share_read())
        except BadRow:
            # A corrupted gzip file unpacks to odd rows. Name the cause, not the symptom.
            while path.suffix.lower() == ".gz" and stream.read(MAX_LINE_BYTES):
                progress(share_read())
            raise


@contextmanager
def unzipping(
    path: Path, encoding: str = "utf-8"
) -> Iterator[tuple[BinaryIO, Callable[[], float]]]:
    """The file's plain bytes in UTF-8, and a way to ask what share of it has been read."""
    size = path.stat().st_size
    with path.open("rb") as file:
        # Unlike DuckDB's reader, isal checks the checksum at the end of a gzip file.
        stream = igzip.open(file) if path.suffix.lower() == ".gz" else file
        if encoding != "utf-8":
            stream = codecs.EncodedFile(stream, "utf-8", encoding)
        try:
            yield stream, lambda: file.tell() / size
        except UnicodeError:
            raise Damage(f"is not in the encoding {encoding}") from None
        except EOFError:
            raise Damage("is cut off: its gzip stream ends early. Download it again") from None
        except (igzip.BadGzipFile, isal_zlib.error):  # type: ignore[misc]
            raise Damage("is corrupted, or is not a gzip file. Download it again") from None


def _read_stream(
    stream: BinaryIO, table: Table, spelling: Spelling, is_large: bool
) -> Iterator[pa.Table]:
    start = stream.read(MAX_LINE_BYTES)
    header = find_header(start, table)
    positions = find_columns(header.headings, table)
    sift = None
    if table.itemids and is_large:
        from pipelines.sources.formats.sieve import Sieve

        sift = Sieve(
            header.separator, len(header.headings), positions["itemid"], table.itemids
        ).sift
    blocks = _cut_into_blocks(stream, start[header.n_bytes :], header, sift)
    if (first := next(blocks, None)) is None:
        return
    spelling = spelling.settled_by(_parse(first, header, positions), table.columns)

    def read_whole(block: Block) -> pa.Table:
        return typed_rows(_parse(block, header, positions), table, spelling, block.first_line)

    def read(block: Block) -> pa.Table:
        if block.sifted is not None:
            with suppress(BadRow):  # It is found again below, under its true number.
                return read_whole(Block(block.sifted, block.first_line))
        return read_whole(block)

    # Sifting leaves the parsers less work than this thread has, so it needs a core to itself.
    with ThreadPoolExecutor(max(_N_PARSERS - bool(sift), 1)) as parsers:
        pending: deque[Future[pa.Table]] = deque()
        for block in itertools.chain([first], blocks):
            pending.append(parsers.submit(read, block))
            if len(pending) > 2 * _N_PARSERS:
                yield pending.popleft().result()
        yield from (rows.result() for rows in pending)


def find_header(start: bytes, table: Table) -> Header:
    """The first line, under any title, and the separator that name most of the table's columns."""
    candidates = []
    n_bytes = 0
    for number, line in enumerate(start.splitlines(keepends=True)[:_MAX_TITLE_LINES], start=1):
        n_bytes += len(line)
        text = line[: csv.field_size_limit()].decode("utf-8-sig", errors="replace")
        for separator in _SEPARATORS:
            headings = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
            candidates.append(Header(separator, headings, number, n_bytes))

    def n_found(header: Header) -> int:
        return len(table.columns.keys() & map(plain_name, header.headings))

    if not any(map(n_found, candidates)):
        raise Damage(
            f"has no header with the columns {', '.join(table.columns)} in its first "
            f"{_MAX_TITLE_LINES} lines. It must be CSV in UTF-8, with a header"
        )
    return max(candidates, key=n_found)


def _cut_into_blocks(
    stream: BinaryIO, data: bytes, header: Header, sift: Sift | None
) -> Iterator[Block]:
    """Cut at line ends that lie outside quotes, so that blocks can be parsed side by side.

    They are sifted here, while the processor's cache still holds them.
    """
    reuse_blocks()
    line = header.line_number + 1
    while True:
        more = stream.read(MAX_LINE_BYTES)
        newline = b"\n" if b"\n" in data else b"\r"
        if (data.find(newline) + 1 or len(data)) > MAX_LINE_BYTES:
            raise Damage(
                f"row {line:,} is longer than the limit of {MAX_LINE_BYTES // 2**20} MiB. "
                "Check that the file is CSV"
            )
        end = data.rfind(newline) + 1 if more else len(data)
        view = memoryview(data)
        while (opened := _open_quote(data, end, header.separator.encode())) >= 0:
            end = data.rfind(newline, 0, opened) + 1
        if end:
            sifted, n_dropped = sift(view[:end], newline) if sift else (None, 0)
            yield Block(view[:end], line, sifted)
            line += n_dropped + _count(view[:end] if sifted is None else sifted, newline)
        rest = data[end:]
        if rest and (not more or (len(rest) > MAX_LINE_BYTES and newline in rest)):
            raise BadRow(
                f"row {line:,} opens a quote that is never closed. If the file is cut off, "
                "download it again. A quote inside a quoted cell must be doubled"
            )
        if not more:
            return
        data = rest + more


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


def _parse(block: Block, header: Header, positions: dict[str, int]) -> pa.Table:
    """The table's columns of one block, as text. Arrow's own errors would quote the row."""
    with suppress(pa.ArrowInvalid):
        return _cells(block, header, positions)
    try:  # Arrow prints a traceback if it cannot decode a row for `judge`.
        str(block.data, "utf-8")
    except UnicodeDecodeError as error:
        line = block.first_line + len(bytes(block.data[: error.start + 1]).splitlines()) - 1
        raise BadRow(f"row {line:,} is not UTF-8. Save it as CSV in UTF-8") from None
    ragged = []

    def judge(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip(' \t"' + header.separator):
            return "skip"
        ragged.append(row)
        return "error"

    with suppress(pa.ArrowInvalid):
        return _cells(block, header, positions, judge)
    raise BadRow(
        f"row {block.first_line + ragged[0].number - 1:,} has {ragged[0].actual_columns} "
        f"cells where the header has {len(header.headings)}. If the file is cut off, download it "
        "again. A cell that holds the separator must be in quotes"
    )


def _cells(
    block: Block,
    header: Header,
    positions: dict[str, int],
    judge: Callable[[pyarrow.csv.InvalidRow], str] | None = None,
) -> pa.Table:
    names = [str(position) for position in range(len(header.headings))]
    wanted = [names[position] for position in positions.values()]
    return (
        pyarrow.csv.read_csv(
            pa.py_buffer(block.data if len(block.data) else b"\n"),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(block.data) + 2
            ),
            pyarrow.csv.ParseOptions(
                delimiter=header.separator,
                ignore_empty_lines=False,  # They keep the row numbers true, and go later.
                invalid_row_handler=judge,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=list(dict.fromkeys(wanted)),
                column_types=dict.fromkeys(wanted, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        .select(wanted)
        .rename_columns(list(positions))
    )
