"""What a spreadsheet does to a table unasked: it merges cells, and takes text for dates."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import IO

_MERGE = re.compile(rb"""[<:]mergeCell\s+ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)["']""")
_CHUNK_BYTES, _MAX_TAG_BYTES = 2**20, 100
_NUMERIC_DATE = re.compile(r"\s*(\d{1,2})[-/.](\d{1,2})[-/.]\d{2}")


def merged_down(sheet_xml: IO[bytes], below: int) -> dict[tuple[int, int], int]:
    """The last row of each range below that row, by its first row and its column's position."""
    ranges, text = {}, b""
    while chunk := sheet_xml.read(_CHUNK_BYTES):
        text = text[-_MAX_TAG_BYTES:] + chunk
        for letters, first, last in _MERGE.findall(text) if b"mergeCell" in text else ():
            column = sum((code - ord("@")) * 26**n for n, code in enumerate(reversed(letters)))
            if below < int(first) < int(last):
                ranges[int(first), column - 1] = int(last)
    return ranges


@dataclass
class FillDown:
    """A merged cell is stored in its first row alone, and is meant for them all."""

    ranges: Mapping[tuple[int, int], int]
    once: Collection[int]
    """The columns of results. A result that spans three rows was still measured once."""
    _open: dict[int, tuple[int, object]] = field(default_factory=dict)

    def __call__(self, number: int, row: dict[int, object]) -> dict[int, object]:
        """A row with no cell of its own stays empty, as it only makes the row above look taller."""
        if not self.ranges:
            return row
        covered = {at: cell for at, (last, cell) in self._open.items() if number <= last}
        for at, cell in row.items():
            if last := self.ranges.get((number, at)):
                self._open[at] = last, None if at in self.once else cell
        if all(cell is None for at, cell in row.items() if at not in covered):
            return dict.fromkeys(row)
        return row | covered


@dataclass
class DateWatch:
    """An Excel that expects the month first misreads 03/04, and leaves 13/04 as text.

    Its dates then all have a day up to 12, and its texts none that could be read both ways.
    """

    _seen: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def add(self, heading: str, cell: object) -> None:
        if isinstance(cell, date) and cell.year > 1900 and cell.day != cell.month:
            self._seen[heading].add("swappable date" if cell.day <= 12 else "sure date")
        elif isinstance(cell, str) and (parts := _NUMERIC_DATE.match(cell)):
            is_sure = max(map(int, parts.groups())) > 12
            self._seen[heading].add("sure text" if is_sure else "swappable text")

    def complaint(self) -> str | None:
        """To follow the table's name in a message."""
        for heading, seen in self._seen.items():
            if seen == {"swappable date", "sure text"}:
                return (
                    f"has both dates and text in its column {heading}, as when Excel has swapped "
                    "the day and month of the dates up to the 12th and left the others as text. "
                    "Use the original export, or import it again with that column as text"
                )
        return None
