"""A cohort's hourly values, and which of their variables a study uses."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.cohort.ordering import ExternalSort
from pipelines.cohort.places import with_places
from pipelines.cohort.pooling import variables_by_source
from pipelines.cohort.selection import Cohort
from pipelines.config.catalogue import VARIABLES, VITAL_SIGNS, variable_named
from pipelines.config.names import nearest
from pipelines.config.study import MAX_VARIABLES
from pipelines.runtime.batches import Batches
from pipelines.runtime.errors import UserError

VALID = "valid"
RARE = "(a rare name)"
_COUNTED = ["variable", "outcome", "n_readings"]


def least_patients(min_cell: int, n_patients: int) -> float:
    """For a variable's name to be kept. What half of a tiny cohort has is no note on a patient."""
    return min(min_cell, n_patients / 2)


@dataclass(frozen=True)
class Hourly:
    values: Batches
    """`stay_id, hour, variable, value`, in that order. A batch has all of some stays' rows."""
    readings: pd.DataFrame
    """`variable, outcome, n_readings`: how many were valid, and how many dropped for what."""
    earlier: Batches | None = None
    """As `values`, for the look-back's negative hours. It is None if they have no value."""
    amounts: tuple[str, ...] = ()
    """The variables whose values are sums, and so hold for their own hour alone."""

    @classmethod
    def of(
        cls,
        pieces: Iterable[pa.Table],
        stays: pd.DataFrame,
        amounts: Sequence[str] = (),
        folder: Path | None = None,
    ) -> "Hourly":
        """From the result of `sql/hourly_values.sql`. Many values are kept in `folder`."""
        ids, names = pa.array(stays["stay_id"]), dict[str, int]()
        rows, counts, n_valid = ExternalSort(stays["stay_id"], folder), [], Counter[str]()
        has_earlier = False
        for piece in pieces:
            stay = pc.index_in(piece["stay_id"], ids.cast(piece["stay_id"].type))
            is_valid = pc.equal(piece["outcome"], VALID)
            dropped = piece.select(_COUNTED).filter(pc.and_not(stay.is_valid(), is_valid))
            counts.append(dropped.group_by(_COUNTED[:2]).aggregate([("n_readings", "sum")]))
            used = np.flatnonzero(pc.and_(stay.is_valid(), is_valid))
            coded = piece["variable"].combine_chunks().dictionary_encode()
            found, code = coded.dictionary.to_pylist(), coded.indices.to_numpy()[used]
            totals = np.bincount(code, piece["n_readings"].to_numpy()[used], len(found))
            n_valid.update({name: int(n) for name, n in zip(found, totals, strict=True) if n})
            codes = [
                names.setdefault(name, len(names)) if name in n_valid else -1 for name in found
            ]
            place, hour, value = (
                each.to_numpy()[used] for each in (stay.fill_null(0), piece["hour"], piece["value"])
            )
            rows.add(place, hour, np.array(codes, np.int32)[code], value)
            has_earlier |= bool((hour < 0).any())
        valid = pd.DataFrame([(name, VALID, n) for name, n in n_valid.items()], columns=_COUNTED)
        readings = pd.concat([pa.concat_tables(counts).rename_columns(_COUNTED).to_pandas(), valid])
        readings = readings.astype({"variable": "str", "outcome": "str", "n_readings": "int64"})
        readings = readings.groupby(["variable", "outcome"], as_index=False)[["n_readings"]].sum()
        values = rows.sorted(list(names))
        if not has_earlier:
            return cls(values, readings)
        later = values.map(lambda batch: _rows(batch, batch["hour"] >= 0))
        earlier = values.map(lambda batch: _rows(batch, batch["hour"] < 0))
        return cls(later, readings, earlier, tuple(amounts))

    @property
    def inputs(self) -> Batches:
        """The values that a model reads, in no order within a batch.

        A variable that hour 0 lacks has the look-back's latest value there, unless it is an amount.
        """

        def seeded(earlier: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
            keys, first = ["stay_id", "variable"], later[later["hour"] == 0]
            latest = earlier.drop_duplicates(keys, keep="last").assign(hour=np.int32(0))
            is_new = ~pd.concat([first, latest]).duplicated(keys).to_numpy()[len(first) :]
            return _joined(later, latest[is_new & ~latest["variable"].isin(self.amounts)])

        return self._with_earlier(seeded)

    @property
    def with_lookback(self) -> Batches:
        """As in hourly.parquet."""
        keys = ["stay_id", "hour", "variable"]
        return self._with_earlier(lambda *both: _joined(*both).sort_values(keys, ignore_index=True))

    def _with_earlier(self, join: Callable[..., pd.DataFrame]) -> Batches:
        if (earlier := self.earlier) is None:
            return self.values
        return Batches(lambda: map(join, earlier, self.values))

    def without_rare_names(
        self, stays: pd.DataFrame, min_cell: int, pinned: Sequence[str]
    ) -> "Hourly":
        """A name that few patients have may be a note on one of them. It is counted, not kept."""
        if not (own := {*self.readings["variable"]} - {*VARIABLES, *pinned}):
            return self
        values = self.only([*own]).values
        pairs = values.map(lambda batch: batch[["stay_id", "variable"]].drop_duplicates()).whole()
        pairs = pairs.merge(stays[["stay_id", "subject_id"]])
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
        if self.readings["variable"].isin(variables).all():
            return self

        def own(table: pd.DataFrame) -> pd.DataFrame:
            return _rows(table, table["variable"].isin(variables))

        earlier = self.earlier and self.earlier.map(own)
        return Hourly(self.values.map(own), own(self.readings), earlier, self.amounts)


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
    n_hours = stays["n_hours"].to_numpy(np.int32)

    def within_stays() -> Iterator[pd.DataFrame]:
        for batch, stay in with_places(stays, chosen.values):
            yield _rows(batch, batch["hour"] < n_hours[stay])

    return replace(chosen, values=Batches(within_stays))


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
    kept = table if is_kept.all() else table[is_kept].reset_index(drop=True)
    if not isinstance(kept["variable"].dtype, pd.CategoricalDtype):
        return kept
    coded = kept["variable"].cat
    is_used = np.bincount(coded.codes, minlength=len(coded.categories)) > 0
    # A rare name must leave no trace.
    return (
        kept
        if is_used.all()
        else kept.assign(variable=coded.set_categories(coded.categories[is_used]))
    )
