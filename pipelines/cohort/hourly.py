"""A cohort's hourly values, and which of their variables a study uses."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.cohort.places import places_among
from pipelines.cohort.pooling import variables_by_source
from pipelines.cohort.selection import Cohort
from pipelines.config.catalogue import VARIABLES, VITAL_SIGNS, variable_named
from pipelines.config.names import nearest
from pipelines.config.study import MAX_VARIABLES
from pipelines.runtime.errors import UserError

VALID = "valid"
RARE = "(a rare name)"
_COUNTED = ["variable", "outcome", "n_readings"]


def least_patients(min_cell: int, n_patients: int) -> float:
    """For a variable's name to be kept. What half of a tiny cohort has is no note on a patient."""
    return min(min_cell, n_patients / 2)


@dataclass(frozen=True)
class Hourly:
    values: pd.DataFrame
    """`stay_id, hour, variable, value`, in that order. Text is categorical."""
    readings: pd.DataFrame
    """`variable, outcome, n_readings`: how many were valid, and how many dropped for what."""
    earlier: pd.DataFrame | None = None
    """As `values`, for the look-back's negative hours. It is None if they have no value."""
    amounts: tuple[str, ...] = ()
    """The variables whose values are sums, and so hold for their own hour alone."""

    @classmethod
    def of(
        cls, pieces: Iterable[pa.Table], stays: pd.DataFrame, amounts: Sequence[str] = ()
    ) -> "Hourly":
        """From the result of `sql/hourly_values.sql`, of which no text is held twice."""
        ids, names = pa.array(stays["stay_id"]), dict[str, int]()
        counts, keys, values, earlier, n_valid = [], [], [], [], Counter[str]()
        for piece in pieces:
            stay = pc.index_in(piece["stay_id"], ids.cast(piece["stay_id"].type))
            is_valid = pc.equal(piece["outcome"], VALID)
            counts.append(piece.select(_COUNTED).filter(pc.and_not(stay.is_valid(), is_valid)))
            used = np.flatnonzero(pc.and_(stay.is_valid(), is_valid))
            coded = piece["variable"].combine_chunks().dictionary_encode()
            found, code = coded.dictionary.to_pylist(), coded.indices.to_numpy()[used]
            totals = np.bincount(code, piece["n_readings"].to_numpy()[used], len(found))
            n_valid.update({name: int(n) for name, n in zip(found, totals, strict=True) if n})
            codes = [
                names.setdefault(name, len(names)) if name in n_valid else -1 for name in found
            ]
            variable = np.array(codes, np.int32)[code]
            place, hour, value = (
                each.to_numpy()[used] for each in (stay.fill_null(0), piece["hour"], piece["value"])
            )
            if (is_early := hour < 0).any():
                earlier.append([each[is_early] for each in (place, hour, variable, value)])
                place, hour, variable, value = (
                    a[~is_early] for a in (place, hour, variable, value)
                )
            keys.append((place, hour, variable))
            values.append(value)
        valid = pd.DataFrame([(name, VALID, n) for name, n in n_valid.items()], columns=_COUNTED)
        readings = pd.concat([pa.concat_tables(counts).to_pandas(), valid])
        readings = readings.astype({"variable": "str", "outcome": "str", "n_readings": "int64"})
        readings = readings.groupby(["variable", "outcome"], as_index=False)[["n_readings"]].sum()
        later = _in_order(stays["stay_id"], list(names), keys, values)
        if not earlier:
            return cls(later, readings)
        place, hour, variable, value = map(np.concatenate, zip(*earlier, strict=True))
        before = _in_order(
            stays["stay_id"], list(names), [(place, hour - hour.min(), variable)], [value]
        )
        return cls(later, readings, before.assign(hour=before["hour"] + hour.min()), tuple(amounts))

    @property
    def inputs(self) -> pd.DataFrame:
        """The values that a model reads, in no order.

        A variable that hour 0 lacks has the look-back's latest value there, unless it is an amount.
        """
        if self.earlier is None:
            return self.values
        keys, first = ["stay_id", "variable"], self.values[self.values["hour"] == 0]
        latest = self.earlier.drop_duplicates(keys, keep="last").assign(hour=np.int32(0))
        is_new = ~pd.concat([first, latest]).duplicated(keys).to_numpy()[len(first) :]
        return _joined(self.values, latest[is_new & ~latest["variable"].isin(self.amounts)])

    @property
    def with_lookback(self) -> pd.DataFrame:
        """As in hourly.parquet."""
        if self.earlier is None:
            return self.values
        return _joined(self.earlier, self.values).sort_values(
            ["stay_id", "hour", "variable"], ignore_index=True
        )

    def without_rare_names(
        self, stays: pd.DataFrame, min_cell: int, pinned: Sequence[str]
    ) -> "Hourly":
        """A name that few patients have may be a note on one of them. It is counted, not kept."""
        own = self.values[~self.values["variable"].isin([*VARIABLES, *pinned])]
        pairs = (
            own[["stay_id", "variable"]].drop_duplicates().merge(stays[["stay_id", "subject_id"]])
        )
        n_patients = pairs.groupby("variable")["subject_id"].nunique()
        common = n_patients.index[
            n_patients >= least_patients(min_cell, stays["subject_id"].nunique())
        ]
        kept = self.only([*VARIABLES, *pinned, *common])
        n_rare = self.readings["n_readings"].sum() - kept.readings["n_readings"].sum()
        rare = pd.DataFrame({"variable": [RARE], "outcome": "a rare name", "n_readings": n_rare})
        readings = pd.concat([kept.readings, rare[: int(n_rare > 0)]], ignore_index=True)
        return replace(kept, readings=readings)

    @property
    def variables(self) -> list[str]:
        return sorted(self.readings.loc[self.readings["outcome"] == VALID, "variable"])

    def only(self, variables: Sequence[str]) -> "Hourly":
        def own(table: pd.DataFrame) -> pd.DataFrame:
            return _rows(table, table["variable"].isin(variables))

        earlier = None if self.earlier is None else own(self.earlier)
        return Hourly(own(self.values), own(self.readings), earlier, self.amounts)


