"""A mapping's events: a row for each reading, from a wide table or a long one."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.config.mapping import Events
from pipelines.config.names import nearest, plain_name
from pipelines.config.units import plain_unit
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress
from pipelines.sources.formats.charted import charted
from pipelines.sources.formats.clocks import if_unclear
from pipelines.sources.formats.leading_zeros import KnownIds
from pipelines.sources.formats.parquet_file import readable
from pipelines.sources.formats.sheet import Piece, Sheet
from pipelines.sources.formats.spelling import Spelling
from pipelines.sources.formats.table import BOUND, ID, NAME, RESULT, TEXT, TIME, UNIT, WORDS, Kind
from pipelines.sources.formats.words import OXYGEN_DEVICE, SUPPLEMENTAL_OXYGEN
from pipelines.sources.mapped.stays import stay_at

NOT_MAPPED = "(not mapped)"
_ROWS_TO_JUDGE = 20


def read_events(
    events: Events,
    sheet: Sheet,
    stays: pd.DataFrame,
    spelling: Spelling,
    is_strict: bool,
    progress: Progress,
) -> Iterator[pa.Table]:
    """If it `is_strict`, each mapped name must be there. One day's export may lack some."""
    units, seen, n_rows, n_placed = None, set[str](), 0, 0
    known = KnownIds(pa.array(stays["stay_id" if events.stay_id else "subject_id"]))
    for piece in sheet.pieces(_kinds(events), spelling, progress):
        if units is None and len(piece):
            units, piece = _units_row(events, piece)
        times = piece.times(events.time)
        key = piece.typed(events.stay_id or events.subject_id or "", ID)
        known.require_same_zeros(key, events.table)
        base = {
            "stay_id": key if events.stay_id else stay_at(stays, key, times),
            "time": times,
            "known_time": piece.times(events.known, if_unclear("known_time"))
            if events.known
            else pa.nulls(len(piece), times.type),
            "event_id": piece.typed(events.event_id, ID)
            if events.event_id
            else pa.nulls(len(piece), pa.string()),
            "position": np.arange(n_rows, n_rows := n_rows + len(piece)),
            "is_blank": np.zeros(len(piece), np.int64),
            "is_by_patient": np.full(len(piece), int(not events.stay_id)) * key.is_valid(),
        }
        n_placed += len(piece) - base["stay_id"].null_count
        if events.variable:
            names = piece.typed(events.variable, NAME)
            seen |= {*names.unique().drop_null().to_pylist()}
            yield from _long(events, piece, names, pa.table(base))
        else:
            yield from _wide(events, piece, units or {}, pa.table(base))
    if n_rows >= _ROWS_TO_JUDGE and not n_placed:
        raise UserError(
            f"No row of {events.table} belongs to a stay. Check that its ids are spelt as the "
            "stays' are, and that both cover the same dates."
        )
    wanted = [name for each in events.variables.values() for name in each.name]
    if (
        is_strict
        and events.variable
        and (absent := [n for n in wanted if plain_name(n) not in seen])
    ):
        raise UserError(
            f"{events.table} has no {absent[0]!r} in its column {events.variable}."
            + nearest(absent[0], seen - {*map(plain_name, wanted)})
        )


def _kinds(events: Events) -> dict[str, Kind]:
    wide = [] if events.variable else [n for each in events.variables.values() for n in each.name]
    single = {events.variable: TEXT, events.value: RESULT, events.unit: TEXT, events.event_id: ID}
    single[events.stay_id or events.subject_id] = ID
    times = dict.fromkeys([*events.time, *(events.known or ())], TIME)
    return dict.fromkeys(wide, RESULT) | times | {k: kind for k, kind in single.items() if k}


