"""The ward's own scores, from the latest values that were known at each hour.

NEWS2 is the Royal College of Physicians' (2017), on its first scale for oxygen saturation. qSOFA is
Sepsis-3's (Singer and others, 2016), and SIRS that of Bone and others (1992).
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipelines.cohort.ordering import STAYS_PER_BATCH
from pipelines.cohort.places import with_places
from pipelines.config.catalogue import SCORE_INPUTS, VITAL_SIGNS
from pipelines.features.time_series import TimeSeries
from pipelines.runtime.batches import Batches
from pipelines.runtime.threads import in_threads

_LEAST_PARTS = 2


@dataclass(frozen=True)
class Latest:
    """Each variable's latest value in some rows. One that was never measured is NaN."""

    variables: Sequence[str]
    values: np.ndarray

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self.variables:
            return np.full(len(self.values), np.nan)
        # In single precision, 38.1 would not be 38.1.
        return self.values[:, self.variables.index(name)].astype(float).round(4)


class Part(NamedTuple):
    """It gives no points while its variables are unknown."""

    title: str
    variables: tuple[str, ...]
    points: Callable[[Latest], np.ndarray]


@dataclass(frozen=True)
class Score:
    title: str
    most: int
    parts: tuple[Part, ...]

    def points(self, latest: Latest) -> np.ndarray:
        return np.sum([part.points(latest) for part in self.parts], axis=0)


def _banded(
    title: str, variable: str, tops: list[float], points: list[int], step: float = 1
) -> Part:
    """Each band runs up to its top. An hour's mean is first rounded as a chart would have it."""

    def of(latest: Latest) -> np.ndarray:
        band = np.searchsorted(np.array(tops) + step / 2, latest[variable] + 1e-9)
        return np.where(np.isnan(latest[variable]), 0, np.take(points, band))

    return Part(title, (variable,), of)


_GCS = {"gcs": 15, "gcs_eye": 4, "gcs_verbal": 5, "gcs_motor": 6}


def _is_not_alert(latest: Latest) -> np.ndarray:
    by_gcs = np.any([latest[name] < best for name, best in _GCS.items()], axis=0)
    return by_gcs | (latest["avpu"] > 0)


def _is_on_oxygen(latest: Latest) -> np.ndarray:
    """A device that was charted outweighs a setting that may be left over from an earlier one."""
    device = latest["supplemental_oxygen"]
    by_setting = (latest["fio2"] > 0.21) | (latest["oxygen_flow"] > 0)
    return np.where(np.isnan(device), by_setting, device > 0) | (latest["ventilated"] > 0)


def _note_oxygen_settings(hour: Latest) -> None:
    """In an hour with no charted device, an FiO2 or a flow says as much, and is the later news."""
    device, fio2, flow = hour["supplemental_oxygen"], hour["fio2"], hour["oxygen_flow"]
    is_set = np.isnan(device) & ~(np.isnan(fio2) & np.isnan(flow))
    column = hour.variables.index("supplemental_oxygen")
    hour.values[is_set, column] = ((fio2 > 0.21) | (flow > 0))[is_set]


# fmt: off
BEDSIDE_SCORES = {
    "news2": Score("NEWS2", 20, (
        _banded("respiratory rate", "respiratory_rate", [8, 11, 20, 24], [3, 1, 0, 2, 3]),
        _banded("oxygen saturation", "spo2", [91, 93, 95], [3, 2, 1, 0]),
        Part("supplemental oxygen", ("supplemental_oxygen", "oxygen_flow", "fio2", "ventilated"),
             lambda x: 2 * _is_on_oxygen(x)),
        _banded("systolic pressure", "systolic_bp", [90, 100, 110, 219], [3, 2, 1, 0, 3]),
        _banded("pulse", "heart_rate", [40, 50, 90, 110, 130], [3, 1, 0, 1, 2, 3]),
        Part("consciousness", (*_GCS, "avpu"), lambda x: 3 * _is_not_alert(x)),
        _banded("temperature", "temperature", [35, 36, 38, 39], [3, 1, 0, 1, 2], step=0.1),
    )),
    "qsofa": Score("qSOFA", 3, (
        Part("respiratory rate", ("respiratory_rate",), lambda x: x["respiratory_rate"] >= 22),
        Part("systolic pressure", ("systolic_bp",), lambda x: x["systolic_bp"] <= 100),
        Part("consciousness", (*_GCS, "avpu"), _is_not_alert),
    )),
    "sirs": Score("SIRS", 4, (
        Part("temperature", ("temperature",),
             lambda x: (x["temperature"] > 38) | (x["temperature"] < 36)),
        Part("heart rate", ("heart_rate",), lambda x: x["heart_rate"] > 90),
        Part("breathing", ("respiratory_rate", "paco2"),
             lambda x: (x["respiratory_rate"] > 20) | (x["paco2"] < 32)),
        Part("white cells", ("white_cells",),
             lambda x: (x["white_cells"] > 12) | (x["white_cells"] < 4)),
    )),
}
# fmt: on
SCORES = BEDSIDE_SCORES | {"sofa": Score("SOFA", 24, ())}
_SOFA_PARTS = {
    "respiration": ("pao2",),
    "coagulation": ("platelets",),
    "liver": ("bilirubin",),
    "mean pressure": ("mean_bp",),
    "vasopressors": ("dopamine", "dobutamine", "epinephrine", "norepinephrine"),
    "consciousness": ("gcs",),
    "kidneys": ("creatinine", "urine"),
}
"""`sql/concepts/sofa.sql` scores them."""


