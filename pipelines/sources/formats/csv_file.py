"""Stream a CSV file, gzipped or not, through every core, and refuse it if it is damaged."""

import codecs
import csv
import itertools
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.csv
from isal import igzip, isal_zlib

from pipelines.config.names import plain_name
from pipelines.runtime.progress import Progress
from pipelines.runtime.threads import N_THREADS
from pipelines.sources.formats.blocks import Block, cut_into_blocks
from pipelines.sources.formats.columns import BadRow, Damage, find_columns, typed_rows, with_unread
from pipelines.sources.formats.spelling import Spelling, are_few
from pipelines.sources.formats.table import UNREAD_ROWS, Table

MAX_LINE_BYTES = 4 * 2**20

SIFT_FROM_BYTES = 32 * 2**20
"""Of a file as it is stored. A smaller one is parsed before the sieve would have compiled."""

_SEPARATORS = ",;\t|"
_MAX_TITLE_LINES = 20


@dataclass(frozen=True)
class Header:
    separator: str
    headings: list[str]
    line_number: int
    n_bytes: int
    """Where the rows begin."""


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
    sieve = None
    if table.itemids and is_large:
        from pipelines.sources.formats.sieve import Sieve

        sieve = Sieve(header.separator, len(header.headings), positions["itemid"], table.itemids)
    sift = sieve.sift if sieve else None
    line, separator = header.line_number + 1, header.separator.encode()
    blocks = cut_into_blocks(stream, start[header.n_bytes :], line, separator, MAX_LINE_BYTES, sift)
    if (first := next(blocks, None)) is None:
        return
    sample = _parse(first, header, positions, [] if spelling.is_lenient else None)
    spelling = spelling.settled_by(sample, table.columns)

    def read_whole(block: Block) -> pa.Table:
        ragged = spelling.unreadable if spelling.is_lenient else None
        return typed_rows(
            _parse(block, header, positions, ragged), table, spelling, block.first_line
        )

    def read(block: Block) -> pa.Table:
        with suppress(BadRow):  # It is found again below, under its true number.
            return read_whole(block)
        return read_whole(block.with_gaps())

    with ThreadPoolExecutor(N_THREADS) as parsers:
        pending: deque[Future[pa.Table]] = deque()
        for block in itertools.chain([first], blocks):
            pending.append(parsers.submit(read, block))
            if len(pending) > 2 * N_THREADS:
                yield pending.popleft().result()
        yield from (rows.result() for rows in pending)
    if sieve and UNREAD_ROWS in table.derived:
        [itemids] = sieve.n_dropped.nonzero()
        no_rows = pending[-1].result().slice(0, 0)
        yield with_unread(no_rows, pa.array(itemids), pa.array(sieve.n_dropped[itemids]))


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
        needed = (table.heading(name) for name in table.columns if name not in table.optional)
        raise Damage(
            f"has no header with the columns {', '.join(dict.fromkeys(needed))} in its first "
            f"{_MAX_TITLE_LINES} lines. It must be CSV in UTF-8, with a header"
        )
    return max(candidates, key=n_found)


def _parse(
    block: Block, header: Header, positions: dict[str, int], dropped: list[int] | None = None
) -> pa.Table:
    """The table's columns of one block, as text. Arrow's own errors would quote the row.

    Given `dropped`, a few rows that are ragged or not UTF-8 are counted there and skipped.
    """
    with suppress(pa.ArrowInvalid):
        return _cells(block, header, positions)
    try:  # Arrow prints a traceback if it cannot decode a row for `judge`.
        str(block.data, "utf-8")
    except UnicodeDecodeError as error:
        if dropped is not None:
            lines = str(block.data, "utf-8", "replace").split(block.newline.decode())
            kept = ["" if "\ufffd" in line else line for line in lines]
            if are_few(n_bad := kept.count("") - lines.count(""), len(lines)):
                dropped.append(n_bad)
                data = memoryview(block.newline.join(line.encode() for line in kept))
                return _parse(
                    Block(data, block.first_line, block.newline), header, positions, dropped
                )
        line = block.first_line + len(bytes(block.data[: error.start + 1]).splitlines()) - 1
        raise BadRow(f"row {line:,} is not UTF-8. Save it as CSV in UTF-8") from None
    ragged = []

    def judge(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip(' \t"' + header.separator):
            return "skip"
        ragged.append(row)
        return "error" if dropped is None else "skip"

    with suppress(pa.ArrowInvalid):
        cells = _cells(block, header, positions, judge)
        if are_few(len(ragged), len(cells)):
            (dropped if dropped is not None else []).append(len(ragged))
            return cells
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
