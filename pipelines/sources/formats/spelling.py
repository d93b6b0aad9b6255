"""Turn cells of text into their declared types, however dates and numbers are spelt.

A spelling is taken from the study's settings or proven by the cells. It is never guessed.
"""

import itertools
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.config.names import plain_name
from pipelines.config.sources import DateOrder, DecimalMark
from pipelines.config.units import plain_unit
from pipelines.sources.formats.clocks import ZONED, Unclear, to_utc, wall_clock
from pipelines.sources.formats.table import Kind

ARROW_TYPES = {
    Kind.INTEGER: pa.int64(),
    Kind.FLAG: pa.int64(),
    Kind.BOUND: pa.int8(),
    Kind.NUMBER: pa.float64(),
    Kind.TIME: pa.timestamp("us"),
    Kind.RESULT: pa.float64(),
    **dict.fromkeys((Kind.TEXT, Kind.WORDS, Kind.ID, Kind.NAME, Kind.UNIT), pa.string()),
}

NO_NAMES = ("", "null", "n/a", "#n/a", "<na>", "nan", "none", r"\n")
"""Words for "missing" that could not be a variable's name, as "Na" is sodium's."""

BOUND_SIGNS = r"([<>≤≥]=?|=[<>]|(greater|less|more) +than|above|below) *"

