"""A mapping's stays."""

from collections.abc import Callable, Collection
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from pipelines.config.mapping import Lookup, Rows, Stays
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import unwatched
from pipelines.sources.formats.sheet import Piece, Sheet
from pipelines.sources.formats.spelling import Spelling
from pipelines.sources.formats.table import FLAG, ID, NAME, NUMBER, TEXT, TIME, Kind

_KINDS = {
    "stay_id": ID, "subject_id": ID, "start_time": TIME, "end_time": TIME, "birth_date": TIME,
    "age": NUMBER, "sex": NAME, "care_unit": TEXT, "hospital": TEXT,
}  # fmt: skip


def read_stays(
    stays: Stays, task: str | None, sheet_of: Callable[[Rows], Sheet], spelling: Spelling
) -> pd.DataFrame:
    """The task's column is `label`, and its time `onset`. No other task's is read."""
    given = {key: getattr(stays, key) for key in _KINDS}
    if task:
        given |= {"label": stays.others[task], "onset": stays.others.get(f"{task}_time")}
    kinds = _KINDS | {"label": FLAG, "onset": TIME}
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
        columns = {"subject_id": ([lookup.subject_id], ID), "time": (lookup.time, TIME)}
        found = _read(sheet_of(lookup), columns, spelling).dropna()
        if key == "birth_date":
            table[key] = table["subject_id"].map(found.groupby("subject_id")["time"].min())
            continue
        times = _first_after(table, found)
        if key == "label":  # A death may come years after discharge.
            times = times.mask(times > table["end_time"]) if "end_time" in table else times
            table["label"], table["onset"] = times.notna().astype(int), times
        else:
            table[key] = times
    if "birth_date" in table:
        ages = _completed_years(table.pop("birth_date"), table["start_time"])
        table["age"] = table["age"].fillna(ages) if "age" in table else ages
    return table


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
    sheet: Sheet, columns: dict[str, tuple[list[str], Kind]], spelling: Spelling
) -> pd.DataFrame:
    def typed(piece: Piece, headings: list[str], kind: Kind) -> pa.Array:
        return piece.times(headings) if kind is TIME else piece.typed(headings[0], kind)

    kinds = {heading: kind for headings, kind in columns.values() for heading in headings}
    frames = [
        pa.table({key: typed(piece, *each) for key, each in columns.items()}).to_pandas()
        for piece in sheet.pieces(kinds, spelling, unwatched)
    ]
    return _joined(frames, columns).dropna(how="all").reset_index(drop=True)


def _joined(frames: list[pd.DataFrame], columns: Collection[str]) -> pd.DataFrame:
    filled = [each for each in frames if len(each)] or frames[:1]
    return pd.concat(filled) if filled else pd.DataFrame(columns=list(columns))


def _first_after(stays: pd.DataFrame, found: pd.DataFrame) -> pd.Series:
    pairs = stays[["subject_id", "start_time"]].reset_index().merge(found)
    return (
        pairs[pairs["time"] >= pairs["start_time"]]
        .groupby("index")["time"]
        .min()
        .reindex(stays.index)
    )


def _completed_years(born: pd.Series, at: pd.Series) -> pd.Series:
    is_before_birthday = np.less(100 * at.dt.month + at.dt.day, 100 * born.dt.month + born.dt.day)
    return (at.dt.year - born.dt.year - is_before_birthday).astype(float)
