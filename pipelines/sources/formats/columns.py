"""Find a table's columns among a file's, and give their cells the declared types."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.config.names import plain_name
from pipelines.runtime.errors import UserError
from pipelines.sources.formats.charted import charted
from pipelines.sources.formats.clocks import if_unclear
from pipelines.sources.formats.spelling import BadCell, Spelling, unchunked
from pipelines.sources.formats.table import UNREAD_ROWS, Table

ROW = "row number"


class Damage(Exception):
    """What is wrong with a file and how to mend it, to follow the file's name in a message."""


class BadRow(Damage):
    """Damage among the rows, which may be a symptom of damage to the bytes."""


def mixed_zones(source: object) -> UserError:
    return UserError(
        f"Some times in {source} state a time zone and some do not, so they cannot be compared. "
        "Store them all the same way, or set `source_timezone` to the zone of those that do not."
    )


def find_columns(headings: Sequence[str], table: Table) -> dict[str, int]:
    """The position of each of the table's columns that is there."""
    names = [plain_name(heading) for heading in headings]
    stored = [column for column in table.columns if column not in table.derived]
    counts = {column: names.count(table.heading(column)) for column in stored}
    if missing := [
        table.heading(c) for c, n in counts.items() if not n and c not in table.optional
    ]:
        raise Damage(
            f"has no column {', '.join(dict.fromkeys(missing))}. Export it again with every column"
        )
    if twice := [table.heading(column) for column, n in counts.items() if n > 1]:
        raise Damage(f"has more than one column {', '.join(dict.fromkeys(twice))}. Keep one")
    return {column: names.index(table.heading(column)) for column, n in counts.items() if n}


def typed_rows(cells: pa.Table, table: Table, spelling: Spelling, first_row: int) -> pa.Table:
    """The rows that are needed, typed. `first_row` is the number of the first, for messages."""
    kept = np.arange(len(cells))
    if table.is_raw:
        return cells.append_column(ROW, pa.array(first_row + kept))

    def read(name: str) -> pa.Array:
        try:
            return replace(spelling, unclear=if_unclear(name)).read(
                cells[name], table.columns[name]
            )
        except BadCell as bad:
            row = first_row + kept[bad.index]
            raise BadRow(f"row {row:,}, column {table.heading(name)}, {bad}") from None

    # Most chart rows are of other items, so they go before the rest is converted.
    if table.itemids:
        is_wanted = pc.is_in(itemids := read("itemid"), pa.array(table.itemids))
        kept = np.flatnonzero(is_wanted)
        cells = cells.filter(is_wanted) if len(kept) < len(cells) else cells
    ready = {}
    if table.is_charted:
        variable, unit, ids = (
            unchunked(read(name))
            if name in cells.column_names
            else pa.nulls(len(cells), pa.string())
            for name in ("variable", "unit", "event_id")
        )
        found = charted(variable, unchunked(cells["value"]), unit, is_mapped=False)
        ready = {"variable": found.variable, "unit": found.unit}
        ready |= {"event_id": found.ids(ids)} if "event_id" in cells.column_names else {}
        if len(found.rows) > len(cells):
            cells, kept = cells.take(found.rows), kept[found.rows]
        for name in ("value", "is_bound"):
            cells = cells.set_column(cells.column_names.index(name), name, found.cell)
    typed = pa.table({name: read(name) for name in cells.column_names if name not in ready} | ready)
    if "onset_is_date" in table.derived and "onset" in cells.column_names:
        typed = typed.append_column("onset_is_date", spelling.is_date(cells["onset"]))
    if all(column.null_count for column in typed.columns):
        is_filled = np.any([column.is_valid() for column in typed.columns], axis=0)
        typed = typed.filter(is_filled)
    if UNREAD_ROWS in table.derived:
        unread = pc.value_counts(itemids.filter(pc.invert(is_wanted)).drop_null())
        return with_unread(typed, *unread.flatten())
    return typed


def with_unread(rows: pa.Table, itemids: pa.Array, counts: pa.Array) -> pa.Table:
    """One more row for each item that was not kept, so that validation can list them."""
    unread = pa.table({"itemid": itemids, UNREAD_ROWS: counts})
    return pa.concat_tables([rows, unread], promote_options="default")


def with_positions(pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Number the rows that can correct each other, so that the later of two can win."""
    n_rows = 0
    for rows in pieces:
        positions = pa.array(np.arange(n_rows, n_rows := n_rows + len(rows)))
        yield rows.append_column("position", positions) if "event_id" in rows.column_names else rows