_MOST_BAD_CELLS = 100
_BLANKS = pa.array([*NO_NAMES, "na", "nat"])
_BOUND = f"^{BOUND_SIGNS}"
_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001))))
_NUMERIC_DATE = r"^(?P<first>\d{1,2})[-/.](?P<second>\d{1,2})[-/.]\d{4}\b"
_NO_TIME_OF_DAY = r"^[^:]*$|^[^:]*[t ](0?0:00(:00(\.0+)?)? *(z|utc|[+-][\d:]+)?|12:00(:00)? *am.*)$"
_DAY_END = r" 24:00((:00(\.0+)?)?( ?[+-][\d:]+)? *)$"
_PLAIN_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_ORDERED_DATES = {"day-first": ("%d %m %Y",), "month-first": ("%m %d %Y",), None: ()}
_CLOCKS = (" %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_TIMES = ("", *_CLOCKS, *(clock + zone for clock in _CLOCKS for zone in ("%z", " %z")))


class BadCell(Exception):
    """A cell that cannot be read. It says why, and never what the cell holds."""

    def __init__(self, index: int, reason: str) -> None:
        super().__init__(reason)
        self.index = index


def are_few(n_bad: int, n_rows: int) -> bool:
    """Whether a lenient reading may drop so many."""
    return n_bad <= max(2, n_rows // 10)


@dataclass(frozen=True)
class Spelling:
    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None
    timezone: str | None = None
    """Of the times that state no offset. With it, all times are given in UTC."""
    unclear: Unclear = "drop"
    """For a time that a clock change repeats or skips."""
    is_lenient: bool = False
    """Whether a few cells that cannot be read are left blank, so that a live ward goes on."""
    unreadable: list[int] = field(default_factory=list, compare=False, repr=False)
    """How many were, in each column so far."""

    def settled_by(self, sample: pa.Table, kinds: Mapping[str, Kind]) -> "Spelling":
        """Fill in what the settings leave open, where a sample of the cells proves it."""

        def cells(*wanted: Kind) -> pa.Array:
            columns = [_tidy(sample[name]) for name in sample.column_names if kinds[name] in wanted]
            return pa.concat_arrays([pa.array([], pa.string()), *columns])

        return replace(
            self,
            date_order=self.date_order or _proven_date_order(cells(Kind.TIME)),
            decimal_mark=self.decimal_mark or _proven_decimal_mark(cells(Kind.NUMBER, Kind.RESULT)),
        )

    def read(self, column: pa.ChunkedArray, kind: Kind) -> pa.Array | pa.ChunkedArray:
        """Convert a column, if it is text. Times that state a zone come back in UTC, and say so."""
        if kind is Kind.BOUND:
            return _is_bound(column)
        typed = self._readable(column, kind) if pa.types.is_string(column.type) else column
        if kind is Kind.TIME and getattr(typed.type, "tz", None):
            return typed.cast(ZONED)
        if kind is Kind.TIME and self.timezone:
            return to_utc(typed, self.timezone, self.unclear)
        # An engine would hold NaN to be greater than any number.
        if pa.types.is_floating(typed.type) and _any(is_nan := pc.is_nan(typed)):
            return pc.if_else(is_nan, None, typed)
        return typed

    def is_date(self, column: pa.ChunkedArray) -> pa.Array:
        """1 for a bare date or for midnight, as it is written or in the source's zone. Else 0."""
        cells = _tidy(column)
        is_date = _matches(cells, _NO_TIME_OF_DAY)
        if self.timezone and _any(has_offset := _matches(cells, r":\d\d.*(z|utc|[+-][\d:]+)$")):
            wall = wall_clock(self.read(column, Kind.TIME), self.timezone)
            is_midnight = pc.equal(wall, pc.floor_temporal(wall, unit="day")).fill_null(False)
            is_date = pc.or_(is_date, pc.and_(has_offset, is_midnight))
        return unchunked(is_date.cast(pa.int64()))

    def _readable(self, column: pa.ChunkedArray, kind: Kind) -> pa.Array | pa.ChunkedArray:
        """Many bad cells are a fault of the whole table, or of its settings."""
        n_blank = column.null_count
        for n_tries in itertools.count():
            try:
                typed = self._convert(column, kind)
                break
            except BadCell as bad:
                is_many = not are_few(column.null_count - n_blank, len(column))
                if not self.is_lenient or is_many or n_tries >= _MOST_BAD_CELLS:
                    raise
                column = pc.if_else(pc.equal(column, column[bad.index]), None, column)
        self.unreadable.extend([column.null_count - n_blank] * bool(n_tries))
        return typed

    def _convert(self, column: pa.ChunkedArray, kind: Kind) -> pa.Array | pa.ChunkedArray:
        if kind in (Kind.ID, Kind.NAME, Kind.RESULT):  # Any text would do, even swallowed rows.
            _refuse(
                pc.match_substring(pc.utf8_rtrim_whitespace(column), "\n"),
                "runs over several lines. Look for a stray quotation mark",
            )
        if kind is Kind.ID:
            return _text(column.combine_chunks(), kind)
        if kind in (Kind.TEXT, Kind.WORDS):
            coded = column.combine_chunks().dictionary_encode()
            return _text(coded.dictionary, kind).take(coded.indices)
        if kind is Kind.NAME:
            return _names(column, plain_name, NO_NAMES)
        if kind is Kind.UNIT:
            return _names(column, plain_unit, (*NO_NAMES, "na", "_"))
        if kind not in (Kind.NUMBER, Kind.RESULT) or self.decimal_mark == ".":
            with suppress(pa.ArrowInvalid):  # Clean cells, the usual case, need only a cast.
                return column.cast(ARROW_TYPES[kind])
        readers: dict[Kind, Callable[[pa.Array], pa.Array]] = {
            Kind.INTEGER: _integers,
            Kind.FLAG: _flags,
            Kind.NUMBER: self._numbers,
            Kind.RESULT: self._results,
            Kind.TIME: self._times,
        }
        return readers[kind](_tidy(column))

    def _numbers(self, cells: pa.Array) -> pa.Array:
        # A file that is sorted by variable may begin with whole numbers alone.
        if (mark := self.decimal_mark or _proven_decimal_mark(cells)) is None:
            _refuse(
                _matches(cells, r"^[+-]?\d*[.,][\d.,]+$"),
                "has a mark that could be a decimal point or a thousands separator. "
                'Set `decimal_mark` to "." or ","',
            )
            mark = "."
        grouping = f"[{',' if mark == '.' else '.'}' \u00a0\u202f]"
        cells = pc.replace_substring(cells, "\u2212", "-")
        is_grouped = _matches(cells, rf"^[+-]?[1-9]\d{{0,2}}({grouping}\d{{3}})+([{mark}]\d*)?$")
        cells = pc.if_else(is_grouped, pc.replace_substring_regex(cells, grouping, ""), cells)
        _refuse(
            pc.invert(_matches(cells, rf"^[+-]?(\d+[{mark}]?\d*|[{mark}]\d+)(e[+-]?\d+)?$")),
            f'is not a number with "{mark}" as its decimal mark',
        )
        return pc.replace_substring(cells, mark, ".").cast(pa.float64())

    def _results(self, cells: pa.Array) -> pa.Array:
        """Words, "120/80" and 5' 10" are no number. Any other cell with a digit must be one."""
        cells = pc.replace_substring_regex(cells, _BOUND, "")
        is_words = _matches(
            cells,
            r"^\P{Nd}*$|\d *[-/:] *\d|"
            r"""\d *[+']+$|[%°℃℉"\x{2032}\x{2033}]|' |[^\PLe]|e[^-+\d]|e$""",
        )
        return self._numbers(pc.if_else(is_words, None, cells))

    def _times(self, cells: pa.Array) -> pa.Array:
        if self.date_order is None:
            _refuse(
                _matches(cells, _NUMERIC_DATE),
                "has a date whose day and month could be either way round. "
                "Set `date_order` to day-first or month-first",
            )
        _refuse(_matches(cells, "^(now|today)$"), "is not a date. Write it as YYYY-MM-DD HH:MM:SS")
        # Dates are left with spaces between their parts, so that few formats cover them all.
        cells = pc.replace_substring_regex(
            cells, r"^(\w+)[-/. ]+(\w+)[-/., ]+(\d+)[t, ]*", r"\1 \2 \3 "
        )
        cells = pc.replace_substring_regex(cells, r" *(z|utc)$", "+00:00")
        cells = pc.replace_substring_regex(cells, r"(:\d\d(\.\d+)? ?[+-]\d\d)$", r"\1:00")
        # A seventh decimal would make pandas count nanoseconds, which end in 2262.
        cells = pc.replace_substring_regex(cells, r"(\d)([ap]m)$|(\.\d{6})\d+", r"\1\3 \2")
        is_day_end = _matches(cells, _DAY_END)
        cells = pc.replace_substring_regex(cells, _DAY_END, r" 00:00\1")
        days = pc.multiply(is_day_end.cast(pa.int64()), 86_400 * 10**6).cast(pa.duration("us"))
        unread = pc.utf8_trim_whitespace(cells).to_pandas().dropna()
        times = pd.Series(pd.NaT, index=range(len(cells)), dtype="datetime64[us, UTC]")
        zoned, has_offset = set[bool](), np.zeros(len(cells), bool)
        while not unread.empty:
            spelt, read = self._read_like_first(unread)
            zoned.add("%z" in spelt)
            if len(zoned) > 1 and not self.timezone:
                reason = (
                    "mixes times with and without a time zone. Give all or none one, or set "
                    "`source_timezone` to the zone of those without"
                )
                raise BadCell(int(unread.index[0]), reason)
            times[read.index] = read.dt.as_unit("us")
            has_offset[read.index] = "%z" in spelt
            unread = unread.drop(read.index)
        found = pc.add(pa.array(times.dt.tz_localize(None)), days)
        if self.timezone:
            local = to_utc(found, self.timezone, self.unclear)
            return pc.if_else(has_offset, found.cast(ZONED), local)
        return found.cast(ZONED) if True in zoned else found

    def _read_like_first(self, cells: pd.Series) -> tuple[str, pd.Series]:
        """The first cell's format, and the times that are spelt in it: at least one."""
        dates = _ORDERED_DATES[self.date_order] + _PLAIN_DATES
        for date, time in itertools.product(dates, _TIMES):
            spelt = date + time
            if pd.notna(pd.to_datetime(cells.iloc[0], format=spelt, errors="coerce", utc=True)):
                times = pd.to_datetime(cells, format=spelt, errors="coerce", utc=True).dropna()
                if not times.empty:  # Alone, a cell that ends in a NUL byte passes.
                    return spelt, times
        order = f"{self.date_order} " if self.date_order else ""
        raise BadCell(
            int(cells.index[0]),
            f"is not a {order}date with a four-digit year. Write it as YYYY-MM-DD HH:MM:SS",
        )


def _text(cells: pa.Array, kind: Kind) -> pa.Array:
    cells = _unpadded(cells)
    if kind is Kind.ID:
        _refuse(
            _matches(cells, r"^\d([.,]\d+[eE]\+?|[eE]\+)\d+$"),
            "is an id in scientific notation, which may have lost digits. Export it as text",
        )
        cells = pc.replace_substring_regex(cells, r"^(\d+)[.,]0$", r"\1")
    blanks = _BLANKS.filter(pc.not_equal(_BLANKS, "none")) if kind is Kind.WORDS else _BLANKS
    return pc.if_else(pc.is_in(pc.utf8_lower(cells), blanks), None, cells)


def _names(
    column: pa.ChunkedArray, plain: Callable[[str], str], blanks: Collection[str]
) -> pa.Array:
    coded = column.combine_chunks().dictionary_encode()
    names = _unpadded(coded.dictionary).to_pylist()
    known = [None if plain_name(name) in blanks else plain(name) for name in names]
    return pa.array(known, pa.string()).take(coded.indices)


def _integers(cells: pa.Array) -> pa.Array:
    # A column with gaps that has been through pandas spells 7 as 7.0.
    cells = pc.replace_substring_regex(cells, r"^\+?(-?\d+)([.,]00?)?$", r"\1")
    _refuse(pc.invert(_matches(cells, r"^-?\d{1,18}$")), "is not a whole number")
    return cells.cast(pa.int64())


def _flags(cells: pa.Array) -> pa.Array:
    cells = pc.replace_substring_regex(cells, "^(true|t|yes|y)$", "1")
    return _integers(pc.replace_substring_regex(cells, "^(false|f|no|n)$", "0"))


def _proven_date_order(cells: pa.Array) -> DateOrder | None:
    dates = pc.extract_regex(cells, _NUMERIC_DATE).drop_null()
    first, second = (_any(pc.greater(part.cast(pa.int8()), 12)) for part in dates.flatten())
    return "day-first" if first else "month-first" if second else None


def _proven_decimal_mark(cells: pa.Array) -> DecimalMark | None:
    cells = pc.replace_substring_regex(cells, _BOUND, "")
    could_be_thousands = _matches(cells, r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$")
    telling = cells.filter(pc.invert(could_be_thousands))
    if _any(_matches(telling, r"^[+-]?[\d,' ]*\.\d+(e[+-]?\d+)?$")):
        return "."
    return "," if _any(_matches(telling, r"^[+-]?[\d.' ]*,\d+(e[+-]?\d+)?$")) else None


def _tidy(column: pa.ChunkedArray) -> pa.Array:
    """Trim and lower the cells, and make the usual spellings of "missing" null."""
    cells = pc.utf8_lower(_unpadded(column.cast(pa.string()).combine_chunks()))
    return pc.if_else(pc.is_in(cells, _BLANKS), None, cells)


def _unpadded(cells: pa.Array) -> pa.Array:
    """After a space, a CSV parser takes a cell's quotes for part of its text. One alone is text."""
    cells = pc.utf8_trim(cells, _PADDING)
    if not _any(pc.starts_with(cells, '"')):
        return cells
    return pc.utf8_trim(pc.replace_substring_regex(cells, r'^"(.*)"$', r"\1"), _PADDING)


def _is_bound(column: pa.ChunkedArray) -> pa.Array:
    if not pa.types.is_string(column.type):
        return pa.nulls(len(column), pa.int8())
    coded = column.combine_chunks().dictionary_encode()
    return (
        _matches(_tidy(pa.chunked_array([coded.dictionary])), _BOUND)
        .cast(pa.int8())
        .take(coded.indices)
    )


def unchunked(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def _matches(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, pattern)


def _any(mask: pa.Array) -> bool:
    return bool(pc.any(mask).as_py())


def _refuse(is_bad: pa.Array, reason: str) -> None:
    if _any(is_bad):
        raise BadCell(pc.index(is_bad, True).as_py(), reason)
