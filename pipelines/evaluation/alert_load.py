"""How a trial's alerts fall on the staff: by shift, and by care unit."""

import numpy as np
import pandas as pd

from pipelines.decisions.timeline import BURDEN
from pipelines.evaluation.disclosure import Disclosure

_SHIFTS = ("Day, 07:00 to 15:00", "Evening, 15:00 to 23:00", "Night, 23:00 to 07:00")
_HOURS_PER_SHIFT = 8


def alerts_by_shift(log: pd.DataFrame, clock: pd.Series, min_cell: int) -> pd.DataFrame:
    """`clock` is the local time at which each row was due."""
    shift = (clock.dt.hour.to_numpy() - 7) % 24 // _HOURS_PER_SHIFT
    n_shifts = _n_hours(log) / 24
    return _load(log, shift, list(_SHIFTS), n_shifts, min_cell).rename(columns={"group": "shift"})


def alerts_by_unit(log: pd.DataFrame, min_cell: int) -> pd.DataFrame:
    """A unit with few patients is not even named."""
    sizes = (
        log.groupby("care_unit")["subject_id"].nunique().sort_values(ascending=False, kind="stable")
    )
    names = sizes.index[sizes >= min_cell].tolist()
    unit = pd.Index(names).get_indexer(pd.Index(log["care_unit"])) % (len(names) + 1)
    names += ["Other or not recorded"] * int((unit == len(names)).any())
    n_shifts = _n_hours(log) / _HOURS_PER_SHIFT
    return _load(log, unit, names, n_shifts, min_cell).rename(columns={"group": "care_unit"})


def _n_hours(log: pd.DataFrame) -> float:
    return (log["due_at"].max() - log["due_at"].min()) / pd.Timedelta(hours=1) + 1


def _load(
    log: pd.DataFrame, group: np.ndarray, names: list[str], n_shifts: float, min_cell: int
) -> pd.DataFrame:
    alerts, patients = log["alert"].to_numpy(), Disclosure(log["subject_id"].to_numpy(), min_cell)
    n_alerts = np.bincount(group, alerts, len(names))
    n_alerts[patients.withheld(group, len(names), alerts)] = np.nan
    n_hours = np.bincount(group, minlength=len(names)).clip(min=1)
    rates = {"alerts_per_shift": n_alerts / max(n_shifts, 1), BURDEN: 2400 * n_alerts / n_hours}
    return pd.DataFrame({"group": names} | rates).round(1)