def _units_row(events: Events, piece: Piece) -> tuple[dict[str, str | None], Piece]:
    """A wide table's first row holds units if the mapping says so, or if it has no id or number."""
    first = {
        name: str(cell or "").strip()
        for name, cell in piece.cells.slice(0, 1).to_pylist()[0].items()
    }
    columns = [plain_name(name) for each in events.variables.values() for name in each.name]
    key = first[plain_name(events.stay_id or events.subject_id or "")]
    is_units = events.units_row or not (
        events.variable
        or key
        or any(first[name].replace(",", "").replace(".", "").isdigit() for name in columns)
    )
    if not is_units:
        return {}, piece
    units = {name: plain_unit(cell.strip("()[]-")) or None for name, cell in first.items()}
    return units, piece.filter(np.arange(len(piece)) > 0)


def _wide(
    events: Events, piece: Piece, units: dict[str, str | None], base: pa.Table
) -> Iterator[pa.Table]:
    for variable, each in events.variables.items():
        for heading in each.name:
            stated = plain_unit(each.unit) if each.unit else units.get(plain_name(heading))
            is_device = plain_name(variable) in (OXYGEN_DEVICE, SUPPLEMENTAL_OXYGEN)
            is_filled = piece.typed(heading, WORDS if is_device else TEXT).is_valid()
            # An empty cell of a corrected row withdraws what the earlier row had there.
            is_kept = pc.or_(is_filled, base["event_id"].is_valid())
            own = base.drop_columns(["event_id", "is_blank"])
            ids = pc.binary_join_element_wise(base["event_id"], variable, heading, ":")
            own = own.append_column("event_id", ids)
            own = own.append_column("is_blank", pc.invert(is_filled).cast(pa.int64()))
            own = own.select(base.column_names).filter(is_kept)
            unit = pa.repeat(pa.scalar(stated, pa.string()), len(own))
            names = pa.repeat(plain_name(variable), len(own))
            yield _readings(names, piece.filter(is_kept), heading, unit, own)


def _long(events: Events, piece: Piece, names: pa.Array, base: pa.Table) -> Iterator[pa.Table]:
    assert events.value
    unit = piece.typed(events.unit, UNIT) if events.unit else pa.nulls(len(piece), pa.string())
    is_left = pc.or_(pc.or_(names.is_valid(), base["time"].is_valid()), base["event_id"].is_valid())
    if not events.variables:
        names, unit, base = (each.filter(is_left) for each in (names, unit, base))
        yield _readings(names, piece.filter(is_left), events.value, unit, base)
        return
    for variable, each in events.variables.items():
        is_own = pc.is_in(names, pa.array(map(plain_name, each.name)))
        own = (
            unit.filter(is_own).fill_null(plain_unit(each.unit))
            if each.unit
            else unit.filter(is_own)
        )
        name = pa.repeat(plain_name(variable), len(own))
        yield _readings(name, piece.filter(is_own), events.value, own, base.filter(is_own))
        is_left = pc.and_not(is_left, is_own)
    rest = base.filter(is_left)
    blanks = (pa.nulls(len(rest), kind) for kind in (pa.float64(), pa.int8(), pa.string()))
    yield _rows(rest, pa.repeat(NOT_MAPPED, len(rest)), *blanks)


def _readings(
    names: pa.Array, piece: Piece, heading: str, unit: pa.Array, base: pa.Table
) -> pa.Table:
    cells = readable(piece.raw(heading).combine_chunks(), heading, RESULT)
    found = charted(names, cells, unit, is_mapped=True)
    ids = found.ids(base["event_id"].combine_chunks())
    if len(found.rows) > len(piece):
        piece, base = piece.take(found.rows), base.take(found.rows)
    base = base.set_column(base.column_names.index("event_id"), "event_id", ids)
    values = (piece.typed(heading, kind, found.cell) for kind in (RESULT, BOUND))
    return _rows(base, found.variable, *values, found.unit)


def _rows(base: pa.Table, *columns: pa.Array) -> pa.Table:
    named = dict(zip(("variable", "value", "is_bound", "unit"), columns, strict=True))
    return pa.table({name: base[name] for name in base.column_names} | named)
