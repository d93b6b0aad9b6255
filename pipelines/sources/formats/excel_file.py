"""Read one sheet of an Excel workbook, and name what a spreadsheet can hide."""

import itertools
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import pyarrow as pa

from pipelines.config.names import nearest, plain_name
from pipelines.runtime.progress import Progress
from pipelines.sources.formats.columns import ROW, Damage, find_columns
from pipelines.sources.formats.excel_traps import DateWatch, FillDown, merged_down
from pipelines.sources.formats.table import RESULT, TIME, Table

ENDINGS = (".xlsx", ".xlsm")

_ROW_LIMITS = (2**16, 2**20)
_MAX_TITLE_ROWS, _BATCH_ROWS = 20, 50_000
_DAY_ONE = datetime(1900, 1, 1)
_ERRORS = ("#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#N/A", "#SPILL!")


def sheet_names(path: Path) -> list[str]:
    with _opened(path) as book:
        return book.sheetnames


def first_rows(path: Path, sheet: str, n_rows: int = _MAX_TITLE_ROWS) -> list[list[str]]:
    with _opened(path) as book:
        rows = itertools.islice(_rows(book, sheet), n_rows)
        return [[_spelt(cell) or "" for cell in row] for row in rows]


def find_header(rows: list[list[str]], wanted: Collection[str]) -> tuple[int, list[str]]:
    """The row that names most columns. A heading that is merged downward has its text above."""
    filled = [
        [cell or over for cell, over in itertools.zip_longest(row, above, fillvalue="")]
        for above, row in itertools.pairwise([[], *rows])
    ]
    candidates = [*enumerate(rows, start=1), *enumerate(filled, start=1)] or [(1, [])]
    return max(candidates, key=lambda each: len({*wanted} & {*map(plain_name, each[1])}))


def read_cells(path: Path, sheet: str, table: Table, progress: Progress) -> Iterator[pa.Table]:
    """As text that has only one reading, with each row's number."""
    number, headings = find_header(first_rows(path, sheet), table.columns)
    positions = find_columns(headings, table)
    # A merged heading has its text in its first cell, and none in the next.
    merged = {
        at + 1: headings[at] for at in positions.values() if not "".join(headings[at + 1 : at + 2])
    }
    with _opened(path) as values, _opened(path, data_only=False) as formulas:
        n_stated = _sheet(values, sheet).max_row or _ROW_LIMITS[-1]
        with _sheet(values, sheet)._get_source() as xml:  # A sheet that is streamed hides merges.
            ranges = merged_down(xml, below=number)
        results = {at for name, at in positions.items() if table.columns[name] is RESULT}
        fill_down, dates = FillDown(ranges, results), DateWatch()
        pairs = enumerate(zip(_rows(values, sheet), _rows(formulas, sheet), strict=True), start=1)
        rows, last = itertools.islice(pairs, number, None), 0
        while batch := list(itertools.islice(rows, _BATCH_ROWS)):
            cells: dict[str, list[str | None]] = {name: [] for name in positions}
            for row_number, (row, written) in batch:
                for at, heading in merged.items():
                    if at < len(row) and row[at] is not None:
                        raise Damage(
                            f"has a column with no heading after {heading}, which may be merged "
                            "over both. Give each column a heading of its own"
                        )
                own = {at: row[at] if at < len(row) else None for at in positions.values()}
                for at, cell in own.items():
                    formula = written[at] if at < len(written) else None
                    _require_result(cell, formula, f"row {row_number:,}, column {headings[at]},")
                filled = fill_down(row_number, own)
                for name, at in positions.items():
                    cells[name].append(_spelt(filled[at]))
                    if table.columns[name] is TIME:
                        dates.add(headings[at], filled[at])
                last = row_number if any(cell is not None for cell in row) else last
            columns = {name: pa.array(each, pa.string()) for name, each in cells.items()}
            yield pa.table(columns | {ROW: [row_number for row_number, _ in batch]})
            progress(min(1, last / n_stated))
    if complaint := dates.complaint():
        raise Damage(complaint)
    if last in _ROW_LIMITS:
        raise Damage(
            f"ends at row {last:,}, which is Excel's limit, so rows were probably lost. "
            "Export it as CSV"
        )


def _require_result(cell: object, formula: object, place: str) -> None:
    if cell in _ERRORS:
        raise Damage(f"{place} holds the formula error {cell}. Mend or clear it")
    if cell is None and str(formula).startswith("=") and '""' not in str(formula):
        raise Damage(f"{place} holds a formula with no result. Open and save the workbook in Excel")


def _spelt(cell: object) -> str | None:
    """A number is written with no decimal mark, so that no setting of that can misread it."""
    if isinstance(cell, float):
        sign, digits, power = Decimal(repr(cell)).as_tuple()
        return (
            str(int(cell))
            if cell.is_integer()
            else f"{'-' * sign}{''.join(map(str, digits))}e{power}"
        )
    if cell == _DAY_ONE:  # Excel's way to hold 24:00.
        cell = timedelta(days=1)
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    if isinstance(cell, datetime) and cell.year < 1901:  # And its way to hold a time of day.
        cell = cell.time()
    return (
        cell.isoformat() if isinstance(cell, date | time) else None if cell is None else str(cell)
    )


def _rows(book: Any, name: str) -> Iterator[tuple[Any, ...]]:
    sheet = _sheet(book, name)
    sheet.reset_dimensions()  # Some writers state them wrongly.
    return sheet.iter_rows(values_only=True)


def _sheet(book: Any, name: str) -> Any:
    names = {plain_name(each): each for each in book.sheetnames}
    if not name and len(names) > 1:
        raise Damage(f"has several sheets. Name one of {', '.join(book.sheetnames)} after a #")
    if name and plain_name(name) not in names:
        raise Damage(f"has no sheet {name!r}.{nearest(name, book.sheetnames)}".rstrip("."))
    return book[names[plain_name(name)] if name else book.sheetnames[0]]


@contextmanager
def _opened(path: Path, data_only: bool = True) -> Iterator[Any]:
    from openpyxl import load_workbook  # It is slow to load.

    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles.
            book = load_workbook(path, read_only=True, data_only=data_only)
        with closing(book):
            yield book
    except (zipfile.BadZipFile, KeyError, ParseError):
        raise Damage("is cut off, has a password, or is no .xlsx workbook. Save it again") from None