def first_hours_of(
    cohort: Cohort,
    hourly: Hourly,
    pinned: Sequence[str] | None,
    n_variables: int | None,
    use_treatments: bool = True,
) -> Hourly:
    """The study's variables, in the hours that it has of each stay."""
    stays = cohort.stays
    if not use_treatments:
        names = hourly.readings["variable"]
        hourly = hourly.only([name for name in names if not variable_named(name).is_treatment])
        pinned = pinned and [name for name in pinned if not variable_named(name).is_treatment]
    if cohort.origin.sources:
        hourly = hourly.only([*_shared(variables_by_source(stays, hourly.values), pinned), RARE])
    chosen = choose_variables(hourly, pinned, n_variables, cohort.origin.variables)
    is_in = (
        chosen.values["hour"]
        < stays["n_hours"].to_numpy(np.int32)[places_among(stays, chosen.values)]
    )
    return replace(chosen, values=_rows(chosen.values, is_in))


def _shared(by_source: Mapping[str, set[str]], pinned: Sequence[str] | None) -> set[str]:
    """A variable that only some sources have would tell a model which source a stay is from."""
    for source, own in by_source.items():
        if absent := [name for name in pinned or () if name not in own]:
            raise UserError(
                f"Source {source} has no valid reading of {', '.join(absent)}. In studies.toml, "
                "choose `variables` that all the sources have."
            )
    if not (shared := set.intersection(*by_source.values())):
        listed = "; ".join(f"{k} has {', '.join(sorted(v)[:8])}" for k, v in by_source.items())
        raise UserError(
            f"The sources have no variable in common: {listed}. A mapping can give a source's "
            "variables the catalogue's names."
        )
    return shared


