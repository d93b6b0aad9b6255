"""A mapping's stays."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from pipelines.config.mapping import Lookup, Rows, Stays
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import unwatched
from pipelines.sources.formats.clocks import if_unclear, wall_clock
from pipelines.sources.formats.columns import mixed_zones
from pipelines.sources.formats.leading_zeros import KnownIds
from pipelines.sources.formats.sheet import Piece, Sheet
from pipelines.sources.formats.spelling import ARROW_TYPES, Spelling
from pipelines.sources.formats.table import FLAG, ID, NAME, NUMBER, TEXT, TIME, Kind

_KINDS = {
    "stay_id": ID, "subject_id": ID, "start_time": TIME, "end_time": TIME, "birth_date": TIME,
    "age": NUMBER, "sex": NAME, "care_unit": TEXT, "hospital": TEXT, "followed_until": TIME,
}  # fmt: skip


def read_stays(
    stays: Stays,
    task: str | None,
    sheet_of: Callable[[Rows], Sheet],
    spelling: Spelling,
    own: Mapping[str, tuple[str, Kind]] = {},
) -> pd.DataFrame:
    """The task's column is `label`, and its time `onset`. No other task's is read.

    `own` has the heading and the type of each further column.
    """
    given = {key: getattr(stays, key) for key in _KINDS}
    if task:
        given |= {"label": stays.others[task], "onset": stays.others.get(f"{task}_time")}
    kinds = _KINDS | {"label": FLAG, "onset": TIME} | {k: kind for k, (_, kind) in own.items()}
    given |= {key: heading for key, (heading, _) in own.items()}
    lookups = {key: each for key, each in given.items() if isinstance(each, Lookup)}
    named = {
        k: [v] if isinstance(v, str) else v for k, v in given.items() if v and k not in lookups
    }
    table = _read(
        sheet_of(stays), {key: (each, kinds[key]) for key, each in named.items()}, spelling
    )
    if table.empty:
        raise UserError(f"{stays.table} has no rows{' that `where` keeps' * bool(stays.where)}.")
    if not stays.stay_id:
        number = table.groupby("subject_id")["start_time"].rank(method="first").astype("Int64")
        table["stay_id"] = table["subject_id"] + "-" + number.astype("str")
    for key, lookup in lookups.items():
        found = read_lookup(lookup, key, sheet_of(lookup), table, spelling).dropna()
        if key == "birth_date":
            births = found.groupby("subject_id")["time"].min()
            table[key] = births.reindex(table["subject_id"]).set_axis(table.index)
        elif key == "onset":
            first = _first_after(table, found, pd.to_timedelta(found["is_date"], unit="D"))
            table["onset"], table["onset_is_date"] = first["time"], first["is_date"]
        else:
            table[key] = _first_after(table, found, pd.Timedelta(0))["time"]
    if "birth_date" in table:
        born, entered = (
            wall_clock(pa.array(each), spelling.timezone).to_pandas()
            for each in (table.pop("birth_date"), table["start_time"])
        )
        ages = _completed_years(born, entered)
        table["age"] = table["age"].fillna(ages) if "age" in table else ages
    return table


def read_lookup(
    lookup: Lookup, role: str, sheet: Sheet, stays: pd.DataFrame, spelling: Spelling
) -> pd.DataFrame:
    """Each row's `subject_id`, `time` and `is_date`. `role` is what the time is to a stay."""
    columns = {"subject_id": ([lookup.subject_id], ID), "time": (lookup.time, TIME)}
    found = _read(sheet, columns, spelling, role).rename(columns={"time_is_date": "is_date"})
    known = KnownIds(pa.array(stays["subject_id"]))
    known.require_same_zeros(pa.array(found["subject_id"]), lookup.table)
    return found


def stay_at(stays: pd.DataFrame, patients: pa.Array, times: pa.Array) -> pa.Array:
    """The patient's stay at each time, or else the next within a week, for a baseline."""
    rows = pd.DataFrame({"subject_id": patients.to_pandas(), "time": times.to_pandas()})
    stays = stays.dropna(subset=["subject_id", "start_time"]).sort_values("start_time")
    known = rows.dropna().sort_values("time").reset_index()
    found = pd.Series(None, rows.index, "str")
    if len(known) and (known["time"].dt.tz is None) == (stays["start_time"].dt.tz is None):
        nearest = partial(
            pd.merge_asof, known, stays, left_on="time", right_on="start_time", by="subject_id"
        )
        last, ahead = nearest(), nearest(direction="forward", tolerance=pd.Timedelta(days=7))
        is_inside = last["stay_id"].notna() & ~(last["time"] > last.get("end_time", last["time"]))
        found[known["index"].to_numpy()] = (
            last["stay_id"].where(is_inside, ahead["stay_id"]).to_numpy()
        )
    return pa.array(found, pa.string())


def _read(
    sheet: Sheet, columns: dict[str, tuple[list[str], Kind]], spelling: Spelling, role: str = ""
) -> pd.DataFrame:
    dated = {f"{key}_is_date": columns[key][0] for key in ("onset", "time") if key in columns}

    def typed(piece: Piece) -> pd.DataFrame:
        found = {
            key: piece.times(headings, if_unclear(role or key))
            if kind is TIME
            else piece.typed(headings[0], kind)
            for key, (headings, kind) in columns.items()
        }
        return pa.table(found | {k: piece.is_date(each) for k, each in dated.items()}).to_pandas()

    kinds = {heading: kind for headings, kind in columns.values() for heading in headings}
    frames = list(map(typed, sheet.pieces(kinds, spelling, unwatched)))
    types = {key: ARROW_TYPES[kind] for key, (_, kind) in columns.items()}
    empty = pa.schema(types | dict.fromkeys(dated, ARROW_TYPES[FLAG])).empty_table().to_pandas()
    filled = [each for each in frames if len(each)] or [empty]
    return pd.concat(filled).dropna(how="all").reset_index(drop=True)


def _first_after(
    stays: pd.DataFrame, found: pd.DataFrame, span: pd.Series | pd.Timedelta
) -> pd.DataFrame:
    """Each stay's first row that is not over at its start. A date has the `span` of a day."""
    pairs = stays[["subject_id", "start_time"]].reset_index().merge(found.assign(span=span))
    if len(pairs) and (pairs["time"].dt.tz is None) != (pairs["start_time"].dt.tz is None):
        raise mixed_zones("the mapping's tables")
    if len(pairs):
        time, start = pairs["time"], pairs["start_time"]
        pairs = pairs[(time >= start) | (time + pairs["span"] > start)]
    first = pairs.sort_values("time").drop_duplicates("index")
    return first.set_index("index").reindex(stays.index)


def _completed_years(born: pd.Series, at: pd.Series) -> pd.Series:
    is_before_birthday = np.less(100 * at.dt.month + at.dt.day, 100 * born.dt.month + born.dt.day)
    return (at.dt.year - born.dt.year - is_before_birthday).astype(float)