@dataclass(frozen=True)
class WardScores:
    points: dict[str, np.ndarray]
    """For each hour of each stay, of the scores that the source has enough inputs for."""
    starts: np.ndarray
    """(stays,): each one's first place in those."""
    described: pd.DataFrame
    """`score, title, most, missing`: the last names the parts that the source lacks."""

    def share(self, name: str, stay: np.ndarray, hour: np.ndarray) -> np.ndarray:
        """Of the highest that is possible, in these hours of the stays at these places."""
        return self.points[name][self.starts[stay] + hour] / SCORES[name].most

    def long(self, stays: pd.DataFrame) -> Batches:
        """As in scores.parquet."""
        firsts = range(0, len(stays), STAYS_PER_BATCH)
        return Batches(
            lambda: (self._long(stays[at : at + STAYS_PER_BATCH], self.starts[at]) for at in firsts)
        )

    def _long(self, stays: pd.DataFrame, first_row: int) -> pd.DataFrame:
        lengths = stays["n_hours"].to_numpy(int)
        stay = np.arange(len(stays), dtype=np.int32).repeat(lengths)
        hour = (np.arange(len(stay)) - (lengths.cumsum() - lengths)[stay]).astype(np.int32)
        is_recorded, n = hour >= stays["first_hour"].to_numpy()[stay], len(self.points)
        ids, stay = stays["stay_id"], stay[is_recorded].repeat(n)
        rows = first_row + np.flatnonzero(is_recorded)
        is_text = pd.api.types.is_string_dtype(ids)
        codes = np.tile(np.arange(n, dtype=np.int8), is_recorded.sum())
        return pd.DataFrame(
            {
                "stay_id": pd.Categorical.from_codes(stay, pd.Index(ids))
                if is_text
                else ids.array[stay],
                "hour": hour[is_recorded].repeat(n),
                "score": pd.Categorical.from_codes(codes, pd.Index(self.points, dtype="str")),
                "value": np.array(
                    [each[rows] for each in self.points.values()], np.int16
                ).T.ravel(),
            }
        )


def score_stays(
    stays: pd.DataFrame, hourly: Batches, sofa: Iterable[pd.DataFrame] | None = None
) -> WardScores:
    """`sofa` is the result of `sql/sofa_scores.sql`."""
    lengths = stays["n_hours"].to_numpy(int)
    hours = TimeSeries(np.empty((0, 0)), lengths)
    points = {name: np.zeros(hours.n_rows, np.int8) for name in SCORES}

    def score_batch(placed: tuple[pd.DataFrame, np.ndarray]) -> set[str]:
        batch, stay = placed
        own, names = pd.unique(stay[stay >= 0]), {*batch["variable"].unique()}
        latest, rows = _latest(stays.iloc[own], batch, names), hours.rows_of(own)
        for name, score in BEDSIDE_SCORES.items():
            points[name][rows] = score.points(latest)
        return names

    present = set[str]().union(*in_threads(score_batch, with_places(stays, hourly)))
    parts = {
        name: {p.title: p.variables for p in each.parts} for name, each in BEDSIDE_SCORES.items()
    }
    described = []
    for name, own_parts in (parts | ({} if sofa is None else {"sofa": _SOFA_PARTS})).items():
        missing = [title for title, inputs in own_parts.items() if not present & {*inputs}]
        if len(own_parts) - len(missing) >= _LEAST_PARTS:
            described.append((name, SCORES[name].title, SCORES[name].most, ", ".join(missing)))
    points = {name: points[name] for name, *_ in described}
    for batch, stay in with_places(stays, sofa if sofa and "sofa" in points else ()):
        hour = batch["hour"].to_numpy()
        used = (stay >= 0) & (hour < lengths[stay])
        points["sofa"][(hours.starts[stay] + hour)[used]] = batch["value"].to_numpy()[used]
    columns = ["score", "title", "most", "missing"]
    return WardScores(points, hours.starts, pd.DataFrame(described, columns=columns))


def _latest(stays: pd.DataFrame, hourly: pd.DataFrame, present: set[str]) -> Latest:
    variables = [n for n in (*VITAL_SIGNS, *SCORE_INPUTS) if n in {*present, "supplemental_oxygen"}]
    lengths = stays["n_hours"].to_numpy(int)
    series = TimeSeries.observe(stays, lengths, [hourly], variables, (), np.float32)
    _note_oxygen_settings(Latest(variables, series.values))
    for _, rows in itertools.islice(series.steps(), 1, None):
        own = series.values[rows]
        series.values[rows] = np.where(np.isnan(own), series.values[rows - 1], own)
    return Latest(variables, series.values)


def with_ties_broken(values: np.ndarray, stay: np.ndarray) -> np.ndarray:
    """A score can then meet any burden: some stays get one cut-off, and the others the next."""
    return values + 1e-9 * (stay * (np.sqrt(5) - 1) / 2 % 1)