def choose_variables(
    hourly: Hourly,
    pinned: Sequence[str] | None,
    n_variables: int | None,
    offered: Sequence[str] = (),
) -> Hourly:
    """The pinned variables, or all, or those with most valid readings, ties going by name.

    A hospital's own variables rank after the vital signs. `offered` are those that the source would
    give if they were pinned.
    """
    valid = hourly.readings[hourly.readings["outcome"] == VALID]
    valid = valid.sort_values(["n_readings", "variable"], ascending=[False, True])
    ranked = sorted(valid["variable"], key=lambda name: name not in VITAL_SIGNS)
    chosen = pinned or ranked[:n_variables]
    if len(chosen) > MAX_VARIABLES:
        raise UserError(
            f"The source has {len(ranked):,} variables, and the limit is {MAX_VARIABLES}. "
            "In studies.toml, pin the `variables` to use."
        )
    if absent := [name for name in chosen if name not in ranked]:
        choices = [name for name in dict.fromkeys([*ranked, *offered]) if name not in absent]
        raise UserError(
            f"The cohort has no valid reading of {', '.join(absent)}.{nearest(absent[0], choices)} "
            f"In studies.toml, choose `variables` from {', '.join(choices[:MAX_VARIABLES])}."
        )
    return hourly.only([*chosen, RARE])


def _joined(*tables: pd.DataFrame) -> pd.DataFrame:
    names = sorted({name for each in tables for name in each["variable"].unique()})
    kind = pd.CategoricalDtype(pd.Index(names, dtype="str"))
    coded = [
        each.assign(variable=each["variable"].cat.set_categories(kind.categories))
        for each in tables
    ]
    return pd.concat(coded, ignore_index=True)


def _rows(table: pd.DataFrame, is_kept: pd.Series) -> pd.DataFrame:
    if is_kept.all():
        return table
    # By column, since pandas would first list the kept rows' numbers, which can take a gigabyte.
    kept = pd.DataFrame(
        {n: each.array[is_kept.to_numpy()] for n, each in table.items()}, copy=False
    )
    if isinstance(kept["variable"].dtype, pd.CategoricalDtype):  # A rare name must leave no trace.
        kept["variable"] = kept["variable"].cat.set_categories(sorted(kept["variable"].unique()))
    return kept


def _in_order(
    ids: pd.Series,
    names: list[str],
    keys: list[tuple[np.ndarray, np.ndarray, np.ndarray]],
    values: list[np.ndarray],
) -> pd.DataFrame:
    """It empties the lists as it goes, since there may be tens of millions of rows."""
    rank = np.argsort(np.argsort(names)).astype(int)
    shape = (
        max(len(ids), 1),
        1 + max(hour.max(initial=0) for _, hour, _ in keys),
        max(len(names), 1),
    )
    place = np.concatenate([np.ravel_multi_index((s, h, rank[v]), shape) for s, h, v in keys])
    keys.clear()
    value = np.concatenate(values)
    values.clear()
    value = value[_sort(place)]
    variable = pd.Categorical.from_codes(place % shape[2], pd.Index(sorted(names), dtype="str"))
    place //= shape[2]
    hour = (place % shape[1]).astype(np.int32)
    place //= shape[1]
    is_text = pd.api.types.is_string_dtype(ids)
    stay = pd.Categorical.from_codes(place, pd.Index(ids)) if is_text else ids.to_numpy()[place]
    columns = {"stay_id": stay, "hour": hour, "variable": variable, "value": value}
    return pd.DataFrame(columns, copy=False)


def _sort(numbers: np.ndarray) -> np.ndarray:
    """In place, giving where each came from. With that in their low bits, one plain sort does."""
    n_bits = len(numbers).bit_length()
    if int(numbers.max(initial=0)).bit_length() + n_bits > 63:
        numbers[:] = numbers[order := numbers.argsort()]
        return order
    order = np.arange(len(numbers))
    numbers <<= n_bits
    numbers |= order
    numbers.sort()
    np.bitwise_and(numbers, 2**n_bits - 1, out=order)
    numbers >>= n_bits
    return order
