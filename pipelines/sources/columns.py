"""Find a table's columns among a file's, and give their cells the declared types."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.sources.layouts import Table
from pipelines.sources.spelling import BadCell, Spelling


class Damage(Exception):
    """What is wrong with a file and how to mend it, to follow the file's name in a message."""


def plain_name(heading: str) -> str:
    """`Stay ID` and `STAY_ID` both mean `stay_id`."""
    return re.sub(r"[\s_-]+", "_", heading.strip().lower())


def find_columns(headings: Sequence[str], table: Table) -> dict[str, int]:
    """The position of each of the table's columns."""
    names = [plain_name(heading) for heading in headings]
    if missing := [column for column in table.columns if column not in names]:
        raise Damage(f"has no column {', '.join(missing)}. Export it again with every column")
    if twice := [column for column in table.columns if names.count(column) > 1]:
        raise Damage(f"has more than one column {', '.join(twice)}. Keep one")
    return {column: names.index(column) for column in table.columns}


def typed_rows(cells: pa.Table, table: Table, spelling: Spelling, first_row: int) -> pa.Table:
    """The rows that are needed, typed. `first_row` is the number of the first, for messages."""
    kept = np.arange(len(cells))

    def read(name: str) -> pa.Array:
        try:
            return spelling.read(cells[name], table.columns[name])
        except BadCell as bad:
            raise Damage(f"row {first_row + kept[bad.index]:,}, column {name}, {bad}") from None

    # Most chart rows are of other items, so they go before the rest is converted.
    if table.itemids:
        kept = np.flatnonzero(pc.is_in(read("itemid"), pa.array(table.itemids)))
        cells = cells.take(kept)
    typed = pa.table({name: read(name) for name in table.columns})
    if all(column.null_count for column in typed.columns):
        is_filled = np.any([column.is_valid() for column in typed.columns], axis=0)
        typed = typed.filter(is_filled)
    return typed
