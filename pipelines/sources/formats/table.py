"""A table as a source declares it. No other table or column is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto


class Kind(Enum):
    """A column's declared type."""

    INTEGER = auto()
    FLAG = auto()
    NUMBER = auto()
    TIME = auto()
    TEXT = auto()
    ID = auto()
    """Text or a whole number."""
    NAME = auto()
    """Text in which letter case and spacing mean nothing."""
    RESULT = auto()
    """A number, a bound such as "<5", or words such as "refused", which count as no number."""
    BOUND = auto()
    """Whether a result is a bound. It is read from the result's own column."""
    UNIT = auto()
    WORDS = auto()
    """Text in which "None" is an answer, as it is for an oxygen device."""


INTEGER, FLAG, NUMBER, TIME, TEXT, ID, NAME, RESULT, BOUND, UNIT, WORDS = Kind

UNREAD_ROWS = "unread_rows"
"""A derived column. A row that has it stands for so many rows of an item that was not kept."""

_OF_EVENTS = {
    "value",
    "drug",
    "numeric_value",
    "value_as_number",
    "drugname",
    "respchartvalue",
    "observationoffset",
    "nursingchartoffset",
    "labname",
    "cellpath",
}


@dataclass(frozen=True)
class Table:
    name: str
    columns: Mapping[str, Kind]
    itemids: tuple[int, ...] = ()
    """If given, only rows with one of these in their `itemid` column are kept."""
    folders: tuple[str, ...] = ()
    """The subfolders in which it may lie."""
    only_for: str = ""
    """The one need for which it is read. The needs are:

    training      any study, but not a prediction
    known_times   timing a value by when it was known
    onsets        the time of an outcome
    static_features  sex and care unit
    labs          a variable from the laboratory; likewise outputs, infusions and others
    nothing       for a column that is used if it is there
    and those of the tasks, such as deaths and cultures.
    """
    optional: Mapping[str, str] = field(default_factory=dict)
    """Columns that may be absent, and the need that would require each."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The headings that differ from their columns' names."""
    derived: tuple[str, ...] = ()
    """Columns that are worked out while it is read, and that no file is asked for."""
    is_charted: bool = False
    """Whether its `value` may be written as staff chart it, such as "98%" or "120/80"."""
    may_be_empty: bool = False
    """Whether it can be whole and have no row to keep, as when nobody had a treatment."""
    encoding: str = "utf-8"
    is_raw: bool = False
    """Whether its cells are given as they are stored, with their rows' numbers."""
    alias: str = ""
    """Tells apart two readings of one table, each for the columns of another task."""

    @property
    def key(self) -> str:
        return self.alias or self.name

    @property
    def is_events(self) -> bool:
        """Whether it has a row for each reading, and so can be very large."""
        return bool(self.itemids) or not _OF_EVENTS.isdisjoint(self.columns)

    def heading(self, column: str) -> str:
        return self.renamed.get(column, column)
